//! Workers through the real binary: in processes of their own, in worktrees, under undo, and in the archive.

mod archive;
mod play;
mod processes;
mod undo;
mod worktrees;

testkit::stage!();
