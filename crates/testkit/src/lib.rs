//! A scripted model server and a throwaway home for testing pi.
//!
//! The [`Server`] speaks four provider wires and refuses the requests that real providers refuse. This crate depends
//! on no other in the workspace, so a misreading of a wire in the product does not repeat itself here.

pub mod bedrock;
pub mod cast;
mod check;
mod driver;
mod encode;
mod endpoint;
mod http;
mod issued;
pub mod probed;
mod reply;
mod request;
mod rig;
mod run;
mod screen;
mod server;
pub mod sigv4;
pub mod stage;
mod tls;
mod wire;

pub use driver::Driver;
pub use endpoint::{Endpoint, Posted};
pub use reply::Reply;
pub use request::Request;
pub use rig::Rig;
pub use run::{Run, until};
pub use screen::Screen;
pub use server::Server;
pub use wire::Wire;
