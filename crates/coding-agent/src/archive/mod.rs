//! Stored sessions as a whole: finding, listing, searching, copying, importing, exporting and deleting them.

mod catalog;
mod choose;
mod copy;
mod delete;
mod export;
mod header;
mod index;
mod mend;
mod project;
mod upstream;
mod worktrees;

pub use catalog::{Scope, SessionSummary, WorkersShare, list, search};
pub(crate) use choose::choose;
pub use choose::{SessionChoice, find};
pub(crate) use copy::copy;
pub use delete::{Deleted, delete};
pub use export::{Export, Format, export};
pub(crate) use header::new_header;
