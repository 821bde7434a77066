//! Asks for several lines of text, with the keys of the prompt's editor.

use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::sync::oneshot;

use crate::dialogs::Dialog;
use crate::dialogs::border::{Border, body_width};
use crate::dialogs::press::Press;
use crate::dialogs::reply::Reply;
use crate::editor::Editor;
use crate::keys::Keymap;
use crate::theme::Theme;

const KEYS: [&str; 3] = ["enter save", "ctrl+j new line", "esc cancel"];

pub(crate) struct PageDialog {
    title: String,
    editor: Editor,
    reply: Reply<String>,
}

impl PageDialog {
    pub(crate) fn new(
        title: String,
        text: &str,
        keys: Arc<Keymap>,
        cwd: PathBuf,
        reply: oneshot::Sender<String>,
    ) -> Self {
        let mut editor = Editor::new(keys, cwd, None, Arc::new(|| {}));
        editor.set_text(text);
        Self { title, editor, reply: Reply::new(reply) }
    }
}

impl Dialog for PageDialog {
    fn key(&mut self, key: KeyEvent) {
        match key.into() {
            Press::Cancel => self.reply.close(None),
            Press::Key(KeyCode::Enter) if key.modifiers.is_empty() => self.reply.close(Some(self.editor.text())),
            _ => _ = self.editor.key(key),
        }
    }

    fn paste(&mut self, text: &str) {
        self.editor.insert(text);
    }

    fn is_closed(&self) -> bool {
        self.reply.is_closed()
    }

    fn height(&mut self, width: u16, available: u16) -> u16 {
        let rows = self.editor.height(body_width(width), available).max(1);
        Border { title: &self.title, keys: &KEYS }.height(rows.into(), width, available)
    }

    fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Option<Position> {
        let body = Border { title: &self.title, keys: &KEYS }.render(area, buffer, theme);
        (!body.is_empty()).then(|| self.editor.render(body, buffer, theme))
    }
}
