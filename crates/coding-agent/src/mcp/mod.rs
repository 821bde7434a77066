//! Tools, resources and prompts from servers that speak the Model Context Protocol.

mod definition;

pub use definition::{Address, Server};
