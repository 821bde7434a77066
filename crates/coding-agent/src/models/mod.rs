//! Which model answers, and with what: the four facts that are resolved before any request.

mod auth_file;
mod choice;
mod clouds;
mod examine;
mod fitness;
pub mod gguf;
mod host_state;
mod keyless;
pub(crate) mod keys;
mod lessons;
mod loading;
pub(crate) mod login;
pub(crate) mod masking;
mod mentions;
mod models_file;
mod probe;
mod protocol;
mod refresh;
mod registry;
mod repeats;
mod round;
mod select;
pub(crate) mod tokens;
mod trials;

pub use auth_file::{remove_key, save_key};
pub use choice::{Choice, ModelRequest};
pub use fitness::Fitness;
pub use host_state::{HostStateStore, ModelRecord, ProbedProtocol, Score};
pub use keyless::Keyless;
pub use login::{ProviderSignIn, Redirect, Visit};
pub use probe::{Probe, ProbeStep};
pub(crate) use protocol::ToolProtocolController;
pub use refresh::{CATALOG_SOURCE, refresh_catalog};
pub use registry::ModelRegistry;
pub use round::{Round, next_thinking_level, thinking_levels};
