//! The crate without the binary: decoders, the catalog, and requests that no built-in tool or flag can provoke.

mod catalog;
mod decoding;
mod recorded;
mod requests;
mod splitting;
mod variations;
