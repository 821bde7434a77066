//! End-to-end tests of the binary against each provider wire.

mod adapting;
mod aimock;
mod basics;
mod bedrock;
mod clouds;
mod deadlines;
mod errors;
mod history;
mod images;
mod logins;
mod network;
mod openrouter;
mod quirks;
mod reasoning;
mod setup;
mod streams;
mod text_calls;
mod thinking;

testkit::stage!();
