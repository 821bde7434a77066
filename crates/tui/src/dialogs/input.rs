//! Asks for one line of text.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::sync::oneshot;

use crate::dialogs::border::Border;
use crate::dialogs::press::Press;
use crate::dialogs::reply::Reply;
use crate::dialogs::{Dialog, Field};
use crate::theme::Theme;

pub(crate) struct InputDialog {
    title: String,
    field: Field,
    reply: Reply<String>,
}

impl InputDialog {
    pub(crate) fn new(title: String, field: Field, reply: oneshot::Sender<String>) -> Self {
        Self { title, field, reply: Reply::new(reply) }
    }

    fn border(&self) -> Border<'_> {
        Border { title: &self.title, keys: &["enter save", "esc cancel"] }
    }
}

impl Dialog for InputDialog {
    fn key(&mut self, key: KeyEvent) {
        match key.into() {
            Press::Cancel => self.reply.close(None),
            Press::Key(KeyCode::Enter) => self.reply.close(Some(self.field.text().trim().into())),
            _ => _ = self.field.key(key),
        }
    }

    fn paste(&mut self, text: &str) {
        self.field.paste(text);
    }

    fn is_closed(&self) -> bool {
        self.reply.is_closed()
    }

    fn height(&mut self, width: u16, available: u16) -> u16 {
        self.border().height(1, width, available)
    }

    fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Option<Position> {
        let body = self.border().render(area, buffer, theme);
        Some(self.field.render(body, buffer, theme))
    }
}
