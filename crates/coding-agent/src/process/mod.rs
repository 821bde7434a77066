//! The one way to start and end a process tree.
//!
//! Commands run under a keeper: this same binary, started under another name, in a session with no terminal. The
//! keeper adopts orphans, so a command's tree is simply all of its descendants. When its socket closes, because of
//! a timeout, a cancel or the death of pi, it ends that tree. A keeper whose command left nothing behind is reused.
//!
//! Keepers are started by a launcher, a third guise of the binary. It enters the sandbox once, so that all of a
//! session's commands share one sandbox and none pays for setting it up.

mod children;
pub(crate) mod descriptors;
pub(crate) mod keeper;
pub(crate) mod launcher;
pub(crate) mod pipes;
mod pool;
mod protocol;
mod running;
pub(crate) mod search_path;
pub(crate) mod service;
pub(crate) mod tether;
mod tree;
pub(crate) mod variables;

pub(crate) use pool::Processes;
pub(crate) use protocol::{Exit, Launch};
pub(crate) use running::{Activity, Process};
