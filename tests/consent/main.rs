//! Approvals, the web, profiles and trust, end to end.

mod answers;
mod commands;
mod fetch;
mod headless;
mod resources;
mod site;
mod user;

testkit::stage!();
