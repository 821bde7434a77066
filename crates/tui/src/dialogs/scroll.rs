//! Rows that are laid out once for a width and a theme, and seen through a window.

use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use crate::cells;
use crate::dialogs::border::take_bottom;
use crate::dialogs::press::Press;
use crate::render::Row;
use crate::theme::{Theme, Tone};

type Layout = Box<dyn Fn(u16, &Theme) -> Vec<Row> + Send>;

pub(super) struct Scroll {
    layout: Layout,
    laid_out_for: Option<(u16, Theme)>,
    pub rows: Vec<Row>,
    /// The row asked for. Near the end the window starts above it.
    pub top: usize,
    page: usize,
    /// Whether the last row has been drawn.
    pub has_shown_end: bool,
}

impl Scroll {
    pub(super) fn new(layout: impl Fn(u16, &Theme) -> Vec<Row> + Send + 'static) -> Self {
        Self { layout: Box::new(layout), laid_out_for: None, rows: Vec::new(), top: 0, page: 0, has_shown_end: false }
    }

    pub(super) fn length(&mut self, width: u16) -> usize {
        let theme = self.laid_out_for.as_ref().map(|(_, theme)| theme.clone()).unwrap_or_default();
        self.lay_out(width, &theme);
        self.rows.len()
    }

    pub(super) fn key(&mut self, press: Press) {
        self.top = match press {
            Press::Key(KeyCode::Up) | Press::Char('k') => self.first().saturating_sub(1),
            Press::Key(KeyCode::Down) | Press::Char('j') => self.first() + 1,
            Press::Key(KeyCode::PageUp) => self.first().saturating_sub(self.page),
            Press::Key(KeyCode::PageDown) | Press::Char(' ') => self.first() + self.page,
            Press::Key(KeyCode::Home) => 0,
            Press::Key(KeyCode::End) => self.rows.len(),
            _ => self.top,
        };
    }

    pub(super) fn render(&mut self, mut area: Rect, buffer: &mut Buffer, theme: &Theme) {
        self.lay_out(area.width, theme);
        let overflows = self.rows.len() > area.height.into() && area.height > 1;
        let gauge = take_bottom(&mut area, overflows.into());
        self.page = area.height.into();
        let first = self.first();
        self.rows[first..].iter().zip(area.rows()).for_each(|(row, place)| cells::draw(&row.line, place, buffer));
        let below = self.rows.len().saturating_sub(first + self.page);
        self.has_shown_end |= below == 0 && !area.is_empty();
        let rest = if below > 0 { format!("↓ {below} more (pgdn)") } else { format!("↑ {first} more (pgup)") };
        Line::styled(rest, theme.style(Tone::Dim)).render(gauge, buffer);
    }

    fn first(&self) -> usize {
        self.top.min(self.rows.len().saturating_sub(self.page))
    }

    fn lay_out(&mut self, width: u16, theme: &Theme) {
        if self.laid_out_for.as_ref().is_none_or(|(old_width, old_theme)| *old_width != width || old_theme != theme) {
            self.rows = (self.layout)(width.max(1), theme);
            self.laid_out_for = Some((width, theme.clone()));
        }
    }
}
