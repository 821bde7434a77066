//! `read`.

use serde_json::json;

use crate::project::{Project, assert_refused, numbered, utf16};

#[test]
fn text_comes_back_plain_whatever_its_form() {
    let text = "\tcafé\r\nb";
    let marked = format!("\u{feff}{text}").into_bytes();
    for bytes in [text.into(), marked, utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes)] {
        assert_eq!(Project::with("f", bytes).read("f").unwrap(), "\tcafé\nb");
    }
    assert_eq!(Project::with("f", b"caf\xe9\n").read("f").unwrap(), "caf\u{fffd}\n");
}

#[test]
fn a_page_says_how_to_continue() {
    let project = Project::with("f", numbered(2500));
    let page = |offset, limit| project.call("read", json!({ "path": "f", "offset": offset, "limit": limit }));
    assert_eq!(page(2, 2).unwrap(), "line 2\nline 3\n\n[Lines 2-3 of 2500. Continue with offset=4.]");
    assert_eq!(page(0, 9999).unwrap(), numbered(2000) + "\n[Lines 1-2000 of 2500. Continue with offset=2001.]");
    assert_eq!(page(2500, 1).unwrap(), "line 2500\n");
    assert_refused(page(2501, 1), "f ends at line 2500");
}

#[test]
fn a_page_holds_whole_lines_up_to_50_kb() {
    let line = "x".repeat(1023) + "\n";
    let page = Project::with("f", line.repeat(60)).read("f").unwrap();
    assert_eq!(page, line.repeat(50) + "\n[Lines 1-50 of 60. Continue with offset=51.]");
}

#[test]
fn a_long_line_is_cut_between_characters() {
    for padding in 0..4 {
        let project = Project::with("f", "x".repeat(padding) + &"🎉한".repeat(20_000) + "\nnext\n");
        let page = project.read("f").unwrap();
        assert!(page.len() < 51 * 1024 && page.contains("Line 1 is cut") && !page.contains('\u{fffd}'));
        assert_eq!(project.call("read", json!({ "path": "f", "offset": 2 })).unwrap(), "next\n");
    }
}

#[test]
fn only_the_start_of_a_file_too_large_to_scan_is_read() {
    let project = Project::with("f", "first line\n".repeat(2000));
    project.extend("f", 1 << 40);
    let page = project.call("read", json!({ "path": "f", "limit": 5 })).unwrap();
    assert_eq!(page, "first line\n".repeat(5) + "\n[Lines 1-5. Continue with offset=6.]");
    let page = project.call("read", json!({ "path": "f", "offset": 2000 })).unwrap();
    assert!(page.starts_with("first line\n\n[Line 2001 holds binary data"), "{page}");
}

#[test]
fn what_is_not_text_is_named() {
    let project = Project::with("folder/binary", b"\x7fELF\n\0\0");
    project.shell("mkfifo pipe; touch empty");
    assert_refused(project.read("folder/binary"), "is binary (7 bytes)");
    assert_refused(project.read("folder"), "is a directory");
    assert_refused(project.read("pipe"), "not a regular file");
    assert_eq!(project.read("empty").unwrap(), "[The file is empty.]");
}

#[test]
fn a_missing_path_names_near_matches() {
    let project = Project::with("src/main.rs", "");
    assert_refused(project.read("src/mian.rs"), "src/mian.rs does not exist. Did you mean src/main.rs?");
    assert_refused(project.read("lib/main.rs"), "Did you mean src/main.rs?");
    assert_refused(project.read("zebra"), "Files in the working directory: src/main.rs");
}
