//! Random events, input and sizes.

use agent::tool::Output;
use crossterm::event::MouseButton::Left;
use crossterm::event::MouseEventKind::{Down, Drag, Up};
use pirs_tui::theme::Tone;
use ratatui::layout::Rect;
use serde_json::json;

use crate::screen::{Screen, answer, prompt};

const PIECES: [&str; 12] =
    ["word ", "漢字", "👩‍👩‍👧", "İ", "\n", "\n\n", "\t", "\r", "\x1b[2J\x07", "\u{9b}", "- ", "|a|b|\n|-|-|\n"];

#[test]
fn nothing_panics_and_no_control_character_is_drawn() {
    for seed in 0..20 {
        let (mut random, mut screen) = (fastrand::Rng::with_seed(seed), Screen::new(40, 10));
        for _ in 0..300 {
            let text: String = (0..random.usize(..12)).map(|_| random.choice(PIECES).unwrap()).collect();
            let tool = random.choice(["bash", "read", "write", "odd\x1b"]).unwrap();
            match random.u8(..20) {
                0 => screen.message(prompt(&text)),
                1 | 2 => screen.stream(&text),
                3 => screen.message(answer(&text, random.choice(["stop", "error", "aborted"]).unwrap())),
                4 => screen.start(tool, json!({"path": text, "content": text})),
                5 | 6 => screen.end(tool, Output::text(text), random.bool()),
                7 => screen.transcript.note(Tone::Dim, &text),
                8 => screen.area = Rect::new(random.u16(..3), random.u16(..3), random.u16(..50), random.u16(..12)),
                9 => screen.transcript.scroll(random.i32(-30..30)),
                10 => screen.transcript.page(random.bool()),
                11 => screen.transcript.jump_to_prompt(random.bool()),
                12 => _ = screen.transcript.toggle_expanded(),
                13 => _ = screen.transcript.search(random.choice(PIECES).unwrap()),
                14 => _ = screen.transcript.next_match(random.bool()),
                15 => assert!(!screen.settled().concat().contains(char::is_control), "seed {seed}"),
                _ => {
                    let kind = random.choice([Down(Left), Drag(Left), Up(Left)]).unwrap();
                    screen.mouse(kind, random.u16(..55), random.u16(..15));
                }
            }
            if random.bool() {
                assert!(screen.buffer().content.iter().all(|cell| !cell.symbol().contains(char::is_control)));
            }
        }
    }
}
