//! What is typed reaches the model whole, when it should, or comes back.

use crate::*;

#[test]
fn a_paste_waits_for_enter_with_or_without_brackets() {
    for keys in ["\x1b[200~a\rb\rc\x1b[201~", "a\rb\rc"] {
        let rig = rig();
        rig.server.says([Reply::text("got it")]);
        let mut screen = launch(&rig, &[]);
        screen.write(keys);
        screen.watch(Duration::from_millis(300));
        assert!(rig.server.requests().is_empty());
        screen.submit("");
        screen.shows("got it");
        assert_eq!(last_prompt(&rig), "a\nb\nc");
    }
}

#[test]
fn a_large_paste_stays_a_chip_and_a_deleted_one_is_not_sent() {
    let rig = rig();
    rig.server.says([Reply::text("got it")]);
    let mut screen = launch(&rig, &[]);
    let [first, second] = ["first", "second"].map(|word| format!("{word} 漢\n").repeat(300) + "end");
    screen.write(&format!("\x1b[200~{first}\x1b[201~\x1b[200~{second}\x1b[201~\x01\x1b[3~"));
    screen.submit("");
    screen.shows("got it");
    assert_eq!(last_prompt(&rig), second);
    assert!(!screen.text().contains("second 漢"), "{}", screen.text());
}

#[test]
fn keys_typed_before_the_first_frame_are_kept() {
    let rig = rig();
    let mut screen = rig.screen(&[], 80, 24);
    screen.write("early");
    screen.shows("ctx ");
    screen.shows("early");
}

#[test]
fn input_method_text_shows_at_once_with_the_cursor_at_the_caret() {
    let rig = rig();
    let mut screen = launch(&rig, &[]);
    let (row, start) = screen.terminal.screen().cursor_position();
    screen.write("l");
    screen.write("ỗi日本語👨‍👩‍👧\x7f");
    screen.until("the caret", |screen| {
        screen.text().contains("lỗi日本語\n") && screen.terminal.screen().cursor_position() == (row, start + 9)
    });
    assert!(!screen.terminal.screen().hide_cursor());
}

#[test]
fn pending_messages_say_when_they_land_and_land_then() {
    let rig = rig();
    rig.server.says([held(), Reply::text("one"), Reply::text("all done")]);
    let mut screen = launch(&rig, &["start"]);
    screen.shows("began");
    screen.write("later\x1b\r");
    screen.shows("when finished: later");
    screen.submit("sooner");
    screen.shows("after this tool: sooner");
    rig.put("go", "");
    screen.shows("all done");
    let prompts: Vec<_> = rig.server.requests().iter().map(|request| request.user_texts().join(" ")).collect();
    assert_eq!(prompts, ["start", "start sooner", "start sooner later"]);
}

#[test]
fn escape_stops_the_turn_and_gives_queued_text_back() {
    let rig = rig();
    rig.server.says([held(), Reply::text("second answer")]);
    let mut screen = launch(&rig, &["start"]);
    screen.shows("began");
    screen.submit("queued");
    screen.write("draft");
    screen.shows("draft");
    screen.write(ESC);
    answers(&mut screen, "Stopped");
    assert_eq!(rig.server.requests().len(), 1);
    screen.write("\x05");
    screen.submit("");
    screen.shows("second answer");
    assert_eq!(last_prompt(&rig), "queued\n\ndraft");
}

#[test]
fn the_model_sees_a_shell_command_unless_it_is_private() {
    let rig = rig();
    rig.server.says([Reply::text("seen")]);
    let mut screen = launch(&rig, &[]);
    screen.submit("!echo sha''red; touch ~/outside");
    answers(&mut screen, "shared");
    assert!(screen.text().contains("! echo sha"), "{}", screen.text());
    screen.submit("!!echo priv''ate");
    answers(&mut screen, "private");
    assert!(rig.server.requests().is_empty() && rig.has(rig.home.join("outside")));
    screen.submit("look");
    screen.shows("seen");
    let sent = rig.server.last().user_texts().concat();
    assert!(sent.contains("shared") && !sent.contains("priv"), "{sent}");
}

#[test]
fn history_outlasts_a_restart() {
    let rig = rig();
    rig.server.says([Reply::text("ok then")]);
    let mut screen = launch(&rig, &[]);
    screen.submit("remember me");
    answers(&mut screen, "ok then");
    screen.write("\x04");
    assert!(screen.exit().success());
    let mut screen = launch(&rig, &[]);
    screen.write("\x1b[A");
    screen.shows("remember me");
}

#[test]
fn an_external_editor_gets_the_draft_and_the_keyboard() {
    let mut rig = rig();
    let script = rig.put("edit.sh", "echo editing; read line; echo \" $line\" >> \"$1\"");
    rig.env("EDITOR", format!("sh {}", script.display()));
    let mut screen = launch(&rig, &[]);
    screen.write("before\x07");
    screen.shows("editing");
    screen.submit("after");
    screen.shows("before after");
    screen.write("wards");
    screen.shows("before afterwards");
}
