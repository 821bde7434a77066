//! `pi run` and `pi schedule`. tests/peers has them against a real vault and the validators of what they generate.

mod credentials;
mod files;
mod hub;
mod kills;
mod profiles;
mod schedule;
mod site;
mod verification;

testkit::stage!();
