//! Runs the bash grammar within limits, on input that is safe for it.

use std::cell::Cell;
use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

pub(super) const MAX_BYTES: usize = 1 << 20;
const CHUNK_BYTES: usize = 256;
/// The scanner reads some text again and again; counting reads bounds that without a clock.
const MAX_READS: usize = 16 * MAX_BYTES / CHUNK_BYTES;
/// A syntax error at the end of a pipeline costs the square of its length, in one step that cannot be stopped.
const MAX_PIPES: usize = 1000;
/// The allowance of a script with more, in hundreds of steps. Quoted text, such as a table, takes next to none.
const MAX_REPORTS_WITH_MANY_PIPES: usize = 100;

/// None for a syntax error, and for a script beyond the limits.
pub(super) fn parse(script: &str) -> Option<Tree> {
    if script.len() > MAX_BYTES {
        return None;
    }
    // To bash these bytes are parts of words. The scanner takes some for spaces, and hands others to `isdigit`.
    let is_plain = |byte: u8| byte.is_ascii_graphic() || b" \t\n".contains(&byte);
    // It also drops the dash of `python - <<EOF`. Offsets stay the same, and words are read from the script itself.
    let ascii: Vec<u8> =
        script.replace(" - <<", " _ <<").bytes().map(|byte| if is_plain(byte) { byte } else { b'_' }).collect();

    let reads = Cell::new(0);
    let mut read = |offset: usize, _| {
        reads.set(reads.get() + 1);
        let rest = ascii.get(offset..).filter(|_| reads.get() <= MAX_READS).unwrap_or_default();
        &rest[..rest.len().min(CHUNK_BYTES)]
    };
    let has_many_pipes = memchr::memchr_iter(b'|', &ascii).nth(MAX_PIPES).is_some();
    let mut reports = 0;
    let mut go_on = |state: &ParseState| {
        reports += 1;
        // Recovering from errors is slow, and its result would not be used.
        let must_stop = state.has_error() || has_many_pipes && reports > MAX_REPORTS_WITH_MANY_PIPES;
        if must_stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let tree = parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut go_on)))?;
    (reads.get() <= MAX_READS && !tree.root_node().has_error()).then_some(tree)
}
