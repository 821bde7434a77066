//! Other agents: their probes, and their work as workers. tests/peers has the real ones.

mod probes;
mod scripted;
mod workers;

testkit::stage!();
