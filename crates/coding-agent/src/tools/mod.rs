//! The built-in tools.

pub(crate) mod bash;
pub mod files;
