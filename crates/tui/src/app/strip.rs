//! The rows above the editor for work that goes on beside the conversation.

use std::time::Duration;

use coding_agent::api::Job;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::text;
use crate::theme::{Role, Theme};

const MAX_ROWS: usize = 4;
const GAP: &str = "  ";

pub(super) struct Row {
    /// Tells the state without colour.
    pub sign: char,
    pub role: Role,
    pub name: String,
    /// The latest word from it.
    pub detail: String,
    pub elapsed: Duration,
}

impl From<&Job> for Row {
    fn from(job: &Job) -> Self {
        let (name, detail) = (format!("$ {}", job.command), job.last_line.borrow().clone());
        Self { sign: '*', role: Role::Accent, name, detail, elapsed: job.started.elapsed() }
    }
}

/// The first rows are shown, so what needs the user should come first.
pub(super) fn lines(rows: impl Iterator<Item = Row>, width: u16, theme: &Theme) -> Vec<Line<'static>> {
    let rows: Vec<_> = rows.collect();
    let shown = if rows.len() > MAX_ROWS { MAX_ROWS - 1 } else { rows.len() };
    let rest = (shown < rows.len())
        .then(|| Line::styled(format!("   and {} more", rows.len() - shown), theme.style(Role::Dim)));
    rows[..shown].iter().map(|row| row.line(width, theme)).chain(rest).collect()
}

impl Row {
    fn line(&self, width: u16, theme: &Theme) -> Line<'static> {
        let (sign, clock) = (format!(" {} ", self.sign), text::clock(self.elapsed));
        let room = usize::from(width).saturating_sub(sign.width() + 2 * GAP.len() + clock.len() + 1);
        let name = text::line(&self.name, room - (self.detail.width() + 2).min(room / 2));
        let detail = text::line(&self.detail, room.saturating_sub(name.width()));
        let padding = " ".repeat(room.saturating_sub(name.width() + detail.width()));
        Line::from(vec![
            Span::styled(sign, theme.style(self.role)),
            Span::styled(name, theme.style(Role::Text)),
            Span::styled(format!("{GAP}{detail}{padding}{GAP}{clock}"), theme.style(Role::Dim)),
        ])
    }
}
