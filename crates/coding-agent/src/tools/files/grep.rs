//! `grep`: the lines that match a pattern, found with ripgrep's libraries.

use std::sync::Arc;
use std::{io, mem};

use agent::tool::{Call, Output, ToolError};
use ai::ToolSpec;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkContextKind, SinkMatch};
use ignore::DirEntry;
use serde::Deserialize;
use serde_json::json;

use super::blocking::{self, Cancellable};
use super::excerpt::{self, MAX_LINE_BYTES};
use super::listing::{Listing, Row, Size};
use super::target::Target;
use super::walk::{self, Glob};
use crate::grant::{Grant, open_resolved};

const DEFAULT_LIMIT: usize = 100;
const MAX_CONTEXT: usize = 50;
/// Enough that a match always fits in the output after the lines before it.
const BYTES_PER_CONTEXT_LINE: usize = 1024;
/// What one thread may hold of a line and its context.
const MAX_BUFFER_BYTES: usize = 16 << 20;

pub(super) fn spec() -> ToolSpec {
    ToolSpec {
        name: "grep".into(),
        description:
            "Search inside files, line by line. Returns path:line: text. Skips binaries and what .gitignore lists."
                .into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "pattern": { "type": "string", "description": "Regex, as in ripgrep" },
                "path": { "type": "string", "description": "File or folder, default ." },
                "glob": { "type": "string", "description": "Only these files, e.g. *.{ts,js}" },
                "ignoreCase": { "type": "boolean" },
                "literal": { "type": "boolean", "description": "Take pattern as plain text" },
                "context": { "type": "integer", "description": "Lines before and after" },
                "limit": { "type": "integer", "description": "Default 100" },
            },
            "required": ["pattern"],
        }),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
    ignore_case: Option<bool>,
    literal: Option<bool>,
    context: Option<usize>,
    limit: Option<usize>,
}

pub(super) async fn run(grant: &Arc<Grant>, mut call: Call) -> Result<Output, ToolError> {
    let arguments: Arguments = call.parse()?;
    let root = Target::readable(grant, arguments.path.as_deref().unwrap_or("."), &call.cancel).await?;
    blocking::run(move || grep(&root, &arguments, &call)).await
}

fn grep(root: &Target, arguments: &Arguments, call: &Call) -> Result<Output, ToolError> {
    let cancel = &call.cancel;
    if !root.metadata()?.is_dir() {
        // Refuses a pipe or a device, which the walk would pass over in silence.
        root.head(0)?;
    }
    let matcher = matcher(arguments)?;
    let glob = arguments.glob.as_deref().filter(|glob| !glob.is_empty());
    let glob = &glob.map(|glob| Glob::new(glob, root)).transpose()?;
    let listing = Listing::new(arguments.limit, DEFAULT_LIMIT, call);
    let most_context = (super::output_bytes(call) / BYTES_PER_CONTEXT_LINE).min(MAX_CONTEXT);
    let (limit, context) = (listing.limit(), arguments.context.unwrap_or(0).min(most_context));

    let visitor = || {
        let matcher = matcher.clone();
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_BUFFER_BYTES))
            .before_context(context)
            .after_context(context)
            .build();
        move |entry: &DirEntry| {
            let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
            if !is_file || glob.as_ref().is_some_and(|glob| !glob.matches(entry)) {
                return Vec::new();
            }
            // A file that was asked for by name has been approved by now.
            if entry.depth() > 0 && root.grant.needs_consent(entry.path()) {
                return vec![Row::aside(format!(
                    "[Skipped {}: it may hold secrets.]",
                    root.grant.display(entry.path())
                ))];
            }
            let mut hits = Hits {
                root,
                entry,
                matcher: &matcher,
                limit,
                before: String::new(),
                rows: Vec::new(),
                size: Size::default(),
            };
            let searched = open_resolved(entry.path())
                .and_then(|file| searcher.search_reader(&matcher, Cancellable(file, cancel), &mut hits));
            match searched {
                Ok(()) => {}
                // The searcher's error for a full buffer has no kind of its own; those of the system do.
                Err(error) if error.kind() == io::ErrorKind::Other => {
                    hits.skip(&format!("a line is over {} MB", MAX_BUFFER_BYTES >> 20));
                }
                Err(error) => hits.skip(&error.kind().to_string()),
            }
            hits.rows
        }
    };
    Ok(walk::collect(root, listing, cancel, visitor)?.finish("matches", "narrow pattern, path or glob"))
}

fn matcher(arguments: &Arguments) -> Result<RegexMatcher, String> {
    RegexMatcherBuilder::new()
        .case_insensitive(arguments.ignore_case == Some(true))
        .fixed_strings(arguments.literal == Some(true))
        .multi_line(true)
        // This lets `$` match before CRLF. It also sets the terminator, so it must come first.
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(&arguments.pattern)
        .map_err(|error| {
            format!("Invalid pattern: {error}\nA pattern matches within one line. For plain text, set literal to true.")
        })
}

/// The rows of one file, up to the first that is over the limits.
struct Hits<'a> {
    root: &'a Target,
    entry: &'a DirEntry,
    matcher: &'a RegexMatcher,
    limit: Size,
    /// Context that is shown only if the match after it is.
    before: String,
    rows: Vec<Row>,
    size: Size,
}

impl Hits<'_> {
    fn name(&self) -> String {
        self.root.grant.display(self.entry.path())
    }

    fn line(&self, mark: char, number: Option<u64>, bytes: &[u8], focus: usize) -> String {
        let (text, focus) = (String::from_utf8_lossy(bytes), String::from_utf8_lossy(&bytes[..focus]).len());
        let text = excerpt::around(text.trim_end_matches(['\r', '\n']), focus);
        format!("{}{mark}{}{mark} {text}", self.name(), number.unwrap_or_default())
    }

    /// Returns whether there is room for more.
    fn push(&mut self, row: Row) -> bool {
        self.size = self.size.plus(&row);
        self.rows.push(row);
        !self.size.exceeds(self.limit)
    }

    fn skip(&mut self, why: &str) {
        self.push(Row::aside(format!("[Not searched to its end: {} ({why}).]", self.name())));
    }
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, hit: &SinkMatch<'_>) -> io::Result<bool> {
        let found = if hit.bytes().len() > MAX_LINE_BYTES { self.matcher.find(hit.bytes())? } else { None };
        let line = self.line(':', hit.line_number(), hit.bytes(), found.map_or(0, |found| found.start()));
        let row = Row::result(mem::take(&mut self.before) + &line);
        Ok(self.push(row))
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        let line = self.line('-', context.line_number(), context.bytes(), 0);
        if *context.kind() == SinkContextKind::Before {
            self.before += &(line + "\n");
            return Ok(true);
        }
        Ok(self.push(Row::aside(line)))
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        // Binaries in a tree are expected. One that was asked for by name, or began as text, is not.
        if self.entry.depth() == 0 || !self.rows.is_empty() {
            self.skip("binary data");
        }
        Ok(false)
    }
}
