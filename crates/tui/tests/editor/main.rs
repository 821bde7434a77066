//! The editor and the key map, driven by keys and read from the screen.

mod arguments;
mod chips;
mod completion;
mod editing;
mod history;
mod keymap;
mod monkey;

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pirs_tui::editor::{Editor, Handled};
use pirs_tui::theme::Theme;
use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::Rect;

struct User {
    editor: Editor,
    wakes: mpsc::Receiver<()>,
}

impl User {
    fn new() -> Self {
        Self::open(Path::new(env!("CARGO_MANIFEST_DIR")), None)
    }

    fn open(cwd: &Path, history: Option<&Path>) -> Self {
        let (wake, wakes) = mpsc::channel();
        let wake = Arc::new(move || _ = wake.send(()));
        let mut editor = Editor::new(Arc::default(), cwd.into(), history.map(Into::into), wake);
        let commands = [("model", "Choose"), ("resume-all", "Every one"), ("resume", "Go on")];
        editor.set_commands(commands.map(|(name, detail)| (name.into(), detail.into())).into());
        Self { editor, wakes }
    }

    fn types(&mut self, text: &str) -> &mut Self {
        text.chars().for_each(|c| _ = self.editor.key(KeyCode::Char(c).into()));
        self
    }

    /// Keys are parted by spaces: `C-` is ctrl, and `M-` is alt.
    fn presses(&mut self, keys: &str) -> &mut Self {
        keys.split(' ').for_each(|name| _ = self.editor.key(key(name)));
        self
    }

    fn enter(&mut self) -> Handled {
        self.editor.key(KeyCode::Enter.into())
    }

    fn text(&self) -> String {
        self.editor.text()
    }

    /// The rows as drawn, with `|` at the cursor.
    fn screen(&mut self, width: u16, available: u16) -> Vec<String> {
        let area = Rect::new(3, 2, width, self.editor.height(width, available));
        let mut buffer = Buffer::empty(area);
        let cursor = self.editor.render(area, &mut buffer, &Theme::default());
        assert!(area.is_empty() || area.contains(cursor));
        let read = |row: Rect| {
            let (mut line, mut x) = (String::new(), row.x);
            while x < row.right() {
                let symbol = buffer[(x, row.y)].symbol();
                assert!(!symbol.contains(char::is_control));
                line.extend([if cursor == (x, row.y).into() { "|" } else { "" }, symbol]);
                x += symbol.cell_width().max(1);
            }
            line.trim_end().to_owned()
        };
        area.rows().map(read).collect()
    }

    /// Redraws at each wake, as the screen does, until these rows show.
    fn sees(&mut self, rows: &[&str]) -> &mut Self {
        while self.screen(60, 20) != rows {
            if self.wakes.recv_timeout(Duration::from_secs(10)).is_err() {
                assert_eq!(self.screen(60, 20), rows);
            }
        }
        self
    }
}

fn key(name: &str) -> KeyEvent {
    let (held, name) = match name.split_at_checked(2) {
        Some(("C-", name)) => (KeyModifiers::CONTROL, name),
        Some(("M-", name)) => (KeyModifiers::ALT, name),
        _ => (KeyModifiers::NONE, name),
    };
    let code = match name {
        "up" => KeyCode::Up,
        "down" => KeyCode::Down,
        "left" => KeyCode::Left,
        "right" => KeyCode::Right,
        "pageup" => KeyCode::PageUp,
        "back" => KeyCode::Backspace,
        "tab" => KeyCode::Tab,
        "esc" => KeyCode::Esc,
        "enter" => KeyCode::Enter,
        _ => KeyCode::Char(name.parse().unwrap()),
    };
    KeyEvent::new(code, held)
}
