//! Keys that the user has bound.

use crate::*;

const F2: &str = "\x1bOQ";
const F4: &str = "\x1bOS";

fn bind(rig: &Rig, keys: serde_json::Value) {
    rig.put_own("keybindings.json", keys.to_string());
}

#[test]
fn hints_name_the_keys_as_they_are_bound() {
    let rig = rig();
    bind(&rig, json!({"app.tools.expand": "alt+o"}));
    rig.server.says([bash("seq 10"), Reply::text("counted")]);
    launch(&rig, &["count"]).shows("5 earlier lines (alt+o)");
}

#[test]
fn a_key_opens_a_command_and_a_reload_binds_it_anew() {
    let rig = rig();
    rig.server.says([Reply::text("the answer")]);
    let mut screen = launch(&rig, &["ask"]);
    answers(&mut screen, "the answer");
    let commands = [("tree", "── Tree"), ("fork", "── Fork"), ("resume", "── Resume"), ("new", "")];
    for (count, (action, title)) in (1..).zip(commands) {
        bind(&rig, json!({format!("app.session.{action}"): "f2", format!("no-{action}"): "f4"}));
        screen.submit("/reload");
        screen.shows(&format!("no-{action}"));
        screen.until("the reload's end", |screen| screen.text().matches("Reloaded").count() == count);
        screen.shows("? for keys");
        screen.write(F2);
        if !title.is_empty() {
            screen.shows(title);
            screen.write("\x03");
            screen.hides(title);
        }
    }
    screen.hides("the answer");
}

#[test]
fn lists_and_the_history_take_the_users_keys() {
    let rig = rig();
    bind(&rig, json!({"tui.select.down": "f2", "tui.select.cancel": "f4", "tui.editor.historyPrevious": "ctrl+p"}));
    let mut screen = launch(&rig, &[]);
    screen.submit("/settings");
    screen.shows("Settings 1/");
    screen.write(F2);
    screen.shows("Settings 2/");
    screen.write(F4);
    screen.hides("Settings 2/");
    screen.write("\x10");
    screen.shows("> /settings");
}

#[test]
fn the_transcript_scrolls_by_rows_half_pages_and_matches() {
    let rig = rig();
    bind(&rig, json!({"tui.altScreen.lineDown": "f2", "tui.altScreen.halfPageDown": "f4"}));
    let mut screen = with_numbered_rows(&rig);
    screen.write(&format!("\x1b[1;5H{}", F2.repeat(3)));
    starts_with(&mut screen, "row 2.");
    screen.write(F4);
    starts_with(&mut screen, "row 12.");
    screen.write("\x1b[1;5F\x1bs5.\x07\x07\x07\x07");
    screen.shows("row 55.");
    screen.write(&"\x1b[13;2u".repeat(4));
    screen.shows("row 95.");
}

#[test]
fn the_key_that_begins_a_terminals_answer_can_be_bound_and_swallows_nothing() {
    let rig = rig();
    bind(&rig, json!({"tui.editor.cursorLineStart": "alt+]"}));
    let mut screen = launch(&rig, &[]);
    screen.write("bc\x1b]");
    screen.until("the caret at the start", |screen| {
        screen.text().contains("> bc") && screen.terminal.screen().cursor_position().1 == 3
    });
    screen.write("\x1b[C-");
    screen.shows("> b-c");
    screen.write("\x1b]");
    screen.until("the caret at the start", |screen| screen.terminal.screen().cursor_position().1 == 3);
    // Longer than the rest of an answer could take.
    std::thread::sleep(std::time::Duration::from_millis(150));
    screen.write("12");
    screen.shows("> 12b-c");
}

#[test]
fn ctrl_c_on_a_russian_layout_clears_the_draft_and_closes_a_dialog() {
    let (rig, ctrl_es) = (rig(), "\x1b[1089;5u");
    let mut screen = launch(&rig, &[]);
    for (typed, shown) in [("сон", "> сон"), ("/trust\r", "Trust this project?")] {
        screen.write(typed);
        screen.shows(shown);
        screen.write(ctrl_es);
        screen.hides(shown);
    }
}
