//! Undo, redo and diff of files, driven through the tools as a session drives them.

mod coverage;
mod diff;
mod generated;
mod project;
mod store;
mod users;
