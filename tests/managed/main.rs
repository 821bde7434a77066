//! Workers through the real binary: in processes of their own, in worktrees, under undo, and in the archive.

mod archive;
mod play;
mod processes;
#[expect(dead_code, reason = "shared with the command-line tests")]
#[path = "../cli/stage.rs"]
mod stage;
mod undo;
mod worktrees;
