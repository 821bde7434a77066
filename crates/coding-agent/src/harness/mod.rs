//! Other agents, driven over the Agent Client Protocol. This is all that the rest of pi knows of them.
//!
//! A [`Harness`] says how one is started and what it has been seen to do. A [`Driver`] opens its sessions. A
//! [`ForeignSession`] is given up for a [`ForeignTurn`] and comes back at its end, so a session's turns cannot overlap.

mod adapters;
mod bridge;
mod capabilities;
mod certificate;
mod driver;
mod fault;
mod launch;
mod probes;
mod registry;
mod turn;
mod updates;

pub use capabilities::{Capabilities, Capability, Mediation, Support};
pub(crate) use driver::{Driver, ForeignSession};
pub(crate) use fault::Fault;
pub use probes::{Finding, ProbeOptions, ProbeReport, ProbeResult, probe};
pub use registry::{Harness, HarnessListing, Harnesses};
pub(crate) use turn::{ForeignTurn, Stop, TurnEvent};
pub(crate) use updates::{ForeignCall, Permission};
