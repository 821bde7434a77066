//! The policy of pi: what a session may do, what it remembers, and the one facade that front ends use.

pub mod api;
pub mod archive;
pub mod commands;
pub mod config;
mod diagnosis;
pub mod doctor;
mod error;
mod extension;
mod git;
pub mod grant;
pub mod harness;
pub mod images;
pub mod lanes;
mod listing;
pub mod mcp;
pub mod memory;
pub mod models;
pub mod packages;
mod process;
pub mod resources;
mod routing;
mod runtime;
pub mod sandbox;
pub mod session;
pub mod slash;
pub mod snapshots;
mod store;
pub mod tools;
pub mod unattended;
pub mod web;
mod window;
mod wording;
pub mod workers;

pub use error::{Error, ErrorKind};
pub use extension::may_have_extensions;
pub use git::current_branch;
