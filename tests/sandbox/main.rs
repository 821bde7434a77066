//! What commands and file tools can and cannot do in the sandbox.
#![cfg(target_os = "linux")]

mod doctor;
mod network;
mod outside;
mod protected;
mod secrets;
mod setting;
#[expect(dead_code, reason = "shared with the command-line tests")]
#[path = "../cli/stage.rs"]
mod stage;
mod toolchains;
mod work;
