//! MCP servers and packages, end to end.

mod commands;
mod faults;
mod grants;
mod logins;
mod packages;
mod protocol;
mod scripted;
mod tools;

testkit::stage!();
