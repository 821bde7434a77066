//! `write`, and its memory of what the model has seen.

use std::sync::Arc;

use serde_json::json;

use crate::project::{Project, assert_refused, edits, utf16};

const STALE: &str = "Read it again";

#[test]
fn folders_are_made_and_only_regular_files_are_written() {
    let project = Project::new();
    assert_eq!(project.write("a/b/note.md", "café\r\n").unwrap(), "Created a/b/note.md (7 bytes).");
    assert_eq!(project.bytes("a/b/note.md"), "café\r\n".as_bytes());
    project.shell("mkfifo pipe");
    assert_refused(project.write("pipe", "x"), "not a regular file");
    assert_refused(project.write("a", "x"), "is a directory");
    assert_refused(project.write("new/", "x"), "names a directory");
    assert_refused(project.write("a/b/note.md/x", "x"), "Cannot write");
}

#[test]
fn a_replaced_file_keeps_the_form_that_the_model_cannot_see() {
    let cases: [(Vec<u8>, &str, Vec<u8>); 5] = [
        ("a\r\n".into(), "x\ny\r\n", "x\r\ny\r\n".into()),
        ("a\r\nb\n".into(), "x\n", "x\n".into()),
        ("\u{feff}a".into(), "x\n", "\u{feff}x\n".into()),
        ("\u{feff}a".into(), "\u{feff}x", "\u{feff}x".into()),
        (utf16("a\r\n", u16::to_be_bytes), "é\n", utf16("é\r\n", u16::to_be_bytes)),
    ];
    for (before, content, after) in cases {
        let project = Project::with("f", before);
        project.write("f", content).unwrap();
        assert_eq!(project.bytes("f"), after);
    }
}

#[test]
fn a_lossy_reading_is_not_written_back() {
    let project = Project::with("f", b"caf\xe9\n");
    assert_refused(project.write("f", &project.read("f").unwrap()), "Use edit");
}

#[test]
fn an_outside_change_must_be_read_first_also_after_a_resume() {
    let calls = [
        ("read", json!({ "path": "f" })),
        ("write", json!({ "path": "f", "content": "b" })),
        ("edit", edits("f", &[("a", "b")])),
    ];
    for ((name, arguments), resume) in calls.iter().flat_map(|call| [(call, false), (call, true)]) {
        let mut project = Project::with("f", "a");
        let output = project.output(name, arguments.clone());
        if resume {
            project.seen = Arc::default();
            project.seen.recall(&ai::ToolResult {
                tool_call_id: "1".into(),
                tool_name: name.to_string(),
                content: output.content,
                details: output.details,
                is_error: false,
                timestamp: 0,
            });
        }
        project.put("f", "c");
        assert_refused(project.write("f", "mine"), STALE);
        assert_eq!(project.read("f").unwrap(), "c");
        project.write("f", "mine").unwrap();
    }
}

#[test]
fn own_changes_a_touch_and_a_deletion_are_no_obstacle() {
    let project = Project::with("f", "never seen");
    project.write("f", "a").unwrap();
    project.edit("f", &[("a", "b")]).unwrap();
    project.shell("touch -t 200001010000 f");
    project.write("f", "c").unwrap();
    project.shell("rm f");
    project.write("f", "d").unwrap();
    assert_eq!(project.bytes("f"), b"d");
}

#[test]
fn an_edit_does_not_hide_an_outside_change() {
    let project = Project::with("f", "a\n");
    project.read("f").unwrap();
    project.put("f", "a\ntheirs\n");
    assert_eq!(project.output("edit", edits("f", &[("a", "b")])).details.unwrap().get("seen"), None);
    assert_refused(project.write("f", "b\n"), STALE);
}

#[test]
fn an_attachment_counts_as_seen() {
    let project = Project::with("f", "changed");
    project.shell("ln -s f link");
    project.seen.note(&project.path("link"), b"attached");
    assert_refused(project.write("f", "x"), STALE);
}

#[test]
fn a_huge_or_binary_file_is_tracked_too() {
    let project = Project::with("f", "a");
    project.extend("f", 1 << 30);
    assert_refused(project.read("f"), "is binary");
    project.extend("f", 2 << 30);
    assert_refused(project.write("f", "x"), STALE);
    assert_refused(project.read("f"), "is binary");
    project.write("f", "x").unwrap();
}
