//! `AgentSession`, as a front end uses it.

mod commands;
mod listeners;
mod open;
