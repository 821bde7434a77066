//! What differs between model providers, and nothing else.

mod failure;
mod message;
mod usage;

pub use failure::{Failure, FailureKind};
pub use message::*;
pub use usage::{Cost, Prices, Usage};
