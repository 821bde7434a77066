//! The mechanics of an agent, free of policy: tools, the entry tree, retries and the loop.

pub mod arguments;
mod calls;
pub mod compact;
pub mod event;
mod excerpt;
pub mod host;
pub mod queue;
pub mod retry;
pub mod run;
pub mod tool;
pub mod tree;

pub use excerpt::excerpt;
