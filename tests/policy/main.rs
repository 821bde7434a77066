//! Routing and memory, end to end.

mod memory;
mod routing;

testkit::stage!();
