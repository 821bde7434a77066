//! `read`: a page of a text file of any size, or an image.

use std::io::{self, BufRead, BufReader, Read as _};
use std::sync::Arc;

use agent::tool::{Call, Output, ToolError};
use ai::{Content, ToolSpec};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde_json::json;

use super::blocking::{self, Cancellable};
use super::output_bytes;
use super::seen::{HASH_LIMIT, SeenFiles, fingerprint};
use super::target::Target;
use crate::grant::Grant;
use crate::images;

const MAX_LINES: usize = 2000;
const MAX_IMAGE_BYTES: u64 = 64 << 20;
/// A NUL this early makes a file binary, as it does for git.
const SNIFF_BYTES: u64 = 8000;

pub(super) fn spec() -> ToolSpec {
    ToolSpec {
        name: "read".into(),
        description: "Read a text file (a long one in pages) or view an image.".into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "path": { "type": "string" },
                "offset": { "type": "integer", "description": "First line, from 1" },
                "limit": { "type": "integer", "description": "Number of lines" },
            },
            "required": ["path"],
        }),
    }
}

#[derive(Deserialize)]
struct Arguments {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

pub(super) async fn run(grant: &Arc<Grant>, seen: &Arc<SeenFiles>, mut call: Call) -> Result<Output, ToolError> {
    let arguments: Arguments = call.parse()?;
    let mut target = Target::readable(grant, &arguments.path, &call.cancel).await?;
    seen.buffers.consult(&mut target, &call.cancel).await;
    let seen = seen.clone();
    blocking::run(move || read(&target, &arguments, &seen, &call)).await
}

fn read(target: &Target, arguments: &Arguments, seen: &SeenFiles, call: &Call) -> Result<Output, ToolError> {
    let (head, rest) = target.head(HASH_LIMIT)?;
    let fingerprint = fingerprint(&target.path, &head);
    let mark_seen = |output: Output| output.with_details(json!({ "seen": seen.record(&target.path, fingerprint) }));
    let failed = |error| target.cannot_read(error);

    if decoded(&head[..]).take(SNIFF_BYTES).bytes().any(|byte| matches!(byte, Ok(0))) {
        // A refusal counts as seen too, or `write` could ask for a read that can never succeed.
        return match image(target, head, rest) {
            Ok(output) => Ok(mark_seen(output)),
            Err(refusal) => Err(ToolError(mark_seen(Output::text(refusal)))),
        };
    }

    let mut text = decoded(Cancellable(head.chain(rest), &call.cancel));
    let first = arguments.offset.unwrap_or(1).max(1);
    let skipped = skip_lines(&mut text, first - 1).map_err(failed)?;
    if text.fill_buf().map_err(failed)?.is_empty() {
        return match skipped {
            0 => Ok(mark_seen(Output::text("[The file is empty.]"))),
            last => Err(format!("{target} ends at line {last}. Use an offset from 1 to {last}.").into()),
        };
    }
    // Only a file that is in memory anyway gets its lines counted.
    let of_total = || match head.len() {
        ..HASH_LIMIT => skip_lines(&mut decoded(&head[..]), usize::MAX).map(|total| format!(" of {total}")),
        _ => Ok(String::new()),
    };
    let limit = arguments.limit.filter(|&limit| limit > 0).unwrap_or(MAX_LINES).min(MAX_LINES);
    let max_bytes = output_bytes(call);
    let Page { mut lines, count, stop } = page(&mut text, limit, max_bytes).map_err(failed)?;
    let next = first + count;
    let note = match stop {
        Stop::End => return Ok(mark_seen(Output::text(lines))),
        Stop::Full => {
            format!("Lines {first}-{}{}. Continue with offset={next}.", next - 1, of_total().map_err(failed)?)
        }
        Stop::LongLine => {
            let size = max_bytes >> 10;
            format!(
                "Line {first} is cut at {size} KB; use grep or bash for the rest. Any next line is at offset={next}."
            )
        }
        Stop::Binary => format!("Line {next} holds binary data. Use bash for it, or skip it with offset={}.", next + 1),
    };
    lines.push_str(&format!("\n[{note}]"));
    Ok(mark_seen(Output::text(lines)))
}

fn image(target: &Target, mut bytes: Vec<u8>, rest: impl io::Read) -> Result<Output, String> {
    let size = target.metadata()?.len();
    if size > MAX_IMAGE_BYTES {
        return Err(format!(
            "{target} is binary ({size} bytes), and over the 64 MB limit for images. Inspect it with bash."
        ));
    }
    rest.take(MAX_IMAGE_BYTES).read_to_end(&mut bytes).map_err(|error| target.cannot_read(error))?;
    let image = images::prepare(&bytes)?.ok_or_else(|| {
        format!(
            "{target} is binary ({size} bytes), not text or a PNG, JPEG, GIF, WebP or BMP image. Inspect it with bash."
        )
    })?;
    Ok(Output { content: vec![Content::text(format!("[Image {target}]")), Content::Image(image)], details: None })
}

fn decoded(bytes: impl io::Read) -> impl BufRead {
    BufReader::with_capacity(
        64 * 1024,
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes),
    )
}

/// Returns how many lines there were to skip.
fn skip_lines(text: &mut impl BufRead, count: usize) -> io::Result<usize> {
    let mut skipped = 0;
    while skipped < count && text.skip_until(b'\n')? > 0 {
        skipped += 1;
    }
    Ok(skipped)
}

struct Page {
    lines: String,
    count: usize,
    stop: Stop,
}

enum Stop {
    End,
    Full,
    LongLine,
    Binary,
}

fn page(text: &mut impl BufRead, limit: usize, max_bytes: usize) -> io::Result<Page> {
    let (mut lines, mut count, mut bytes) = (String::new(), 0, Vec::new());
    let stop = loop {
        bytes.clear();
        // One character past the limit tells a line that fits from one that does not.
        if text.take(max_bytes as u64 + 4).read_until(b'\n', &mut bytes)? == 0 {
            break Stop::End;
        } else if count == limit {
            break Stop::Full;
        } else if bytes.contains(&0) {
            break Stop::Binary;
        }
        let line = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        let fits = lines.len() + line.len() <= max_bytes;
        if !fits && count > 0 {
            break Stop::Full;
        }
        lines.push_str(&line[..line.floor_char_boundary(max_bytes)]);
        count += 1;
        if !fits {
            break Stop::LongLine;
        }
    };
    Ok(Page { lines, count, stop })
}
