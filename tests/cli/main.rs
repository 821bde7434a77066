//! End-to-end tests of the binary: commands, sessions, configuration and scripting.

mod archive;
mod bash;
mod completions;
mod config;
mod doctor;
mod events;
mod export;
mod headless;
mod import;
mod installed;
mod jobs;
mod keys;
mod models;
mod sessions;
mod store;
mod switching;
mod terminal;
mod unheeded;

testkit::stage!();
