//! Tools, resources and prompts from servers that speak the Model Context Protocol.
//!
//! Only `client`, `http` and `mend` know of `rmcp`. The rest handles plain JSON, so that one bad item costs only itself.

mod catalog;
mod client;
mod connection;
mod content;
mod definition;
mod examine;
pub mod file;
mod http;
mod mend;
pub mod oauth;
mod prompts;
mod resources;
mod search;
mod servers;
mod tools;

pub use definition::{Address, Definition, Exposure, Server};
pub(crate) use examine::examine;
pub use servers::{ServerReport, Servers, Standing};
pub(crate) use tools::Toolbox;

use crate::grant::mcp::PREFIX;
