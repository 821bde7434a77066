//! What differs between model providers, and nothing else.
//!
//! A [`Conversation`] turns a [`Context`] into a request for a [`Target`]; the [`Response`] streams back
//! [`Delta`]s and ends in an [`AssistantMessage`]. Callers never need to know which provider is behind it.

pub mod account;
pub mod auth;
pub mod catalog;
mod compat;
mod conversation;
mod dialect;
mod failure;
mod hint;
mod http;
pub mod json;
pub mod local;
mod message;
mod model;
mod repair;
mod reply;
mod request;
mod response;
mod surrogates;
mod usage;
mod wire;

pub use compat::Compat;
pub use conversation::Conversation;
pub use dialect::{Dialect, Scanner, TextCalls};
pub use failure::{Failure, FailureKind};
pub use hint::Hint;
pub use http::{Transport, TransportOptions, is_http, is_loopback, is_secure, root_cause};
pub use message::*;
pub use model::{Api, Model, ThinkingBudgets, ThinkingLevel};
pub use reply::Delta;
pub use request::{BYTES_PER_TOKEN, Context, Target, ToolProtocol};
pub use response::Response;
pub use usage::{Cost, Prices, Usage};
pub use wire::Decoder;
