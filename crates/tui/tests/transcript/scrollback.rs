//! The append-only view.

use pirs_tui::theme::Theme;
use serde_json::json;

use crate::screen::{Screen, answer, prompt};

#[test]
fn each_word_of_a_stream_is_appended_once_across_resizes() {
    let text: String = (0..200).map(|number| format!("paragraph {number} has words enough to wrap\n\n")).collect();
    let (mut screen, mut lines) = (Screen::new(80, 24), Vec::new());
    for (index, piece) in text.as_bytes().chunks(7).enumerate() {
        screen.area.width = [80, 20, 33][index / 50 % 3];
        screen.stream(str::from_utf8(piece).unwrap());
        lines.extend(screen.settled());
        assert!(screen.transcript.unsettled(screen.area.width, &Theme::default()).len() < 12);
    }
    screen.message(answer(&text, "stop"));
    lines.extend(screen.settled());
    assert!(lines.join(" ").split_whitespace().eq(text.split_whitespace()), "{lines:#?}");
    assert!(screen.settled().is_empty());
}

#[test]
fn a_run_of_reads_waits_for_its_end() {
    let mut screen = Screen::new(80, 24);
    screen.call("read", json!({"path": "a"}), Ok(""));
    assert!(screen.settled().is_empty());
    screen.call("read", json!({"path": "b"}), Ok(""));
    screen.start("bash", json!({"command": "make"}));
    assert_eq!(screen.settled(), ["read 2 files"]);
}

#[test]
fn only_the_end_of_a_long_history_is_appended() {
    let mut screen = Screen::new(80, 24);
    screen.transcript.load(&(0..1000).map(|number| prompt(&number.to_string())).collect::<Vec<_>>());
    let lines = screen.settled();
    assert_eq!((lines.len(), lines[1].as_str()), (400, "> 800"));
}
