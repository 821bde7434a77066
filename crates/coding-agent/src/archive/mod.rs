//! Stored sessions as a whole: finding, listing, searching, copying, importing, exporting and deleting them.

mod choose;
mod copy;
mod header;
mod mend;
mod project;
mod upstream;

pub use choose::SessionChoice;
pub(crate) use choose::choose;
pub(crate) use copy::copy;
pub(crate) use header::new_header;
