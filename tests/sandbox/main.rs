//! What commands and file tools can and cannot do in the sandbox.
#![cfg(target_os = "linux")]

mod doctor;
mod network;
mod outside;
mod protected;
mod secrets;
mod setting;
mod toolchains;
mod work;

testkit::stage!();
