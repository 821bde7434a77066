//! The only code that touches the terminal.

pub mod progress;
pub mod report;
pub mod secret;
pub mod text;
