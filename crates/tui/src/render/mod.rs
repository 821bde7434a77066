//! Lays text out as rows: plain, markdown or a diff.
//!
//! Whatever the input, no row is wider than asked and none holds a control character.

mod blocks;
mod diff;
mod highlight;
mod markdown;
mod row;
mod table;
mod wrap;

pub use diff::{diff, hunk_starts};
pub use markdown::{Markdown, markdown};
pub use row::{Joint, Row};
pub use wrap::{output, plain, wrap};
