//! The mechanics of an agent, free of policy: tools, the entry tree, retries and the loop.

pub mod tool;
