//! `grep`, `find` and `ls`.

use serde_json::{Value, json};

use crate::project::{Project, assert_refused, numbered, utf16};

fn grep(project: &Project, arguments: Value) -> String {
    project.call("grep", arguments).unwrap()
}

fn tree() -> Project {
    let project = Project::with(".gitignore", "target/\n*.log\n");
    for name in [".hidden.rs", "a.log", "src/a.rs", "src/deep/b.rs", "src/c.md", "target/d.rs"] {
        project.put(name, "needle\n");
    }
    project
}

#[test]
fn searches_see_hidden_files_but_not_ignored_ones_git_or_binaries() {
    let project = tree();
    project.put("binary", "needle\n\0");
    project.shell("mkfifo pipe; ln -s . loop");
    let expected = ".hidden.rs:1: needle\nsrc/a.rs:1: needle\nsrc/c.md:1: needle\nsrc/deep/b.rs:1: needle";
    assert_eq!(grep(&project, json!({ "pattern": "needle" })), expected);
    project.put(".git/config", "needle\n");
    assert_eq!(grep(&project, json!({ "pattern": "needle" })), expected);
    assert_eq!(grep(&project, json!({ "pattern": "needle", "path": "target" })), "target/d.rs:1: needle");
    assert_eq!(grep(&project, json!({ "pattern": "needle", "path": "a.log" })), "a.log:1: needle");
}

#[test]
fn an_ignore_file_above_a_repository_does_not_reach_into_it() {
    let project = Project::with(".gitignore", "*\n");
    project.shell("mkdir -p repo/.git; touch repo/a");
    assert_eq!(project.call("find", json!({ "pattern": "*", "path": "repo" })).unwrap(), "repo/a");
}

#[test]
fn grep_options_shape_the_search() {
    let project = Project::with("a.rs", "one\r\nF(x)\r\n\r\nfour\r\n");
    project.put("b.md", utf16("four\n", u16::to_le_bytes));
    let options = json!({ "pattern": "f(", "literal": true, "ignoreCase": true, "context": 1 });
    assert_eq!(grep(&project, options), "a.rs-1- one\na.rs:2: F(x)\na.rs-3- ");
    assert_eq!(grep(&project, json!({ "pattern": "^four$" })), "a.rs:4: four\nb.md:1: four");
    assert_eq!(grep(&project, json!({ "pattern": "^$" })), "a.rs:3: ");
    assert_eq!(grep(&project, json!({ "pattern": "four", "glob": "*.{md,txt}" })), "b.md:1: four");
    assert_eq!(grep(&project, json!({ "pattern": "four", "glob": "!*.md" })), "a.rs:4: four");
    assert_eq!(grep(&project, json!({ "pattern": "five" })), "No matches.");
}

#[test]
fn a_limit_keeps_the_first_results_in_path_order() {
    let project = Project::new();
    for number in 0..200 {
        project.put(&format!("{}/{number:03}", number % 10), "above\nhit\n");
    }
    assert_eq!(
        grep(&project, json!({ "pattern": "hit", "limit": 2, "context": 1 })),
        "0/000-1- above\n0/000:2: hit\n0/010-1- above\n0/010:2: hit\n\
         [More than 2 matches. Raise limit, or narrow pattern, path or glob.]"
    );
    assert_eq!(grep(&project, json!({ "pattern": "hit" })).lines().count(), 101);
    assert!(grep(&project, json!({ "pattern": "hit", "limit": 200 })).ends_with("9/199:2: hit"));
    let found = project.call("find", json!({ "pattern": "*", "limit": 3 })).unwrap();
    assert!(found.starts_with("0/\n0/000\n0/010\n[More than 3 matching paths."), "{found}");
    assert!(project.call("ls", json!({ "limit": 2 })).unwrap().starts_with("0/\n1/\n[More than 2 entries."));
}

#[test]
fn output_stops_at_50_kb() {
    let found = grep(&Project::with("f", numbered(20_000)), json!({ "pattern": "line", "limit": 99_999 }));
    assert!(found.len() < 51 * 1024 && found.contains("\n[Cut at 50 KB."));
}

#[test]
fn a_long_line_is_cut_around_the_match() {
    for padding in 0..4 {
        let side = "🎉한".repeat(1000) + &"x".repeat(padding);
        let found = grep(&Project::with("f", format!("{side}needle{side}")), json!({ "pattern": "needle" }));
        assert!(found.starts_with("f:1: …") && found.ends_with('…') && found.contains("needle"), "{found}");
        assert!(found.len() < 520 && !found.contains('\u{fffd}'));
    }
}

#[test]
fn grep_says_what_it_left_unsearched() {
    let project = Project::with("endless", "hit\n".to_owned() + &"x".repeat(17 << 20));
    project.put("sparse", "hit\n".to_owned() + &"text\n".repeat(20_000));
    project.extend("sparse", 1 << 40);
    assert_eq!(
        grep(&project, json!({ "pattern": "hit", "path": "endless" })),
        "endless:1: hit\n[Not searched to its end: endless (a line is over 16 MB).]"
    );
    assert_eq!(
        grep(&project, json!({ "pattern": "hit", "path": "sparse", "context": 1 })),
        "sparse:1: hit\nsparse-2- text\n[Not searched to its end: sparse (binary data).]"
    );
}

#[test]
fn find_matches_names_anywhere_and_paths_from_the_top() {
    let project = tree();
    let find = |pattern: &str, path| project.call("find", json!({ "pattern": pattern, "path": path })).unwrap();
    assert_eq!(find("*.rs", "."), ".hidden.rs\nsrc/a.rs\nsrc/deep/b.rs");
    assert_eq!(find("src/*.rs", "."), "src/a.rs");
    assert_eq!(find("./*.rs", "."), ".hidden.rs");
    assert_eq!(find("src/**/*.rs", "src"), "src/a.rs\nsrc/deep/b.rs");
    assert_eq!(find("deep/*", "src"), "src/deep/b.rs");
    assert_eq!(find(project.path("src/*.md").to_str().unwrap(), "."), "src/c.md");
    assert_eq!(find("deep", "."), "src/deep/");
    assert_eq!(find("*.md{,x}", "."), "src/c.md");
    assert_eq!(find("*.log", "."), "No matching paths.");
}

#[test]
fn ls_lists_everything_in_one_folder() {
    let project = tree();
    project.shell("mkdir empty; ln -s src link");
    assert_eq!(project.call("ls", json!({})).unwrap(), ".gitignore\n.hidden.rs\na.log\nempty/\nlink/\nsrc/\ntarget/");
    assert_eq!(project.call("ls", json!({ "path": "empty" })).unwrap(), "No entries.");
}

#[test]
fn bad_input_is_explained() {
    let project = tree();
    project.shell("mkfifo pipe");
    assert_refused(project.call("grep", json!({ "pattern": "f(" })), "set literal to true");
    assert_refused(project.call("grep", json!({ "pattern": "a\nb" })), "within one line");
    assert_refused(project.call("grep", json!({ "pattern": "a", "glob": "[" })), "Invalid glob [");
    assert_refused(project.call("grep", json!({ "pattern": "a", "path": "pipe" })), "not a regular file");
    assert_refused(project.call("find", json!({ "pattern": "{a" })), "Invalid glob {a");
    assert_refused(project.call("find", json!({ "pattern": "*", "path": "srcs" })), "Did you mean src?");
    assert_refused(project.call("ls", json!({ "path": "a.log" })), "not a directory");
}
