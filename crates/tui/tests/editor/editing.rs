//! Typing, moving, cutting and wrapping.

use super::*;

#[test]
fn words_wrap_whole_and_reflow() {
    let mut user = User::new();
    assert_eq!(user.types("one two three four").screen(12, 9), ["> one two", "  three", "  four|"]);
    assert_eq!(user.screen(16, 9), ["> one two three", "  four|"]);
}

#[test]
fn a_wide_character_is_never_split() {
    assert_eq!(User::new().types("abcd漢字").screen(8, 9), ["> abcd", "  漢字|"]);
}

#[test]
fn a_grapheme_typed_in_parts_is_deleted_whole() {
    for grapheme in ["👨‍👩‍👧", "o\u{302}\u{303}", "🇻🇳"] {
        assert_eq!(User::new().types("a").types(grapheme).presses("back").text(), "a");
    }
}

#[test]
fn the_column_is_kept_across_a_short_row() {
    let mut user = User::new();
    user.editor.insert("漢字漢字\nx\nabcd");
    assert_eq!(user.presses("up up").screen(20, 9), ["> 漢字|漢字", "  x", "  abcd"]);
}

#[test]
fn a_long_draft_scrolls_with_the_caret() {
    let mut user = User::new();
    user.editor.insert("1\n2\n3\n4\n5");
    assert_eq!(user.screen(9, 3), ["↑ 3", "  4", "  5|"]);
    assert_eq!(user.presses("pageup").screen(9, 3), ["↑ 2|", "  3", "↓ 4"]);
}

#[test]
fn cuts_in_a_row_join_and_older_ones_come_back() {
    let mut user = User::new();
    user.types("old").presses("C-u").types("a b.c").presses("C-w C-w C-w");
    assert_eq!(user.presses("C-y").text(), "a b.c");
    assert_eq!(user.presses("M-y").text(), "a old");
}

#[test]
fn undo_takes_back_a_word_or_a_clearing() {
    let mut user = User::new();
    user.types("one two").editor.clear();
    assert_eq!(user.presses("C--").text(), "one two");
    assert_eq!(user.presses("C--").text(), "one");
}

#[test]
fn a_jump_lands_on_the_character() {
    assert_eq!(User::new().types("a-b-c").presses("C-a C-] - C-] -").screen(20, 1), ["> a-b|-c"]);
}

#[test]
fn a_backslash_turns_enter_into_a_new_line() {
    let mut user = User::new();
    assert_eq!(user.types("a\\").enter(), Handled::Yes);
    assert_eq!(user.types("b").enter(), Handled::Submit);
    assert_eq!(user.text(), "a\nb");
}

#[test]
fn keys_with_nothing_to_do_are_left_to_the_caller() {
    for name in ["enter", "esc", "C-d", "C-c", "C-o"] {
        assert_eq!(User::new().editor.key(key(name)), Handled::No, "{name}");
    }
}

#[test]
fn queued_text_comes_back_without_moving_the_caret() {
    let mut user = User::new();
    user.types("ab").presses("left").editor.prepend("queued");
    assert_eq!(user.screen(20, 9), ["> queued", "", "  a|b"]);
}

#[test]
fn control_characters_are_shown_as_signs_and_sent_as_they_are() {
    let mut user = User::new();
    user.editor.paste("a\x1b[2J\tb");
    assert_eq!(user.screen(20, 1), ["> a␛[2J    b|"]);
    assert_eq!(user.text(), "a\x1b[2J\tb");
}
