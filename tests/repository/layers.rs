//! Dependencies point one way, between the crates and between the modules of `coding-agent`.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;
use testkit::Run;

use crate::root;
use crate::stage::files_under;

/// In each of these two lists, a name uses only those before it.
const CRATES: &str = "pirs-ai pirs-agent pirs-coding-agent pirs-tui pirs-cli pirs-fuzz";
const MODULES: &str = "
    error disk diagnosis wording listing markdown call_title window images commands web
    config api slash process git store grant sandbox
    packages snapshots lanes memory resources models tools mcp extension runtime routing
    harness workers archive session unattended doctor";

fn rank(order: &str, name: &str) -> usize {
    order
        .split_whitespace()
        .position(|known| known == name)
        .unwrap_or_else(|| panic!("give {name} a place in the order"))
}

#[test]
fn a_crate_uses_only_those_below_it_and_testkit_stands_apart() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).stdout(Stdio::piped());
    let metadata: Value = Run::of(cargo.current_dir(root())).ok().out.parse().unwrap();
    for package in metadata["packages"].as_array().unwrap() {
        let user = package["name"].as_str().unwrap();
        for used in package["dependencies"].as_array().unwrap().iter().filter(|used| used["path"].is_string()) {
            let is_allowed = match used["name"].as_str().unwrap() {
                "pirs-testkit" => used["kind"] == "dev" || user == "pirs-fuzz",
                name => user != "pirs-testkit" && rank(CRATES, name) < rank(CRATES, user),
            };
            assert!(is_allowed, "{user} may not use {}", used["name"]);
        }
    }
}

/// The first name of each path that follows `root`, which may be a group in braces.
fn names_after<'a>(root: &str, code: &'a str) -> Vec<&'a str> {
    let name = |path: &'a str| path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let mut names = Vec::new();
    for path in code.split(root).skip(1) {
        let mut depth = 0;
        for (at, character) in path.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            if depth == 0 {
                break;
            } else if depth == 1 && "{,".contains(character) {
                names.push(name(&path[at + 1..]));
            }
        }
        names.push(name(path));
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn a_module_uses_only_those_below_it() {
    let (sources, mut upward) = (root().join("crates/coding-agent/src"), BTreeSet::new());
    for path in files_under(&sources) {
        let file = path.strip_prefix(&sources).unwrap().to_str().unwrap();
        let Some(stem) = file.strip_suffix(".rs").filter(|stem| *stem != "lib") else { continue };
        let parts: Vec<_> = stem.trim_end_matches("/mod").split('/').collect();
        let text = fs::read_to_string(&path).unwrap();
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        let used = [names_after("crate::", &code), names_after(&"super::".repeat(parts.len()), &code)].concat();
        // The crate's root exports the error types.
        let later =
            used.iter().filter(|name| !name.starts_with("Error") && rank(MODULES, name) > rank(MODULES, parts[0]));
        upward.extend(later.map(|name| (file.to_owned(), name.to_string())));
    }
    assert!(upward.is_empty(), "these use a later module; move what they need down: {upward:?}");
}

#[test]
fn grouped_imports_are_seen() {
    assert_eq!(names_after("crate::", "use crate::{a::{x, y},\n b};\nfn f() { crate::c::g(1, z) }"), ["a", "b", "c"]);
}
