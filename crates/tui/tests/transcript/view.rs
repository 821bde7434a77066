//! Scrolling, searching and selecting.

use crossterm::event::MouseButton::Left;
use crossterm::event::MouseEventKind::{Down, Drag, Up};
use serde_json::json;

use crate::screen::{Screen, answer, numbered, prompt};

fn history(turns: usize) -> Screen {
    let turn = |turn| [prompt(&format!("ask {turn}")), answer(&format!("answer {turn}"), "stop")];
    let mut screen = Screen::new(30, 4);
    screen.transcript.load(&(1..=turns).flat_map(turn).collect::<Vec<_>>());
    screen.buffer();
    screen
}

#[test]
fn new_output_moves_only_a_view_that_is_at_the_end() {
    let mut screen = history(10_000);
    screen.transcript.scroll(-4);
    let before = ["", " > ask 9999", "", "   answer 9999   ↓ more below"];
    screen.shows(&before);
    screen.stream("news");
    screen.shows(&before);
    screen.transcript.scroll(100);
    screen.stream(" and more");
    screen.shows(&["", "   answer 10000", "", "   news and more"]);
}

#[test]
fn jumps_go_from_prompt_to_prompt() {
    let mut screen = history(9);
    screen.transcript.top();
    screen.transcript.jump_to_prompt(true);
    screen.transcript.jump_to_prompt(true);
    assert!(screen.text().starts_with("\n > ask 3"));
    screen.transcript.jump_to_prompt(false);
    assert!(screen.text().starts_with("\n > ask 2"));
}

#[test]
fn a_resize_keeps_the_words_at_the_top() {
    let mut screen = Screen::new(24, 3);
    screen.transcript.markdown(&(100..200).map(|number| format!("w{number} ")).collect::<String>());
    screen.buffer();
    screen.transcript.top();
    screen.transcript.scroll(10);
    assert!(screen.text().starts_with("   w140 w141 w142 w143\n"));
    screen.area.width = 44;
    assert!(screen.text().starts_with("   w140 w141 w142 w143 w144 w145 w146 w147\n"));
}

#[test]
fn a_search_starts_upward_and_goes_round() {
    let mut screen = history(30);
    assert!(screen.transcript.search("ANSWER 2") && screen.text().contains("answer 29"));
    assert!(screen.transcript.next_match(false) && screen.text().contains("answer 28"));
    assert!(screen.transcript.next_match(true) && screen.transcript.next_match(true));
    assert!(screen.text().contains("answer 2\n"));
    assert!(!screen.transcript.search("absent"));
}

#[test]
fn a_search_sees_through_folds_markup_and_wraps() {
    let mut screen = Screen::new(30, 10);
    screen.call("bash", json!({"command": "make"}), Ok(&format!("needle\n{}", numbered(50))));
    screen.transcript.markdown("words that wrap **right** about here");
    assert!(!screen.text().contains("needle"));
    assert!(screen.transcript.search("right about here") && screen.transcript.search("Needle"));
    assert!(screen.text().contains("needle"));

    let marked = screen.buffer();
    screen.transcript.search("");
    let cleared: String = marked.diff(&screen.buffer()).iter().map(|(.., cell)| cell.symbol()).collect();
    assert_eq!(cleared, "needle");
}

#[test]
fn a_drag_copies_the_text_without_its_layout() {
    let mut screen = Screen::new(24, 12);
    screen.message(prompt("a prompt that is long enough to wrap 漢字"));
    screen.call("bash", json!({"command": "ls"}), Ok("  indented"));
    screen.buffer();
    screen.mouse(Down(Left), 0, 0);
    screen.mouse(Drag(Left), 23, 11);
    let copied = screen.mouse(Up(Left), 23, 11);
    assert_eq!(copied.unwrap(), "a prompt that is long enough to wrap 漢字\n\nls\n  indented");
}

#[test]
fn a_drag_past_the_edge_scrolls() {
    let mut screen = history(5);
    screen.transcript.top();
    screen.mouse(Down(Left), 7, 0);
    screen.mouse(Drag(Left), 5, 4);
    assert_eq!(screen.mouse(Up(Left), 5, 4).unwrap(), "1\n\nanswer 1\n\nask 2");
}

#[test]
fn one_click_copies_nothing_and_two_copy_a_word() {
    let mut screen = Screen::new(40, 2);
    screen.transcript.markdown("See src/main.rs.");
    screen.buffer();
    let clicks = [(); 2].map(|()| screen.mouse(Down(Left), 9, 0).or(screen.mouse(Up(Left), 9, 0)));
    assert_eq!(clicks, [None, Some("src/main.rs".into())]);
}

#[test]
fn a_click_after_halfwidth_kana_takes_the_word_that_is_drawn_there() {
    let mut screen = Screen::new(40, 2);
    screen.transcript.markdown("ｶﾞｶﾞｶﾞｶﾞ ab cd");
    let column = screen.buffer().content.iter().position(|cell| cell.symbol() == "a").unwrap() as u16;
    let clicks = [(); 2].map(|()| screen.mouse(Down(Left), column, 0).or(screen.mouse(Up(Left), column, 0)));
    assert_eq!(clicks, [None, Some("ab".into())]);
}
