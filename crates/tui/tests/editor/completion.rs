//! Commands, mentions and paths.

use std::fs;

use super::*;

fn project() -> (tempfile::TempDir, User) {
    let root = tempfile::tempdir().unwrap();
    for file in ["src/main.rs", "src/mail.rs", "build/main.o", "my notes.md"] {
        let path = root.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }
    fs::write(root.path().join(".gitignore"), "build/").unwrap();
    let user = User::open(root.path(), None);
    (root, user)
}

#[test]
fn enter_runs_a_command_only_from_its_name_or_its_start() {
    for (typed, sent) in [("/resume", "/resume"), ("/mo", "/model"), ("/modle", "/modle"), ("/mdl", "/mdl")] {
        let mut user = User::new();
        assert_eq!(user.types(typed).enter(), Handled::Submit);
        assert_eq!(user.text(), sent);
    }
}

#[test]
fn tab_takes_the_chosen_command() {
    let mut user = User::new();
    user.types("/res").presses("down").sees(&["> /res|", "  /resume-all  Every one", "→ /resume      Go on"]);
    user.presses("tab").sees(&["> /resume |"]);
}

#[test]
fn a_closed_menu_stays_closed_for_that_word() {
    let mut user = User::new();
    assert!(!user.types("/r").presses("esc").types("e").editor.has_popup());
    assert!(user.presses("C-u").types("/r").editor.has_popup());
}

#[test]
fn a_mention_skips_ignored_files_and_finds_new_ones() {
    let (root, mut user) = project();
    user.types("@main").sees(&["> @main|", "→ src/main.rs"]);
    assert_eq!(user.enter(), Handled::Yes);
    fs::write(root.path().join("fresh"), "").unwrap();
    user.types("@frsh").sees(&["> @src/main.rs @frsh|", "→ fresh"]);
}

#[test]
fn tab_ahead_of_the_matches_takes_the_best_and_quotes_spaces() {
    let (_root, mut user) = project();
    user.types("@notes").presses("tab").sees(&["> @\"my notes.md\" |"]);
}

#[test]
fn tab_completes_a_path_as_a_shell_does() {
    let (_root, mut user) = project();
    user.types("!cat src/m").presses("tab").sees(&["> !cat src/mai|", "→ src/mail.rs", "  src/main.rs"]);
    user.types("n").presses("tab").sees(&["> !cat src/main.rs |"]);
}

#[test]
fn enter_sends_a_mention_that_is_typed_in_full() {
    let (_root, mut user) = project();
    assert_eq!(user.types("@src/main.rs").sees(&["> @src/main.rs|", "→ src/main.rs"]).enter(), Handled::Submit);
}
