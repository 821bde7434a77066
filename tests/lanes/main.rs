//! What lies below a worker: its grant, its tools and its worktree, with real git and the real sandbox.
#![cfg(target_os = "linux")]

mod crew;
mod grants;
mod landing;
mod recovery;
mod tools;
