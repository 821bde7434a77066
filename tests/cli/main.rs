//! End-to-end tests of the binary: commands, sessions, configuration and scripting.

mod bash;
mod config;
mod events;
mod headless;
mod jobs;
mod keys;
mod models;
mod sessions;
mod stage;
mod store;
mod terminal;
