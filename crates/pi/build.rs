//! Lays the binary out so that a start touches few of its pages.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const HOT_FUNCTIONS: &str = "hot-functions.txt";
/// What the C runtime runs in every process, and the stubs for calls into libc.
const STARTUP: &str = "KEEP(*(.init)) KEEP(*(.fini)) *(.plt) *crt*.o(.text) *(.text.startup.* .text.exit.*)";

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

/// The kernel maps the pages around each one that is touched, as much as 2 MB of a file that was just written, so
/// scattered functions bring in most of the code. A name that no longer exists is passed over.
fn gather_hot_functions() {
    let names = fs::read_to_string(HOT_FUNCTIONS).expect("read the list of functions");
    let paragraphs = || names.split("\n\n").map(str::lines);
    // Another compiler or dependency changes the hash that ends a Rust name. These match then, and much else besides.
    let unhashed = |name: &str| Some(format!("{}17h*", name.rsplit_once("17h")?.0));
    let loose = paragraphs().map(|names| rule(names.filter_map(unhashed).collect::<BTreeSet<_>>()));
    let rules: String = paragraphs().map(rule).chain(loose).collect();
    let text = format!("SECTIONS {{ .text.hot : {{ {STARTUP} {rules} }} }} INSERT BEFORE .text;\n");
    let script = Path::new(&env::var_os("OUT_DIR").expect("cargo names a folder")).join("hot.ld");
    fs::write(&script, text).expect("write the linker's script");
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
}

fn rule(functions: impl IntoIterator<Item = impl Display>) -> String {
    let sections = functions.into_iter().map(|name| format!(".text.{name} .text.unlikely.{name}\n"));
    // A linker refuses a rule with no pattern.
    Some(sections.collect::<String>()).filter(|all| !all.is_empty()).map_or(String::new(), |all| format!("*({all})\n"))
}

fn glibc_minor_version() -> Option<u32> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    String::from_utf8(output.stdout).ok()?.trim().strip_prefix("glibc 2.")?.split('.').next()?.parse().ok()
}
