//! The tools that read, change and search files.

mod blocking;
mod buffers;
mod edit;
mod encoding;
mod excerpt;
mod find;
mod grep;
mod listing;
mod ls;
mod nearby;
pub(crate) mod preview;
mod read;
mod save;
mod seen;
mod syntax;
mod target;
mod tool;
mod walk;
mod write;

pub(crate) use nearby::overview;
pub use seen::SeenFiles;
pub use tool::FileTool;

/// The most text that one call returns, not counting its closing note.
const MAX_OUTPUT_BYTES: usize = 50 * 1024;

fn output_bytes(call: &agent::tool::Call) -> usize {
    call.max_output_bytes.min(MAX_OUTPUT_BYTES)
}

/// The most of a file that `edit` and `write` hold in memory.
const MAX_EDIT_BYTES: usize = 32 << 20;
