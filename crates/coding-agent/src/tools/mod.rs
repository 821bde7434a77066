//! The built-in tools.

pub(crate) mod ask;
pub(crate) mod bash;
pub(crate) mod fetch;
pub mod files;
pub(crate) mod masked;
pub(crate) mod recall;
