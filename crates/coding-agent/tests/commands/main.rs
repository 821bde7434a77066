//! Command rules and risks, judged from the text of a script.

mod generated;
mod risk;
mod rules;
