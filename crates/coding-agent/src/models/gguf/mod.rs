//! Models that pi serves itself: GGUF files, each run by a `llama-server` for as long as it is in use.

mod download;
mod header;
mod hub;
mod library;
mod server;

pub use download::Downloaded;
pub use library::{Library, NewModel, Stored};
pub(super) use server::Servers;

pub const PROVIDER: &str = "gguf";
/// Stands for a server's address, which is known only once it runs.
const UNSTARTED: &str = "http://127.0.0.1:0/v1";
