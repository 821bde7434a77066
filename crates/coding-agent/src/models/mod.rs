//! Which model answers, and with what: the four facts that are resolved before any request.

mod choice;
mod clouds;
pub mod gguf;
mod keys;
mod login;
mod refresh;
mod registry;
mod select;
mod tokens;

pub use choice::{Choice, ModelRequest};
pub use keys::{Keyless, remove_key, save_key};
pub use login::{Approval, SignIn};
pub use refresh::{CATALOG_SOURCE, refresh_catalog};
pub use registry::ModelRegistry;
