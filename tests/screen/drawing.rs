//! What is drawn, at any size and whatever the content holds.

use crate::*;

fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("line-{number}.\n\n")).collect()
}

#[test]
fn the_main_screen() {
    let rig = rig();
    rig.put("cache.py", "def get(data, key):\n    return data[key]\n");
    rig.server.says([
        Reply::call("read", json!({"path": "cache.py"})),
        Reply::call("edit", json!({"path": "cache.py", "edits": [{"oldText": "[key]", "newText": ".get(key)"}]})),
        Reply::text("A **missing** key gives `None`.\n\n| Case | Result |\n|---|---|\n| hit | value |")
            .usage(1000, 3000, 50),
    ]);
    let mut screen = rig.screen(&["Fix the lookup"], 50, 24);
    answers(&mut screen, "1 file changed");
    let expected = include_str!("../../fixtures/screens/main.txt");
    screen.until("the snapshot", |screen| screen.text().trim() == expected.trim());
}

#[test]
fn regular_mode_puts_each_line_into_scrollback_once() {
    let rig = rig();
    rig.server.says([Reply::text(&numbered(200)).chunk(7).delay(Duration::from_millis(2))]);
    let mut screen = launch(&rig, &["--tui-mode", "regular", "count"]);
    answers(&mut screen, "line-200.");
    let history = screen.history();
    let lines: Vec<_> = history.lines().map(str::trim).filter(|line| line.starts_with("line-")).collect();
    assert_eq!(lines, numbered(200).split_whitespace().collect::<Vec<_>>());
    assert_eq!(history.matches("ctx ").count(), 1);
    assert!(screen.has_written("\x1b[?2026h") && !screen.has_written("\x1b[2J") && !screen.has_written("\x1b[3J"));
}

#[test]
fn new_output_does_not_move_a_view_that_is_scrolled_up() {
    let rig = rig();
    rig.server.says([
        Reply::text(&numbered(60)).and_call("bash", json!({"command": "until [ -e go ]; do sleep 0.02; done"})),
        Reply::text("the end"),
    ]);
    let mut screen = launch(&rig, &["count"]);
    screen.shows("Running bash");
    screen.write("\x1b[5~\x1b[5~");
    screen.hides("line-55.");
    screen.watch(Duration::from_millis(100));
    let top = |screen: &Screen| screen.text().lines().take(10).collect::<String>();
    let before = top(&screen);
    rig.put("go", "");
    screen.hides("escape stops");
    assert_eq!(top(&screen), before);
    screen.write("\x1bsline-3.");
    screen.shows("line-4.");
    screen.write(ESC);
    screen.hides("Find >");
    screen.write("\x1b[1;5F");
    screen.shows("the end");
}

#[test]
fn any_size_keeps_one_editor_one_footer_and_the_draft() {
    for mode in ["fullscreen", "regular"] {
        let rig = rig();
        rig.server.says([Reply::text(&"wide 漢字 words ".repeat(300)).chunk(9).delay(Duration::from_millis(1)).hang()]);
        let mut screen = launch(&rig, &["--tui-mode", mode, "go"]);
        screen.write("my-draft");
        screen.shows("my-draft");
        for (columns, rows) in [(30, 8), (2, 2), (3, 40), (200, 2), (40, 12), (120, 40)] {
            screen.resize(columns, rows);
            screen.watch(Duration::from_millis(80));
        }
        screen.until("one of each", |screen| {
            let text = screen.text();
            let last_rows: String = text.trim_end().lines().rev().take(12).collect();
            [last_rows.matches("my-draft").count(), last_rows.matches("ctx ").count()] == [1, 1]
        });
    }
}

#[test]
fn control_sequences_in_content_stay_text() {
    const PLANTED: &str = "a\x1b[2J\x1b]0;planted\x07\u{9b}2Jb";
    for mode in ["fullscreen", "regular"] {
        let rig = rig();
        rig.server.says([
            Reply::call("write", json!({"path": PLANTED, "content": PLANTED})).thinking(PLANTED),
            bash("cat a*; ls"),
            Reply::call("bash", json!({"command": PLANTED, "access": "full", "reason": PLANTED})),
            Reply::text(&format!("{PLANTED} &#27;[2J Ω")),
        ]);
        let mut screen = launch(&rig, &["--tui-mode", mode, "--name", PLANTED, PLANTED]);
        screen.shows("Needs you");
        screen.watch(READING);
        screen.write(ESC);
        answers(&mut screen, "Ω");
        screen.write("\x04");
        screen.exit();
        for sequence in ["\x1b[2J", "\x1b]0;planted", "\u{9b}"] {
            assert!(!screen.has_written(sequence), "{sequence:?}");
        }
    }
}

#[test]
fn a_retry_counts_down_and_leaves_no_trace() {
    let rig = rig();
    rig.server.says([Reply::error(429, "slow down").header("retry-after", "2"), Reply::text("at last")]);
    let mut screen = launch(&rig, &["go"]);
    screen.shows("slow down");
    screen.shows("Retry in 1s");
    answers(&mut screen, "at last");
    assert!(!screen.text().contains("slow down"), "{}", screen.text());
}

#[test]
fn a_failure_is_one_sentence_and_a_next_step() {
    let rig = rig();
    rig.server.says([Reply::error(401, "bad key")]);
    let mut screen = launch(&rig, &["go"]);
    answers(&mut screen, "/login");
    assert_eq!(screen.text().matches("bad key").count(), 1, "{}", screen.text());
}

#[test]
fn the_theme_follows_the_terminals_answer_which_is_not_typed() {
    let colours = |answer: &str, no_color: &str| {
        let mut rig = rig();
        rig.env("NO_COLOR", no_color);
        let mut screen = launch(&rig, &[]);
        screen.write(&format!("\x1b]11;rgb:{answer}typed"));
        screen.shows("typed");
        assert!(!screen.text().contains("rgb"), "{}", screen.text());
        screen.terminal.screen().cell(23, 1).expect("the footer").fgcolor()
    };
    assert_ne!(colours("0000/0000/0000\x07", ""), colours("ff/ff/ff\x1b\\", ""));
    assert_eq!(colours("0000/0000/0000\x07", "1"), vt100::Color::Default);
}

#[test]
fn an_idle_screen_writes_nothing() {
    let rig = rig();
    rig.server.says([Reply::text("over")]);
    let mut screen = launch(&rig, &["go"]);
    answers(&mut screen, "over");
    screen.watch(Duration::from_millis(300));
    let written = screen.output.len();
    screen.watch(Duration::from_millis(1200));
    assert_eq!(screen.output.len(), written);
}

#[test]
fn thinking_folds_and_text_is_copied_without_its_padding() {
    let rig = rig();
    rig.server.says([Reply::text("**Pondered**").thinking(&format!("{} afterthought", "At length. ".repeat(30)))]);
    let mut screen = launch(&rig, &["go"]);
    answers(&mut screen, "Pondered");
    let was_shown = screen.text().contains("afterthought");
    screen.write("\x14");
    screen.until("the fold", |screen| screen.text().contains("afterthought") != was_shown);
    // OSC 52 takes base64: first of `**Pondered**`, then of `Pondered`.
    screen.write("\x18");
    screen.until("the source", |screen| screen.has_written("\x1b]52;c;KipQb25kZXJlZCoq\x07"));
    let row = screen.text().lines().position(|line| line.contains("Pondered")).unwrap() + 1;
    screen.write(&format!("\x1b[<0;1;{row}M\x1b[<32;70;{row}M\x1b[<0;70;{row}m"));
    screen.until("the selection", |screen| screen.has_written("\x1b]52;c;UG9uZGVyZWQ=\x07"));
}

#[test]
fn a_huge_call_in_tiny_pieces_is_taken_in() {
    let (rig, content) = (rig(), "a line of a big file\n".repeat(100_000));
    rig.server.says([Reply::call("write", json!({"path": "big", "content": content})).chunk(20), Reply::text("saved")]);
    let mut screen = launch(&rig, &["go"]);
    answers(&mut screen, "saved");
    assert_eq!(rig.bytes("big"), content.as_bytes());
}

#[test]
fn a_background_with_an_alpha_channel_is_not_typed() {
    let rig = rig();
    let mut screen = launch(&rig, &[]);
    screen.write("\x1b]11;rgba:ffff/ffff/ffff/cccc\x1b\\typed");
    screen.shows("> typed");
}
