//! Keys as dialogs tell them apart. A letter held with a modifier is never taken for the letter.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Press {
    Char(char),
    Control(char),
    /// Esc or Ctrl+C.
    Cancel,
    Key(KeyCode),
}

impl From<KeyEvent> for Press {
    fn from(key: KeyEvent) -> Self {
        match (key.code, key.modifiers - KeyModifiers::SHIFT) {
            (KeyCode::Esc, _) | (KeyCode::Char('c'), KeyModifiers::CONTROL) => Self::Cancel,
            (KeyCode::Char(c), KeyModifiers::CONTROL) => Self::Control(c),
            (KeyCode::Char(c), KeyModifiers::NONE) => Self::Char(c),
            (code, _) => Self::Key(code),
        }
    }
}
