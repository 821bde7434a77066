//! Runs that nobody watches: a task or a schedule in, a verified commit and a report out.
//!
//! A repository declares what it wants, and the operator's configuration decides what it gets. The session is an
//! ordinary [`AgentSession`](crate::session::AgentSession), whose word counts for nothing: the host looks at git.

mod cadence;
mod checkout;
mod credentials;
mod document;
mod hub;
mod manifest;
mod metrics;
mod operator;
mod persona;
mod profile;
mod program;
mod record;
mod report;
mod run;
mod schedule;
mod service;
mod spec;
mod task;
mod vault;

pub use manifest::Manifest;
pub use report::{Report, RunStatus};
pub use run::Runner;
pub use schedule::{Slot, SlotState};
pub use spec::TaskSpec;
