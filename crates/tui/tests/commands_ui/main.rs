//! Dialogs and slash commands, driven by keys against a real session.

mod commands;
mod prompts;
mod screen;
