//! Stored sessions as a whole: finding, listing, searching, copying, importing, exporting and deleting them.

mod choose;

pub use choose::SessionChoice;
pub(crate) use choose::{choose, new_header};
