//! Colours code a line at a time. The grammars are loaded when the first block names a language.

use std::sync::LazyLock;

use ratatui::text::{Line, Span};
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::{Row, wrap};
use crate::theme::{Theme, Tone};

/// Past either limit code is left plain: it is generated, and grammars are slow on it.
const LONGEST_LINE: usize = 500;
const MOST_LINES: usize = 2000;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);

/// The first match wins, so narrower scopes come first.
static TONES: LazyLock<Vec<(Scope, Tone)>> = LazyLock::new(|| {
    [
        ("comment", Tone::Comment),
        ("string", Tone::String),
        ("constant", Tone::Number),
        ("keyword.operator", Tone::Code),
        ("keyword", Tone::Keyword),
        ("storage", Tone::Keyword),
        ("variable.language", Tone::Keyword),
        ("entity.name.tag", Tone::Keyword),
        ("entity.name.function", Tone::Function),
        ("variable.function", Tone::Function),
        ("support.function", Tone::Function),
        ("support.macro", Tone::Function),
        ("entity", Tone::Type),
        ("support", Tone::Type),
        ("markup.heading", Tone::Heading),
        ("markup.inserted", Tone::Added),
        ("markup.deleted", Tone::Removed),
    ]
    .into_iter()
    .filter_map(|(scope, tone)| Some((Scope::new(scope).ok()?, tone)))
    .collect()
});

#[derive(Debug, Clone)]
pub(super) struct Highlighter {
    parser: Option<ParseState>,
    scopes: ScopeStack,
    lines: usize,
}

impl Highlighter {
    /// `info` is what follows an opening fence, such as `rust,no_run`.
    pub(super) fn new(info: &str) -> Self {
        let language = match info.trim().split([' ', ',', ':', '{']).next().unwrap_or_default() {
            "" | "text" | "txt" => None,
            "shell" | "console" => Some("sh"),
            "jsonc" => Some("json"),
            "jsx" => Some("tsx"),
            "csharp" => Some("cs"),
            "golang" => Some("go"),
            language => Some(language),
        };
        let parser = language.and_then(|language| GRAMMARS.find_syntax_by_token(language)).map(ParseState::new);
        Self { parser, scopes: ScopeStack::new(), lines: 0 }
    }

    /// The rows of the block's next line.
    pub(super) fn rows(&mut self, line: &str, width: u16, theme: &Theme) -> Vec<Row> {
        let margin = if width > 8 { "  " } else { "" };
        let spans = self.spans(line, theme).unwrap_or_else(|| vec![Span::styled(line, theme.style(Tone::Code))]);
        wrap(Line::from(spans), width - margin.len() as u16).into_iter().map(|row| row.indent(margin.into())).collect()
    }

    /// The rows of a line that is still arriving. One that may become the closing fence has none.
    pub(super) fn preview(&self, partial: &str, width: u16, theme: &Theme) -> Vec<Row> {
        match partial.trim().trim_matches(['`', '~']) {
            "" => Vec::new(),
            _ => self.clone().rows(partial.trim_end_matches('\r'), width, theme),
        }
    }

    fn spans(&mut self, line: &str, theme: &Theme) -> Option<Vec<Span<'static>>> {
        self.lines += 1;
        let parser = self.parser.as_mut().filter(|_| line.len() <= LONGEST_LINE && self.lines <= MOST_LINES)?;
        let changes = parser.parse_line(line, &GRAMMARS).ok()?;
        let tone_of = |scope: &Scope| TONES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)).map(|found| found.1);
        let mut spans = Vec::new();
        for (text, change) in ScopeRegionIterator::new(&changes, line) {
            self.scopes.apply(change).ok()?;
            if !text.is_empty() {
                let tone = self.scopes.as_slice().iter().rev().find_map(tone_of);
                spans.push(Span::styled(text.to_owned(), theme.style(tone.unwrap_or(Tone::Code))));
            }
        }
        Some(spans)
    }
}

/// Code in a list or a quote, which is laid out again as its container grows. Each line is still highlighted once.
#[derive(Debug, Clone)]
pub(super) struct Listing {
    key: (String, u16),
    highlighter: Highlighter,
    lines: String,
    rows: Vec<Row>,
}

impl Listing {
    pub(super) fn rows(known: &mut Vec<Self>, info: &str, code: &str, width: u16, theme: &Theme) -> Vec<Row> {
        let key = (info.to_owned(), width);
        let mut listing = match known.iter().position(|old| old.key == key && code.starts_with(&old.lines)) {
            Some(at) => known.swap_remove(at),
            None => Self { key, highlighter: Highlighter::new(info), lines: String::new(), rows: Vec::new() },
        };
        let (lines, partial) = split_last_line(&code[listing.lines.len()..]);
        listing.lines.push_str(lines);
        listing.rows.extend(lines.lines().flat_map(|line| listing.highlighter.rows(line, width, theme)));
        let mut rows = listing.rows.clone();
        rows.extend(listing.highlighter.preview(partial, width, theme));
        known.push(listing);
        rows
    }
}

/// The complete lines, and the unfinished one after them.
pub(super) fn split_last_line(text: &str) -> (&str, &str) {
    text.split_at(text.rfind('\n').map_or(0, |at| at + 1))
}
