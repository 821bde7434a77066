//! The model's multiple-choice question, which may also be answered in other words.

use coding_agent::api;
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::sync::oneshot;

use crate::dialogs::border::{Border, body_width, take_bottom};
use crate::dialogs::press::Press;
use crate::dialogs::reply::Reply;
use crate::dialogs::scroll::Scroll;
use crate::dialogs::{Dialog, Field};
use crate::render;
use crate::theme::{Theme, Tone};

const BORDER: Border =
    Border { title: "The model asks", keys: &["1-9 or ↑↓ enter choose", "or type an answer", "esc skip"] };
const EXTENSIONS_BORDER: Border =
    Border { title: "An extension asks", keys: &["1-9 or ↑↓ enter choose", "esc cancel"] };

pub struct QuestionDialog {
    /// An extension takes only its own options.
    is_closed_list: bool,
    question: api::Question,
    chosen: usize,
    text: Scroll,
    answer: Field,
    reply: Reply<String>,
}

impl QuestionDialog {
    pub fn new(question: api::Question, reply: oneshot::Sender<String>) -> Self {
        Self {
            is_closed_list: false,
            text: lay_out(&question, 0),
            question,
            chosen: 0,
            answer: Field::default(),
            reply: Reply::new(reply),
        }
    }

    pub(crate) fn of_extension(self) -> Self {
        Self { is_closed_list: true, ..self }
    }

    fn border(&self) -> Border<'static> {
        if self.is_closed_list { EXTENSIONS_BORDER } else { BORDER }
    }

    fn choose(&mut self, option: usize) {
        self.chosen = option.min(self.question.options.len().saturating_sub(1));
        // Where it does not all fit, the window moves with the choice.
        self.text = lay_out(&self.question, self.chosen);
        self.text.top = self.chosen;
    }

    fn numbered(&self, digit: char) -> Option<String> {
        let option = (digit.to_digit(10)? as usize).checked_sub(1)?;
        self.question.options.get(option).filter(|_| self.answer.text().is_empty()).cloned()
    }
}

impl Dialog for QuestionDialog {
    fn key(&mut self, key: KeyEvent) {
        match key.into() {
            Press::Cancel => self.reply.close(None),
            Press::Char(digit) if self.numbered(digit).is_some() => self.reply.close(self.numbered(digit)),
            Press::Key(KeyCode::Up) => self.choose(self.chosen.saturating_sub(1)),
            Press::Key(KeyCode::Down) => self.choose(self.chosen + 1),
            press @ Press::Key(KeyCode::PageUp | KeyCode::PageDown) => self.text.key(press),
            Press::Key(KeyCode::Enter) => self.reply.close(match self.answer.text().trim() {
                "" => self.question.options.get(self.chosen).cloned(),
                typed => Some(typed.into()),
            }),
            _ if self.is_closed_list => {}
            _ => _ = self.answer.key(key),
        }
    }

    fn paste(&mut self, text: &str) {
        if !self.is_closed_list {
            self.answer.paste(text);
        }
    }

    fn is_list(&self) -> bool {
        true
    }

    fn is_closed(&self) -> bool {
        self.reply.is_closed()
    }

    fn height(&mut self, width: u16, available: u16) -> u16 {
        self.border().height(self.text.length(body_width(width)) + usize::from(!self.is_closed_list), width, available)
    }

    fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Option<Position> {
        let mut body = self.border().render(area, buffer, theme);
        let cursor = (!self.is_closed_list).then(|| self.answer.render(take_bottom(&mut body, 1), buffer, theme));
        self.text.render(body, buffer, theme);
        cursor
    }
}

/// Options wrap, since one that was cut short could be chosen for the wrong reason.
fn lay_out(question: &api::Question, chosen: usize) -> Scroll {
    let api::Question { question, options } = question.clone();
    Scroll::new(move |width, theme| {
        let mut rows = render::plain(&question, theme.style(Tone::Text), width);
        for (at, option) in options.iter().enumerate() {
            let (sign, tone) = if at == chosen { ('›', Tone::Selected) } else { (' ', Tone::Text) };
            rows.extend(render::plain(&format!("{sign} {} {option}", at + 1), theme.style(tone), width));
        }
        rows
    })
}
