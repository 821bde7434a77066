//! Approvals, the web, profiles and trust, end to end.

mod answers;
mod commands;
mod fetch;
mod headless;
mod resources;
mod site;
#[path = "../cli/stage.rs"]
#[allow(dead_code, reason = "it is shared with the tests of the command line")]
mod stage;
mod user;
