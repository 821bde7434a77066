//! Server-sent events, parsed from bytes that may be split anywhere.

use crate::failure::FailureKind;
use crate::http::Problem;

/// Responses repeats a whole reply in its last event, so this is generous.
pub(super) const MAX_EVENT_BYTES: usize = 16 << 20;

/// Keeps only `data`: every wire repeats an event's name inside it.
#[derive(Debug, Default)]
pub(crate) struct EventParser {
    /// A line whose end has not arrived.
    partial: Vec<u8>,
    data: Vec<u8>,
    after_carriage_return: bool,
}

impl EventParser {
    /// Consumes `input` up to the end of the next event, and returns that event's data.
    pub(crate) fn next(&mut self, input: &mut &[u8]) -> Result<Option<String>, Problem> {
        while !input.is_empty() {
            if std::mem::take(&mut self.after_carriage_return) && input[0] == b'\n' {
                *input = &input[1..];
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', input);
            let (piece, rest) = input.split_at(end.unwrap_or(input.len()));
            if self.partial.len() + self.data.len() + piece.len() > MAX_EVENT_BYTES {
                let limit = format!("the limit is {} MiB", MAX_EVENT_BYTES >> 20);
                return Err(Problem::new(FailureKind::Refused, "sent a stream event that is too large", limit));
            }
            self.partial.extend_from_slice(piece);
            self.after_carriage_return = rest.first() == Some(&b'\r');
            *input = rest.get(1..).unwrap_or_default();
            if end.is_some()
                && let Some(event) = self.end_line()
            {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    /// The last event, where a server closed without the blank line after it.
    pub(crate) fn finish(&mut self) -> Option<String> {
        self.end_line().or_else(|| self.end_line())
    }

    fn end_line(&mut self) -> Option<String> {
        let mut event = None;
        let line = self.partial.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.partial);
        if line.is_empty() && self.data.pop().is_some() {
            event = Some(
                String::from_utf8(std::mem::take(&mut self.data))
                    .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned()),
            );
        } else if let Some(value) = line.strip_prefix(b"data:") {
            self.data.reserve(value.len() + 1);
            self.data.extend_from_slice(value.strip_prefix(b" ").unwrap_or(value));
            self.data.push(b'\n');
        } else if let Some(error) = line.strip_prefix(b"error: {") {
            // Older llama.cpp servers have a field of their own for this.
            event = Some(format!(r#"{{"error":{{{}}}"#, String::from_utf8_lossy(error)));
        }
        self.partial.clear();
        event
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_ending_and_field_is_understood() {
        let mut input: &[u8] =
            b"\xef\xbb\xbfdata: a\r\ndata:b\r\n\r\n: ping\n\nid:7\revent: x\rdata: c\r\rerror: {}\n\ndata: d";
        let mut parser = EventParser::default();
        let mut events: Vec<_> = std::iter::from_fn(|| parser.next(&mut input).unwrap()).collect();
        events.extend(parser.finish());
        assert_eq!(events, ["a\nb", "c", r#"{"error":{}}"#, "d"]);
    }
}
