//! Recalling and searching earlier prompts.

use std::os::unix::fs::PermissionsExt;
use std::{fs, thread};

use super::*;

fn send(file: &Path, prompts: impl IntoIterator<Item = impl AsRef<str>>) {
    let mut user = reopen(file);
    for prompt in prompts {
        user.editor.paste(prompt.as_ref());
        user.editor.take();
    }
}

fn reopen(file: &Path) -> User {
    User::open(file.parent().unwrap(), Some(file))
}

#[test]
fn prompts_outlive_the_process_and_the_draft_outlives_a_look_at_them() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("new/history.jsonl");
    send(&file, ["again", &"line\n".repeat(30), "two\nlines", "again"]);
    let mut user = reopen(&file);
    user.types("draft").presses("up up up up").sees(&["> [paste 30 lines]|"]);
    assert_eq!(user.presses("down down down").text(), "draft");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_search_matches_words_in_any_order() {
    let mut user = User::new();
    for prompt in ["Fix the cache", "other", "cache: fix it"] {
        user.types(prompt).editor.take();
    }
    user.types("draft").presses("C-r").types("cache fix").presses("C-r");
    user.sees(&["> draft", "  history: cache fix|", "  cache: fix it", "→ Fix the cache"]);
    assert_eq!((user.enter(), user.text().as_str()), (Handled::Yes, "Fix the cache"));
    user.presses("C-r o esc").sees(&["> Fix the cache|"]);
}

#[test]
fn writers_at_once_lose_nothing_even_after_a_damaged_line() {
    let folder = tempfile::tempdir().unwrap();
    let file = &folder.path().join("history.jsonl");
    fs::write(file, "{\"text\":\"\\u0000\"}\n{\"text\":\"cut sh").unwrap();
    thread::scope(|scope| {
        for writer in 0..4 {
            scope.spawn(move || send(file, (0..25).map(|n| format!("{writer} {n}"))));
        }
    });
    let mut user = reopen(file);
    let recalled: std::collections::HashSet<_> = (0..110).map(|_| user.presses("up").text()).collect();
    assert_eq!(recalled.len(), 100);
}

#[test]
fn the_file_is_bounded_and_keeps_the_newest() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("history.jsonl");
    let prompt = |n: usize| format!("{n:02}").repeat(50_000);
    send(&file, (0..12).map(prompt));
    assert!(file.metadata().unwrap().len() <= 1 << 20);
    assert!(reopen(&file).presses("up up up").text() == prompt(9));
}
