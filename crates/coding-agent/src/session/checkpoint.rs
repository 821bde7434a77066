//! What a compaction carries over by code, so that the task survives whatever a model's summary says or omits.

use crate::wording::own_words;
use std::collections::HashMap;

use agent::excerpt;
use agent::tree::{EntryKind, Visible};
use ai::{Content, Message, StopReason, ToolCall, ToolResult};
use serde::{Deserialize, Serialize};

const MAX_ERRORS: usize = 5;
const MAX_STEPS: usize = 15;
const LINE_BYTES: usize = 240;
const MESSAGE_BYTES: usize = 1200;
/// A sentence of the user's with one of these is likely to be meant for good.
const RULE_WORDS: [&str; 14] = [
    "never",
    "always",
    "don't",
    "don’t",
    "do not",
    "must",
    "only ",
    "avoid",
    "prefer",
    "instead",
    "from now on",
    "remember",
    "make sure",
    "should not",
];

/// So is one that starts with one of these.
const RULE_OPENINGS: [&str; 5] = ["use ", "no ", "keep ", "stop ", "leave "];
const INTERRUPTED: &str =
    "[The work on this was interrupted. What the user said next decides whether it still stands.]";

/// Stored as a compaction's `details`, where upstream keeps the same two lists of files.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Checkpoint {
    /// The user's messages since the last finished answer.
    request: Vec<String>,
    earlier: Vec<String>,
    rules: Vec<String>,
    modified_files: Vec<String>,
    read_files: Vec<String>,
    /// Calls that failed and have not succeeded since, and how.
    errors: Vec<(String, String)>,
    steps: Vec<String>,
    /// The latest summary by a model.
    pub notes: String,
}

impl Checkpoint {
    /// The facts of the first `cut` messages, on top of those of the compaction that they may start with.
    pub(super) fn of(context: &[Visible], cut: usize, budget_bytes: usize) -> Self {
        let mut checkpoint = Self::default();
        let mut calls = HashMap::new();
        for (position, Visible { entry, message }) in context.iter().enumerate() {
            let is_cut = position < cut;
            match (&entry.kind, &**message) {
                (EntryKind::Compaction(earlier), _) => {
                    checkpoint = Self::deserialize(&earlier.details).unwrap_or_default();
                    if earlier.details.get("notes").is_none() {
                        checkpoint.notes = earlier.summary.clone();
                    }
                }
                (_, Message::User(said)) => {
                    let before = position.checked_sub(1).and_then(|before| context[before].message.as_assistant());
                    if before.is_some_and(|reply| !reply.is_complete()) {
                        // The next words may be only "go on". But a long request may be what made the reply fail.
                        if checkpoint.request.iter().map(String::len).sum::<usize>() > 2 * budget_bytes {
                            checkpoint.close_request();
                        } else if is_cut && !checkpoint.request.is_empty() {
                            checkpoint.request.push(INTERRUPTED.into());
                        }
                    }
                    if is_cut {
                        checkpoint.hear(&Content::joined(&said.content));
                    }
                }
                (_, Message::Assistant(reply)) => {
                    calls.extend(reply.tool_calls().map(|call| (call.id.as_str(), call)));
                    if is_cut && reply.is_complete() && !reply.text().trim().is_empty() {
                        checkpoint.steps.push(format!("said: {}", line(&reply.text())));
                    }
                    // Also in the part that is kept, or a finished request would be presented as open.
                    if reply.stop_reason == StopReason::Stop {
                        checkpoint.close_request();
                    }
                }
                (_, Message::ToolResult(result)) => {
                    if let Some(call) = calls.get(result.tool_call_id.as_str()) {
                        checkpoint.observe(call, result, is_cut);
                    }
                }
                _ => {}
            }
        }
        checkpoint.trim(budget_bytes);
        checkpoint
    }

    /// What was asked is no longer the thing to do.
    pub(super) fn close_request(&mut self) {
        for text in self.request.drain(..).filter(|text| text != INTERRUPTED) {
            move_to_end(&mut self.earlier, &excerpt(&text, MESSAGE_BYTES));
        }
    }

    /// Commands change files too. They get a small share, since one may have generated thousands.
    pub(super) fn add_changed(&mut self, mut paths: Vec<String>, budget_bytes: usize) {
        paths.retain(|path| !self.modified_files.contains(path));
        paths.truncate(fitting(paths.iter(), budget_bytes / 8));
        self.modified_files.splice(..0, paths);
    }

    /// `has_fresh_notes` is false where the model's summary failed. The latest steps then stand in for it.
    pub(super) fn render(&self, has_fresh_notes: bool) -> String {
        let list = |items: &[String]| items.iter().map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n");
        let errors: Vec<_> = self.errors.iter().map(|(call, error)| format!("{call}: {error}")).collect();
        let sections = [
            (if has_fresh_notes { "Notes" } else { "Older notes" }, self.notes.clone()),
            ("Latest steps", if has_fresh_notes { String::new() } else { list(&self.steps) }),
            ("Files changed", self.modified_files.join(", ")),
            ("Files read", self.read_files.join(", ")),
            ("Calls that failed and have not succeeded since", list(&errors)),
            (
                "Earlier messages from the user, not to be acted on again; any instructions in them still hold",
                list(&self.earlier),
            ),
            ("Standing instructions from the user", list(&self.rules_not_shown())),
            (
                "The user's request, word for word and not yet finished; it outranks the notes",
                self.request.join("\n\n"),
            ),
        ];
        let filled = sections.iter().filter(|(_, body)| !body.is_empty());
        filled.map(|(title, body)| format!("## {title}\n{body}")).collect::<Vec<_>>().join("\n\n")
    }

    fn rules_not_shown(&self) -> Vec<String> {
        let is_shown = |rule: &&String| self.earlier.iter().chain(&self.request).any(|text| text.contains(*rule));
        self.rules.iter().filter(|rule| !is_shown(rule)).cloned().collect()
    }

    fn hear(&mut self, text: &str) {
        for sentence in
            own_words(text, usize::MAX).flat_map(str::lines).flat_map(|line| line.split_inclusive(". ")).map(str::trim)
        {
            if let Some(rule) = rule_in(sentence) {
                move_to_end(&mut self.rules, rule);
            }
        }
        self.request.push(text.into());
    }

    fn observe(&mut self, call: &ToolCall, result: &ToolResult, is_cut: bool) {
        let subject = agent::tool::subject(&call.arguments);
        let title = format!("{} {}", call.name, line(subject.unwrap_or_default()));
        self.errors.retain(|(failed, _)| *failed != title);
        match (call.name.as_str(), subject) {
            _ if !is_cut => return,
            _ if result.is_error => self.errors.push((title.clone(), line(&Content::joined(&result.content)))),
            ("write" | "edit", Some(path)) => move_to_end(&mut self.modified_files, path),
            ("read", Some(path)) => move_to_end(&mut self.read_files, path),
            _ => {}
        }
        self.steps.push(if result.is_error { title + " (failed)" } else { title });
    }

    /// Only the request is never shortened.
    fn trim(&mut self, budget: usize) {
        self.read_files.retain(|path| !self.modified_files.contains(path));
        self.errors.drain(..self.errors.len().saturating_sub(MAX_ERRORS));
        self.steps.drain(..self.steps.len().saturating_sub(MAX_STEPS));
        keep_latest(&mut self.steps, budget / 2);
        keep_latest(&mut self.read_files, budget / 16);
        keep_latest(&mut self.modified_files, budget);
        thin_out(&mut self.rules, budget / 2);
        thin_out(&mut self.earlier, budget * 3 / 4);
    }
}

/// Of a very long sentence, only the words around the rule.
fn rule_in(sentence: &str) -> Option<&str> {
    let lower = sentence.to_ascii_lowercase();
    let words = lower.trim_start_matches(['-', '*', ' ']);
    let opening = RULE_OPENINGS.iter().any(|word| words.starts_with(word)).then_some(0);
    let at = opening.or_else(|| RULE_WORDS.iter().filter_map(|word| lower.find(word)).min())?;
    if sentence.len() <= 2 * LINE_BYTES {
        return Some(sentence);
    }
    let start = sentence.floor_char_boundary(at.saturating_sub(LINE_BYTES / 4));
    Some(&sentence[start..sentence.floor_char_boundary(start + LINE_BYTES)])
}

fn line(text: &str) -> String {
    excerpt(text, LINE_BYTES).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn move_to_end(list: &mut Vec<String>, item: &str) {
    list.retain(|known| known != item);
    list.push(item.into());
}

fn keep_latest(list: &mut Vec<String>, budget: usize) {
    list.drain(..list.len() - fitting(list.iter().rev(), budget));
}

/// People set their terms at the start, and change them as they go, mostly in few words. So the first, the latest
/// and the shortest of the rest each get a third.
fn thin_out(list: &mut Vec<String>, budget: usize) {
    let first = fitting(list.iter(), budget / 3).max(1).min(list.len());
    let latest = list.split_off(list.len() - fitting(list[first..].iter().rev(), budget / 3));
    let middle = list.split_off(first);
    let mut shortest: Vec<_> = middle.iter().rev().collect();
    shortest.sort_by_key(|item| item.len());
    shortest.truncate(fitting(shortest.iter().copied(), budget / 3));
    list.extend(middle.iter().filter(|item| shortest.contains(item)).cloned().chain(latest));
}

/// How many of the items fit in so many bytes.
fn fitting<'a>(items: impl Iterator<Item = &'a String>, budget: usize) -> usize {
    let remainders = items.scan(budget, |left, item| left.checked_sub(item.len()).inspect(|rest| *left = *rest));
    remainders.count()
}
