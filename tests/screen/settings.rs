//! The settings of the screen.

use crate::*;

const COPIED: &str = "\x1b]52;c;";

#[test]
fn a_theme_that_is_missing_is_reported_once() {
    let rig = rig();
    rig.settings(json!({"theme": "mauve"}));
    let mut screen = launch(&rig, &[]);
    screen.shows("mauve");
    screen.submit("/model test/m");
    screen.shows("Model: test/m");
    assert_eq!(screen.text().matches("mauve").count(), 1);
}

#[test]
fn thinking_is_folded_unless_the_setting_says_not_to_hide_it() {
    for (hides, is_whole) in [(json!(null), false), (json!(true), false), (json!(false), true)] {
        let rig = rig();
        rig.settings(json!({"hideThinkingBlock": hides}));
        rig.server.says([Reply::text("the answer").thinking("first thought\n\nsecond thought")]);
        let mut screen = launch(&rig, &["think"]);
        answers(&mut screen, "the answer");
        assert_eq!(screen.text().contains("second thought"), is_whole, "{hides}");
    }
}

#[test]
fn the_editor_is_padded_and_its_list_is_as_long_as_asked() {
    let rig = rig();
    rig.settings(json!({"editorPaddingX": 9, "autocompleteMaxVisible": 3}));
    let mut screen = launch(&rig, &[]);
    screen.write("/");
    screen.shows("/thinking");
    assert!(screen.text().contains("\n    > /\n") && !screen.text().contains("/scoped-models"), "{}", screen.text());
}

#[test]
fn the_wheel_scrolls_as_far_as_asked_and_a_selection_can_wait_for_its_key() {
    let rig = rig();
    rig.settings(json!({"fullscreenWheelScrollLines": 7, "fullscreenCopyOnSelect": false}));
    let mut screen = with_numbered_rows(&rig);
    screen.write("\x1b[1;5H\x1b[<65;5;5M");
    starts_with(&mut screen, "row 6.");
    screen.write("\x1b[<73;5;5M");
    starts_with(&mut screen, "row 41.");
    screen.write("\x1b[<0;4;3M\x1b[<32;6;3M\x1b[<0;6;3mdraft");
    screen.shows("> draft");
    assert!(!screen.has_written(COPIED));
    screen.write("\x03!");
    screen.shows("> draft!");
    assert!(screen.has_written(&format!("{COPIED}cm93\x07")));
}

#[test]
fn the_terminal_gets_exact_colours_progress_and_only_the_way_back() {
    let rig = rig();
    let terminal = json!({"trueColor": true, "showTerminalProgress": true});
    rig.settings(json!({"theme": "dark", "terminal": terminal, "fullscreenExitOutput": "resume-hint"}));
    let mut screen = with_numbered_rows(&rig);
    assert!(["\x1b[38;2;", "\x1b]9;4;3\x07", "\x1b]9;4;0\x07"].iter().all(|bytes| screen.has_written(bytes)));
    screen.submit("/quit");
    assert!(screen.exit().success());
    assert!(screen.text().contains("To resume") && !screen.text().contains("row 100."));
}

#[test]
fn a_hint_names_the_command_and_not_the_flag() {
    let rig = rig();
    rig.server.says([Reply::error(404, "no such model")]);
    let mut screen = rig.screen(&["go"], 160, 24);
    screen.shows("with /model");
}

#[test]
fn a_name_in_a_hint_is_shown_as_it_is() {
    let rig = rig();
    let (url, models) = (rig.server.base_url(testkit::Wire::Completions), json!([{"id": "built with -cuda"}]));
    rig.provider("own", json!({"api": "openai-completions", "baseUrl": url, "apiKey": "k", "models": models}));
    rig.server.says([Reply::error(404, "no such model")]);
    let mut screen = rig.screen(&["--provider", "own", "go"], 160, 24);
    screen.shows("of own/built with -cuda, or pick another model with /model");
}
