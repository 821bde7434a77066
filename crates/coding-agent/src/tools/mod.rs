//! The built-in tools.

pub(crate) mod ask;
pub mod bash;
pub(crate) mod delegate;
pub(crate) mod fetch;
pub mod files;
pub(crate) mod finish;
pub(crate) mod fitted;
pub(crate) mod git_rules;
pub(crate) mod masked;
pub(crate) mod memory;
pub mod process;
pub mod python;
pub(crate) mod recall;
pub(crate) mod schema;
pub(crate) mod steps;
