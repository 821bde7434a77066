//! Asks whether the model may go beyond the sandbox.

use coding_agent::api::{Answer, ApprovalRequest, Rule};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::sync::oneshot;

use crate::dialogs::border::{Border, body_width, take_bottom};
use crate::dialogs::press::Press;
use crate::dialogs::reply::Reply;
use crate::dialogs::scroll::Scroll;
use crate::dialogs::{Dialog, Field};
use crate::render::{self, Row};
use crate::theme::{Theme, Tone};

pub struct ApprovalDialog {
    request: Scroll,
    can_last: bool,
    /// Open once the user has said no.
    reason: Option<Field>,
    reply: Reply<Answer>,
}

impl ApprovalDialog {
    /// `worker` names who asks, if the root does not.
    pub fn new(request: ApprovalRequest, worker: Option<String>, reply: oneshot::Sender<Answer>) -> Self {
        Self {
            can_last: !request.rules.is_empty(),
            request: Scroll::new(move |width, theme| {
                lay_out(&request, worker.as_deref().unwrap_or("The model"), width, theme)
            }),
            reason: None,
            reply: Reply::new(reply),
        }
    }

    /// Until the request's end has been on screen, a yes only turns the page.
    fn allow(&mut self, answer: Answer) {
        match self.request.has_shown_end {
            true => self.reply.close(Some(answer)),
            false => self.request.key(Press::Key(KeyCode::PageDown)),
        }
    }

    fn border(&self) -> Border<'static> {
        let keys: &[&str] = match (&self.reason, self.can_last) {
            (Some(_), _) => &["enter refuse, with or without a reason"],
            (None, true) => &["y once", "s this session", "a always here", "n no, say why", "esc no"],
            (None, false) => &["y once", "n no, say why", "esc no"],
        };
        Border { title: "Allow this?", keys }
    }
}

impl Dialog for ApprovalDialog {
    fn key(&mut self, key: KeyEvent) {
        match (key.into(), &mut self.reason) {
            (Press::Cancel, _) => self.reply.close(Some(Answer::No { reason: String::new() })),
            (Press::Key(KeyCode::Enter), Some(reason)) => {
                self.reply.close(Some(Answer::No { reason: reason.text().trim().into() }));
            }
            (_, Some(reason)) => _ = reason.key(key),
            (Press::Char('y'), None) => self.allow(Answer::Once),
            (Press::Char('s'), None) if self.can_last => self.allow(Answer::Session),
            (Press::Char('a'), None) if self.can_last => self.allow(Answer::Always),
            (Press::Char('n'), None) => self.reason = Some(Field::default()),
            (press, None) => self.request.key(press),
        }
    }

    fn paste(&mut self, text: &str) {
        self.reason.iter_mut().for_each(|reason| reason.paste(text));
    }

    fn is_closed(&self) -> bool {
        self.reply.is_closed()
    }

    fn height(&mut self, width: u16, available: u16) -> u16 {
        let rows = self.request.length(body_width(width)) + usize::from(self.reason.is_some());
        self.border().height(rows, width, available)
    }

    fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Option<Position> {
        let mut body = self.border().render(area, buffer, theme);
        let cursor = self.reason.as_ref().map(|reason| reason.render(take_bottom(&mut body, 1), buffer, theme));
        self.request.render(body, buffer, theme);
        cursor
    }
}

fn lay_out(request: &ApprovalRequest, asker: &str, width: u16, theme: &Theme) -> Vec<Row> {
    let plain = |text: &str, tone| render::plain(text, theme.style(tone), width);
    let mut rows = plain(&format!("{asker} asks to {}", request.action), Tone::Text);
    // The rule tells what the detail is: a command could be written to pass for a diff.
    rows.extend(match request.rules[..] {
        [Rule::Write { .. }] if request.detail.contains("\n@@ ") => render::diff(&request.detail, width, theme),
        _ => plain(&request.detail, Tone::Warning),
    });
    rows.extend(plain(&format!("Why: {}", request.reason), Tone::Text));
    rows.extend(request.rules.iter().flat_map(|rule| plain(&format!("s and a allow: {rule}"), Tone::Dim)));
    rows
}
