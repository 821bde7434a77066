//! Random keys at random sizes.

use super::*;

const KEYS: &str =
    "up down left right pageup back back tab esc enter C-a C-e C-d C-j C-k C-u C-w C-y C-r C-] C-- M-b M-f M-d M-y";
const TEXTS: &[&str] = &["a", "word ", " ", "/", "@", "\"", "漢", "👩", "\u{200d}", "\u{301}", "🇻", "\t", "\x1b", "\0"];

#[test]
fn rows_match_a_fresh_layout_and_undo_returns_to_nothing() {
    let keys: Vec<_> = KEYS.split(' ').collect();
    for seed in 0..60 {
        let (mut random, mut user) = (fastrand::Rng::with_seed(seed), User::new());
        let width = random.u16(0..24);
        for _ in 0..200 {
            let text = random.choice(TEXTS).unwrap();
            match random.u8(..40) {
                0 => user.editor.paste(&text.repeat(1001)),
                1 => user.editor.prepend(text),
                2..6 => user.editor.paste(text),
                6..24 => _ = user.types(text),
                _ => _ = user.presses(random.choice(&keys).unwrap()),
            }
            user.screen(width, random.u16(0..6));
        }
        // Ends any completion that is still on its way.
        user.editor.insert("");
        let kept = user.screen(width, 999);
        user.screen(width + 9, 999);
        assert_eq!(user.screen(width, 999), kept, "seed {seed}");
        assert_eq!(user.presses(&["C--"; 400].join(" ")).text(), "", "seed {seed}");
    }
}
