//! A question that one key answers.

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::sync::oneshot;

use crate::dialogs::Dialog;
use crate::dialogs::border::{Border, body_width};
use crate::dialogs::press::Press;
use crate::dialogs::reply::Reply;
use crate::dialogs::scroll::Scroll;
use crate::render;
use crate::theme::{Theme, Tone};

pub struct ChoiceDialog<T> {
    title: String,
    detail: Scroll,
    keys: Vec<&'static str>,
    values: Vec<T>,
    can_wait: bool,
    reply: Reply<T>,
}

impl ChoiceDialog<bool> {
    /// Asks whether a plan may be carried out.
    pub fn about_plan(reply: oneshot::Sender<bool>) -> Self {
        let answers = [("y yes, carry it out", true), ("n no, keep planning", false)];
        Self::between("Accept the plan?", "Nothing is written until you do.", answers, reply)
    }
}

impl<T> ChoiceDialog<T> {
    /// Each answer begins with its key, as in `y yes`. Esc stands for `n`, or cancels if there is no such answer.
    pub fn between(
        title: &str,
        detail: &str,
        answers: impl IntoIterator<Item = (&'static str, T)>,
        reply: oneshot::Sender<T>,
    ) -> Self {
        let (mut keys, values): (Vec<_>, _) = answers.into_iter().unzip();
        if !keys.iter().any(|key| key.starts_with('n')) {
            keys.push("esc cancel");
        }
        let detail = detail.to_owned();
        let detail = Scroll::new(move |width, theme| render::plain(&detail, theme.style(Tone::Text), width));
        Self { title: title.into(), detail, keys, values, can_wait: false, reply: Reply::new(reply) }
    }

    /// Esc gives no answer.
    pub(crate) fn postponable(mut self) -> Self {
        self.keys.push("esc later");
        Self { can_wait: true, ..self }
    }

    fn answer(&self, letter: char) -> Option<&T> {
        self.keys.iter().zip(&self.values).find(|(key, _)| key.starts_with(letter)).map(|(_, value)| value)
    }

    fn border(&self) -> Border<'_> {
        Border { title: &self.title, keys: &self.keys }
    }
}

impl<T: Copy + Send> Dialog for ChoiceDialog<T> {
    fn key(&mut self, key: KeyEvent) {
        match key.into() {
            Press::Cancel => self.reply.close(self.answer('n').copied().filter(|_| !self.can_wait)),
            Press::Char(letter) if self.answer(letter).is_some() => self.reply.close(self.answer(letter).copied()),
            press => self.detail.key(press),
        }
    }

    fn is_closed(&self) -> bool {
        self.reply.is_closed()
    }

    fn height(&mut self, width: u16, available: u16) -> u16 {
        let rows = self.detail.length(body_width(width));
        self.border().height(rows.max(1), width, available)
    }

    fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Option<Position> {
        let body = self.border().render(area, buffer, theme);
        self.detail.render(body, buffer, theme);
        None
    }
}
