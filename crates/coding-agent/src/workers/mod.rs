//! Workers and goals: a pure control plane in `rules`, and the [`Crew`] that carries out what it finds due.

mod birth;
mod chores;
mod citations;
mod commission;
mod common;
mod crew;
mod desk;
pub(crate) mod line;
pub(crate) mod log;
mod profile;
mod research;
mod review;
pub mod rules;
pub(crate) mod view;

pub(crate) use common::Common;
pub use crew::RunBudget;
pub(crate) use crew::{Crew, News};
pub(crate) use desk::{Root, users_command};
pub(crate) use profile::fault_of_default;
pub use rules::retell;
