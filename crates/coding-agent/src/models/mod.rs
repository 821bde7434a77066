//! Which model answers, and with what: the four facts that are resolved before any request.

mod choice;
mod keys;
mod registry;
mod select;

pub use choice::{Choice, ModelRequest};
pub use keys::{remove_key, save_key};
pub use registry::ModelRegistry;
