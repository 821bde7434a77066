//! Keeps the head and tail of a command's output in bounded memory, and the rest in a log.

use std::io;

use agent::tool::Output;
use ai::Content;
use serde_json::json;

use crate::tools::bash::log::{Log, Logs, MAX_LOG_BYTES};

pub(super) const NO_OUTPUT: &str = "(no output)";
const MAX_BYTES: usize = 40 << 10;
const PREVIEW_BYTES: usize = 4 << 10;
/// A cut moves at most this far to fall between lines.
const MAX_SHIFT: usize = 1024;

pub(super) struct Capture<'a> {
    logs: &'a Logs,
    /// The most that is returned.
    limit: usize,
    /// Empty until the output proves too long to return whole.
    head: Vec<u8>,
    tail: Tail,
    total: u64,
    log: Option<io::Result<Log>>,
}

/// At least the last so many bytes of a stream.
pub(super) struct Tail {
    bytes: Vec<u8>,
    capacity: usize,
    is_whole: bool,
}

impl<'a> Capture<'a> {
    pub(super) fn new(logs: &'a Logs, room: usize) -> Self {
        let limit = room.min(MAX_BYTES);
        Self { logs, limit, head: Vec::new(), tail: Tail::new(limit), total: 0, log: None }
    }

    /// The rest goes to the end, which is where a command says how it went.
    fn head_bytes(&self) -> usize {
        self.limit / 4
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        if self.log.is_none() && self.total > self.limit as u64 {
            self.head = self.tail.bytes.iter().chain(bytes).take(self.head_bytes() + 1).copied().collect();
            self.log = Some(self.logs.create().and_then(|mut log| log.append(&self.tail.bytes).map(|()| log)));
        }
        if let Some(Ok(log)) = &mut self.log
            && let Err(error) = log.append(bytes)
        {
            self.log = Some(Err(error));
        }
        self.tail.push(bytes);
    }

    pub(super) fn keeps_only_tail(&self) -> bool {
        self.total > MAX_LOG_BYTES as u64
    }

    /// Counts output that was never read. The tail starts again after it.
    pub(super) fn skip(&mut self, length: usize) {
        self.total += length as u64;
        self.tail.bytes.clear();
    }

    pub(super) fn preview(&self) -> String {
        // The rest of the last character may be on its way.
        String::from_utf8_lossy(self.tail.last(PREVIEW_BYTES)).trim_end_matches(char::REPLACEMENT_CHARACTER).into()
    }

    /// A log of the output so far: the one that it has overflowed into, or else `empty`.
    pub(super) fn into_log(self, mut empty: Log) -> Log {
        match self.log {
            Some(Ok(log)) if log.length as u64 == self.total => {
                _ = std::fs::remove_file(empty.path);
                log
            }
            _ => {
                _ = empty.append(&self.tail.bytes);
                empty
            }
        }
    }

    /// All of the output, if it is short enough to return.
    pub(super) fn whole(&self) -> Option<String> {
        self.log.is_none().then(|| String::from_utf8_lossy(&self.tail.bytes).into())
    }

    /// `remarks` are lines to follow the output.
    pub(super) fn finish(self, remarks: Vec<String>) -> Output {
        let (mut text, details) = match &self.log {
            None => (String::from_utf8_lossy(&self.tail.bytes).into_owned(), None),
            Some(log) => {
                let (head, tail) =
                    (first(&self.head, self.head_bytes()), self.tail.last(self.limit - self.head_bytes()));
                let left_out = self.total - (head.len() + tail.len()) as u64;
                let rest = match log {
                    Ok(log) if log.length as u64 == self.total => {
                        format!("The whole output is in {}", log.path.display())
                    }
                    Ok(log) => {
                        format!("Only the first {} MiB were saved, in {}", MAX_LOG_BYTES >> 20, log.path.display())
                    }
                    Err(error) => format!("They could not be saved: {error}"),
                };
                let [head, tail] = [head, tail].map(String::from_utf8_lossy);
                let text = format!(
                    "{}\n[Truncated: {left_out} of {} bytes are left out here. {rest} ]\n{tail}",
                    head.trim_end_matches('\n'),
                    self.total
                );
                (text, log.as_ref().ok().map(|log| json!({"fullOutputPath": log.path.to_string_lossy()})))
            }
        };
        match Some(remarks.join("\n")).filter(|ending| !ending.is_empty()) {
            Some(ending) if text.trim().is_empty() => text = ending,
            Some(ending) => text = format!("{}\n\n{ending}", text.trim_end()),
            None if text.trim().is_empty() => text = NO_OUTPUT.into(),
            None => {}
        }
        Output { details, ..Output::text(text) }
    }
}

impl Tail {
    pub(super) fn new(capacity: usize) -> Self {
        Self { bytes: Vec::new(), capacity, is_whole: true }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        // Trimming only at twice the capacity keeps the copying in proportion to the input.
        if self.bytes.len() + bytes.len() > 2 * self.capacity {
            self.is_whole = false;
            self.bytes.drain(..self.bytes.len().saturating_sub(self.capacity.saturating_sub(bytes.len())));
        }
        let skipped = if self.is_whole { 0 } else { bytes.len().saturating_sub(self.capacity) };
        self.bytes.extend_from_slice(&bytes[skipped..]);
    }

    /// Up to `limit` bytes, starting on a line if one is near, and always on a character.
    pub(super) fn last(&self, limit: usize) -> &[u8] {
        if self.is_whole && self.bytes.len() <= limit {
            return &self.bytes;
        }
        let bytes = &self.bytes[self.bytes.len().saturating_sub(limit)..];
        let near = &bytes[..MAX_SHIFT.min(bytes.len() / 2)];
        let line = memchr::memchr(b'\n', near).map(|end| end + 1);
        &bytes[line.or_else(|| near.iter().position(starts_character)).unwrap_or(0)..]
    }
}

/// Cuts a finished output to `limit` bytes, most of them from its end.
pub(crate) fn shorten(output: &mut Output, limit: usize) {
    const GAP: &str = "\n[Truncated]\n";
    if let Some(Content::Text { text }) = output.content.first_mut()
        && text.len() > limit
    {
        let room = limit.saturating_sub(GAP.len());
        let (head, tail) =
            (text.floor_char_boundary(room / 8), text.ceil_char_boundary(text.len() - (room - room / 8)));
        text.replace_range(head..tail, GAP);
    }
}

/// Up to `limit` bytes of a longer text, ending on a line if one is near, and always on a character.
fn first(bytes: &[u8], limit: usize) -> &[u8] {
    let shift = MAX_SHIFT.min(limit / 2);
    let start = limit - shift;
    let near = &bytes[start..=limit];
    let line = memchr::memrchr(b'\n', near).map(|end| end + 1);
    &bytes[..start + line.or_else(|| near.iter().rposition(starts_character)).unwrap_or(shift)]
}

fn starts_character(byte: &u8) -> bool {
    byte & 0b1100_0000 != 0b1000_0000
}
