//! The lines of the docs' shell blocks that call `pi` are run by a shell, page by page, against the scripted model.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use testkit::{Reply, Rig};

use crate::commands::calls;
use crate::pages::Page;
use crate::stage::*;

/// The start of each line that needs more than a scripted model, and what runs its like.
const RUN_ELSEWHERE: [(&str, &str); 9] = [
    ("pi harness probe codex", "tests/peers"),
    ("pi models add ", "scripts/demo"),
    ("pi --model coder", "scripts/demo"),
    ("pi models probe ", "tests/wires"),
    ("pi models fitness ", "tests/wires"),
    ("pi mcp login ", "tests/mcp"),
    ("pi mcp list", "tests/mcp"),
    ("pi install npm:", "tests/mcp"),
    ("pi install git:", "tests/mcp"),
];

/// With the files and folders that the examples speak of, and a long session to go on with.
fn readers_machine() -> Rig {
    let mut rig = rig().without_local_servers();
    let programs = rig.home.join("bin");
    fs::set_permissions(rig.put(programs.join("cargo"), "#!/bin/sh\n"), PermissionsExt::from_mode(0o755)).unwrap();
    symlink(rig.command(&[]).get_program(), programs.join("pi")).unwrap();
    rig.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
    for folder in
        [".local/share/bash-completion/completions", ".zfunc", ".config/fish/completions", ".local/share/man/man1"]
    {
        fs::create_dir_all(rig.home.join(folder)).unwrap();
    }
    rig.put("STYLE.md", "Be brief.");
    rig.put("my-package/prompts/greet.md", "Say hello.");
    rig.settings(json!({"compaction": {"keepRecentTokens": 10}, "packages": ["npm:@example/tools@1.2.0"]}));
    rig.server.script(|_| Reply::text(&"The flaky test is fixed. ".repeat(100)));
    rig.run(&["-p", "Fix the flaky test", "Explain that"]).ok();
    rig
}

#[test]
fn each_succeeds() {
    let (mut count, mut unused) = (0, RUN_ELSEWHERE.to_vec());
    for page in Page::all() {
        let (script, mut rig) = (page.shell_script(), None);
        for line in script.lines().filter(|line| !calls(line).is_empty()) {
            if let Some(excused) = RUN_ELSEWHERE.iter().find(|(start, _)| line.starts_with(start)) {
                unused.retain(|each| each != excused);
                continue;
            }
            let rig = rig.get_or_insert_with(readers_machine);
            if calls(line) == [[""; 0]] {
                let mut screen = rig.screen(&[], 80, 24);
                screen.shows("workspace");
                screen.submit("/quit");
                assert!(screen.exit().success());
            } else {
                let run = rig.sh(&format!("set -o pipefail; {line}"));
                assert_eq!(run.code, 0, "{}: {line}\n{}{}", page.name(), run.out, run.err);
            }
            count += 1;
        }
    }
    assert!(count > 20, "only {count} lines were run");
    assert_eq!(unused, []);
}
