//! Lays the binary out so that a start touches few of its pages.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

const HOT_FUNCTIONS: &str = "hot-functions.txt";

fn main() {
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    let is = |name: &str, value: &str| env::var(name).is_ok_and(|found| found == value);
    if env::var_os("HOST") != env::var_os("TARGET") || !is("CARGO_CFG_TARGET_ENV", "gnu") {
        return;
    }
    // Relocations are otherwise a megabyte that every start reads. glibc loads packed ones from 2.36 on.
    if glibc_minor_version().is_some_and(|minor| minor >= 36) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    // Not every linker that a user may choose takes a script.
    let has_own_linker = env::var_os("RUSTC_LINKER").is_some()
        || env::var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    if is("PROFILE", "release") && is("TARGET", "x86_64-unknown-linux-gnu") && !has_own_linker {
        gather_hot_functions();
    }
}

/// The kernel maps the pages around each one that is touched, so scattered functions bring in most of the code.
/// A name that no longer exists is passed over.
fn gather_hot_functions() {
    let names = fs::read_to_string(HOT_FUNCTIONS).expect("read the list of functions");
    if names.is_empty() {
        return;
    }
    let sections: String = names.lines().map(|name| format!(".text.{name} .text.unlikely.{name}\n")).collect();
    let script = Path::new(&env::var_os("OUT_DIR").expect("cargo names a folder")).join("hot.ld");
    let text = format!("SECTIONS {{ .text.hot : {{ *(\n{sections}) }} }} INSERT BEFORE .text;\n");
    fs::write(&script, text).expect("write the linker's script");
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
}

fn glibc_minor_version() -> Option<u32> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    String::from_utf8(output.stdout).ok()?.trim().strip_prefix("glibc 2.")?.split('.').next()?.parse().ok()
}
