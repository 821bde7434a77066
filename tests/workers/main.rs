//! Workers and goals, end to end.

mod acceptance;
mod actions;
mod authority;
mod cast;
mod crashes;
mod front_end;
mod goals;
mod overrides;
mod profiles;
mod research;
mod scripts;

testkit::stage!();
