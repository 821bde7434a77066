//! Prints the functions that one prompt runs in a release build of pi that has its symbols.
//! docs/performance.md has the steps.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

use pirs_testkit::{Reply, Rig, Run, Wire};
use serde_json::json;

fn main() -> ExitCode {
    let Some(Ok(binary)) = std::env::args().nth(1).map(|path| Path::new(&path).canonicalize()) else {
        eprintln!("usage: hot_functions BINARY");
        return ExitCode::from(2);
    };
    let binary = binary.to_string_lossy();
    let mut names = BTreeSet::new();
    for wire in [Wire::Completions, Wire::Anthropic, Wire::Responses] {
        let rig = Rig::new(&binary, wire);
        rig.put("AGENTS.md", "Be brief.");
        for flags in [&["-p"][..], &["-c", "-p"]] {
            rig.server.says([Reply::call("read", json!({"path": "AGENTS.md"})), Reply::text("done")]);
            let output = format!("--callgrind-out-file={}", rig.tmp.join("calls").display());
            let tracer = ["--tool=callgrind", "--demangle=no", "--compress-strings=no", &output, &binary];
            Run::of(rig.program("valgrind", &[&tracer, flags, &["go"]].concat())).ok();
            names.extend(functions(&rig.text(rig.tmp.join("calls")), &binary));
        }
    }
    names.iter().for_each(|name| println!("{name}"));
    ExitCode::SUCCESS
}

/// Without the hash that ends a Rust symbol, which would change with every build.
fn functions(profile: &str, binary: &str) -> Vec<String> {
    let (mut names, mut is_ours) = (Vec::new(), false);
    for line in profile.lines() {
        match line.split_once('=') {
            Some(("ob", object)) => is_ours = object == binary,
            Some(("fn", name)) if is_ours && !name.starts_with(['0', '(']) => {
                // Callgrind numbers the levels of a recursion after a quote.
                let name = name.split('\'').next().unwrap_or(name);
                names.push(name.rsplit_once("17h").map_or(name.into(), |(path, _)| format!("{path}17h*")));
            }
            _ => {}
        }
    }
    names
}
