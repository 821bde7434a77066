//! Checks the `file:line` citations of a report against the files, and marks those that do not hold.

use std::ops::RangeInclusive;

use super::Common;
use super::line::Assignment;
use super::profile::RESEARCH;
use super::rules::Claim;
use crate::config::{Folders, files};
use crate::grant::{Approvals, Grant, open_resolved, real_path};

const MAX_CHECKED: usize = 200;
const MAX_FILE_BYTES: u64 = 8 << 20;
const QUOTES: [(char, char); 3] = [('"', '"'), ('`', '`'), ('“', '”')];
/// Also for a file that is hidden, so that a mark tells nothing of it.
const NO_FILE: &str = "no such file can be read";

struct Citation<'a> {
    path: &'a str,
    lines: RangeInclusive<usize>,
    quote: Option<&'a str>,
}

struct Tally<'a> {
    grant: &'a Grant,
    cited: usize,
    failed: usize,
}

/// Reads with the worker's own grant.
pub(super) struct Checker(Grant);

impl Checker {
    /// `None` for work that is not research.
    pub(super) fn of(common: &Common, assignment: &Assignment) -> Option<Self> {
        let is_research = assignment.contract.profile.as_deref() == Some(RESEARCH);
        is_research.then(|| Self(common.grant.for_worker(&assignment.grant, None, Approvals::default())))
    }

    pub(super) async fn mark(self, claim: &mut Claim) {
        let own = claim.clone();
        if let Ok(marked) = tokio::task::spawn_blocking(move || check(own, &self.0)).await {
            *claim = marked;
        }
    }
}

/// The host's count comes first, where the worker can put nothing.
fn check(claim: Claim, grant: &Grant) -> Claim {
    let mut tally = Tally { grant, cited: 0, failed: 0 };
    let summary = tally.mark(&claim.summary);
    let findings = claim.findings.iter().map(|finding| tally.mark(finding)).collect();
    let count = match tally {
        Tally { cited: 0, .. } => "It cites no file and line, so the host could check nothing.".into(),
        Tally { cited, failed, .. } => {
            format!("Citations that hold, as checked by the host: {} of {cited}.", cited - failed)
        }
    };
    Claim { summary: format!("{count}\n\n{summary}"), findings, ..claim }
}

impl Tally<'_> {
    fn mark(&mut self, text: &str) -> String {
        let (mut marked, mut copied) = (String::new(), 0);
        for (colon, _) in text.match_indices(':') {
            let Some((citation, end)) = (colon >= copied).then(|| self.read(text, colon)).flatten() else { continue };
            self.cited += 1;
            let fault = if self.cited > MAX_CHECKED { Some("too many to check") } else { self.fault(&citation) };
            marked += &text[copied..end];
            marked.extend(fault.map(|fault| format!(" [unverified: {fault}]")));
            (copied, self.failed) = (end, self.failed + usize::from(fault.is_some()));
        }
        marked + &text[copied..]
    }

    /// The citation around a colon, and where it ends.
    fn read<'a>(&self, text: &'a str, colon: usize) -> Option<(Citation<'a>, usize)> {
        let (first, rest) = number(&text[colon + 1..])?;
        let (last, rest) = rest.strip_prefix(['-', '–']).and_then(number).unwrap_or((first, rest));
        let rest = rest.strip_prefix(':').and_then(number).map_or(rest, |(_column, rest)| rest);
        let before = &text[..colon];
        let word = before.rsplit(|c: char| c.is_whitespace() || "`\"'([<*,;“".contains(c)).next()?;
        // A name with spaces is set between backticks.
        let enclosed =
            before.rsplit_once('`').map(|(_, path)| path).filter(|path| rest.starts_with('`') && !path.contains('\n'));
        let path = enclosed.filter(|path| self.lines(path).is_some()).unwrap_or(word);
        // Not a time, a ratio or an address.
        let has_extension = path.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
        let is_path = path.contains('/') || has_extension || !path.is_empty() && self.lines(path).is_some();
        if !is_path || path.contains(':') {
            return None;
        }
        let rest = rest.strip_prefix('`').filter(|_| enclosed.is_some()).unwrap_or(rest);
        Some((Citation { path, lines: first..=last, quote: quote(rest) }, text.len() - rest.len()))
    }

    fn fault(&self, Citation { path, lines, quote }: &Citation) -> Option<&'static str> {
        let Some(file) = self.lines(path) else { return Some(NO_FILE) };
        let cited = lines.start().checked_sub(1).and_then(|first| file.get(first..*lines.end()));
        let Some(cited) = cited.filter(|cited| !cited.is_empty()) else { return Some("the file has no such line") };
        let squeezed = |text: &str| text.split_whitespace().collect::<String>().replace('\\', "");
        let is_there = quote.is_none_or(|quote| squeezed(&cited.concat()).contains(&squeezed(quote)));
        (!is_there).then_some("the quote is not there")
    }

    /// As the worker could have seen them, so that a quote cannot test a guess at a key.
    fn lines(&self, path: &str) -> Option<Vec<String>> {
        let named = self.grant.cwd().join(Folders::expand_home(path));
        let real = real_path(&named).ok()?;
        let is_kept = |path| self.grant.is_hidden(path) || self.grant.may_hold_secrets(path);
        if is_kept(&named) || is_kept(&real) || !real.is_file() {
            return None;
        }
        let mut text = files::decode(&files::read_up_to(open_resolved(&real).ok()?, MAX_FILE_BYTES).ok()?);
        self.grant.secrets.mask(&mut text);
        Some(text.lines().map(Into::into).collect())
    }
}

fn number(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    (!digits.is_empty()).then(|| (digits.parse().unwrap_or(usize::MAX), rest))
}

/// What is quoted right after a citation, unless that is the next citation.
fn quote(after: &str) -> Option<&str> {
    let line = after.lines().next()?.trim_start_matches([' ', ':', '(', ')', '-', '—', '*']);
    let line = ["says ", "reads "].iter().find_map(|verb| line.strip_prefix(verb)).unwrap_or(line);
    let quoted = QUOTES.iter().find_map(|(open, close)| {
        let inside = line.strip_prefix(*open)?;
        inside.match_indices(*close).map(|(at, _)| &inside[..at]).find(|quoted| !quoted.ends_with('\\'))
    })?;
    let is_citation = quoted.split_once(':').is_some_and(|(path, rest)| !path.contains(' ') && number(rest).is_some());
    (!is_citation).then_some(quoted)
}
