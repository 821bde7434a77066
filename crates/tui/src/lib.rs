//! The only code that touches the terminal.

pub mod app;
mod cells;
pub mod commands;
pub mod desk;
pub mod dialogs;
pub mod editor;
pub mod keys;
pub mod meter;
pub mod progress;
pub mod render;
pub mod report;
mod roster;
pub mod secret;
mod terminal;
pub mod text;
pub mod theme;
pub mod transcript;
mod words;
