//! The built-in tools.

pub mod files;
