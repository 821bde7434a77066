//! Judges a shell script without running it: whether rules cover it, and whether it does what cannot be undone.
//!
//! Coverage grants authority, so it refuses whatever it does not understand. Risk only adds a question, so it stays
//! quiet about ordinary work; it reads the script alone, not the files, aliases or package scripts that it runs.

mod arguments;
mod grammar;
mod launch;
mod programs;
mod risk;
mod rules;
mod script;
mod word;

pub use risk::{Risk, risk, unapproved_risk};
pub(crate) use rules::is_rule;
pub use rules::{is_covered, suggest};
