//! The look that all dialogs share: a titled rule, rows, and a dim line of keys.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use crate::cells;
use crate::text;
use crate::theme::{Theme, Tone};

const GAP: &str = "   ";

pub(super) struct Border<'a> {
    pub title: &'a str,
    /// Each is a key and what it does, such as `esc close`.
    pub keys: &'a [&'a str],
}

impl Border<'_> {
    pub(super) fn height(&self, rows: usize, width: u16, available: u16) -> u16 {
        (1 + rows + self.key_lines(body_width(width)).len()).min(available.into()) as u16
    }

    /// Returns what is left for the rows. Where room is short the keys give way first, then the title.
    pub(super) fn render(&self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Rect {
        let mut body = area;
        if body.height > 1 {
            let border = theme.style(Tone::Border);
            let title = text::line(self.title, area.width.saturating_sub(4).into());
            let rule = vec![
                Span::styled("── ", border),
                Span::styled(title, theme.style(Tone::Accent)),
                Span::styled(format!(" {}", "─".repeat(area.width.into())), border),
            ];
            cells::draw(&Line::from(rule), take_top(&mut body, 1), buffer);
        }
        let mut body = body.inner(Margin::new(1, 0));
        let keys = self.key_lines(body.width);
        let rows = body.height.saturating_sub(keys.len() as u16).max(1);
        let rows = take_top(&mut body, rows);
        for (line, row) in keys.into_iter().zip(body.rows()) {
            Line::styled(line, theme.style(Tone::Dim)).render(row, buffer);
        }
        rows
    }

    fn key_lines(&self, width: u16) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for key in self.keys {
            match lines.last_mut().filter(|line| cells::width(line) + GAP.len() + cells::width(key) <= width.into()) {
                Some(line) => line.extend([GAP, key]),
                None => lines.push((*key).into()),
            }
        }
        lines
    }
}

pub(super) fn body_width(width: u16) -> u16 {
    width.saturating_sub(2)
}

/// Cuts up to `rows` off the top of `area`.
pub(super) fn take_top(area: &mut Rect, rows: u16) -> Rect {
    let top = Rect { height: rows.min(area.height), ..*area };
    (area.y, area.height) = (top.bottom(), area.height - top.height);
    top
}

/// Cuts up to `rows` off the bottom of `area`.
pub(super) fn take_bottom(area: &mut Rect, rows: u16) -> Rect {
    let top = take_top(area, area.height.saturating_sub(rows));
    std::mem::replace(area, top)
}

/// One row of a list. The sign and the label come first; the note gets what is left, at the right.
pub(super) fn list_row(
    is_chosen: bool,
    sign: &str,
    label: &str,
    note: &str,
    width: u16,
    theme: &Theme,
) -> Line<'static> {
    let lead = format!("{} {sign}", if is_chosen { '›' } else { ' ' });
    let room = usize::from(width).saturating_sub(cells::width(&lead));
    let label = text::line(label, room - (cells::width(note) + 2).min(room / 3));
    let note = text::line(note, room.saturating_sub(cells::width(&label) + 1));
    let gap = " ".repeat(room.saturating_sub(cells::width(&label) + cells::width(&note)));
    let (style, note_style) = match is_chosen {
        true => (theme.style(Tone::Selected), Style::new()),
        false => (theme.style(Tone::Text), theme.style(Tone::Dim)),
    };
    Line::from(vec![Span::raw(lead + &label + &gap), Span::styled(note, note_style)]).style(style)
}

/// The first of `length` rows to show, so that the chosen one is in the middle where it can be.
pub(super) fn window_start(chosen: usize, length: usize, height: u16) -> usize {
    chosen.saturating_sub(usize::from(height) / 2).min(length.saturating_sub(height.into()))
}
