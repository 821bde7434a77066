//! The mouse, and the text that rows stand for once gutters, padding and wraps are taken out.

use std::ops::Range;
use std::time::{Duration, Instant};

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::CellWidth;
use ratatui::layout::Position;
use ratatui::style::{Modifier, Stylize};
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;

use super::Transcript;
use super::sheet::Place;
use crate::render::{Joint, Row};

const DOUBLE_CLICK: Duration = Duration::from_millis(400);
/// How often a drag that rests at an edge moves the view by a row.
const EDGE_INTERVAL: Duration = Duration::from_millis(30);

/// A row, and a column in it.
pub(super) type Point = (Place, u16);

pub(super) struct Selection {
    anchor: Point,
    /// The other end, which is included. A mere click has none.
    head: Option<Point>,
    pressed: Instant,
    /// Where the pointer was dragged to while the button is down, and when that was last acted on.
    drag: Option<(Position, Instant)>,
}

impl Selection {
    pub(super) fn is_dragging(&self) -> bool {
        self.drag.is_some()
    }

    pub(super) fn range(&self) -> Option<Range<Point>> {
        let (place, column) = self.anchor.max(self.head?);
        Some(self.anchor.min(self.head?)..(place, column.saturating_add(1)))
    }
}

impl Transcript {
    /// Returns the selected text when the button is released.
    pub fn mouse(&mut self, event: MouseEvent) -> Option<String> {
        let pointer = Position::new(event.column, event.row);
        match event.kind {
            MouseEventKind::Down(MouseButton::Left) => self.selection = self.press(pointer),
            MouseEventKind::Drag(MouseButton::Left) => self.drag(pointer),
            MouseEventKind::Up(MouseButton::Left) => return self.release(),
            _ => {}
        }
        None
    }

    /// Keeps scrolling while a drag rests at an edge, where the terminal reports nothing.
    pub(super) fn continue_drag(&mut self) {
        if let Some(Selection { drag: Some((pointer, at)), .. }) = self.selection
            && at.elapsed() >= EDGE_INTERVAL
        {
            self.drag(pointer);
        }
    }

    fn press(&mut self, pointer: Position) -> Option<Selection> {
        let point = self.point_at(pointer).filter(|_| self.area.contains(pointer))?;
        let click = Selection { anchor: point, head: None, pressed: Instant::now(), drag: None };
        let is_second = |first: Selection| first.anchor == point && first.pressed.elapsed() < DOUBLE_CLICK;
        match self.selection.take().is_some_and(is_second).then(|| self.word_at(point)).flatten() {
            Some((first, last)) => Some(Selection { anchor: first, head: Some(last), ..click }),
            None => Some(click),
        }
    }

    fn drag(&mut self, pointer: Position) {
        let Some(selection) = self.selection.take() else { return };
        // The view may start on the screen's first row, so the pointer cannot always get above it.
        let has_left_its_row = self.point_at(pointer).is_some_and(|(place, _)| place != selection.anchor.0);
        if pointer.y < self.area.y || pointer.y == self.area.y && has_left_its_row {
            self.scroll(-1);
        } else if pointer.y >= self.area.bottom() {
            self.scroll(1);
        }
        let (head, drag) = (self.point_at(pointer), Some((pointer, Instant::now())));
        self.selection = Some(Selection { head, drag, ..selection });
    }

    fn release(&mut self) -> Option<String> {
        self.selection.as_mut()?.drag = None;
        self.selected_text()
    }

    /// Ends the selection, and returns its text.
    pub(crate) fn take_selection(&mut self) -> Option<String> {
        let text = self.selected_text();
        self.selection = None;
        text
    }

    fn selected_text(&mut self) -> Option<String> {
        let range = self.selection.as_ref()?.range()?;
        let rows: Vec<_> = self.sheet.rows(range.start.0).take_while(|(place, _)| *place <= range.end.0).collect();
        let text: String = reading(&rows).filter(|(point, _)| range.contains(point)).map(|(_, glyph)| glyph).collect();
        Some(text).filter(|text| !text.trim().is_empty())
    }

    /// The start of the glyph under the pointer, on the nearest row in view.
    fn point_at(&mut self, pointer: Position) -> Option<Point> {
        let (rows, column) = (self.visible(), pointer.x.saturating_sub(self.area.x));
        let Some((place, row)) = rows.get(usize::from(pointer.y.saturating_sub(self.area.y))) else {
            return rows.last().map(|(place, _)| (*place, u16::MAX - 1));
        };
        let glyph = glyphs(row).find(|(columns, _)| columns.contains(&column));
        Some((*place, glyph.map_or(column, |(columns, _)| columns.start)))
    }

    /// The first and last glyph of a word. A path counts as one.
    fn word_at(&mut self, point: Point) -> Option<(Point, Point)> {
        let rows = self.visible();
        let glyphs: Vec<_> = reading(&rows).collect();
        let is_in_word = |glyph: &str| glyph.starts_with(|c: char| c.is_alphanumeric() || "_-./~".contains(c));
        let word =
            glyphs.split(|(_, glyph)| !is_in_word(glyph)).find(|word| word.iter().any(|(at, _)| *at == point))?;
        Some((word.first()?.0, word.iter().rfind(|(_, glyph)| *glyph != ".")?.0))
    }
}

/// Blank columns that end a row's text: neither they nor what follows are copied or searched.
pub(super) fn padding(columns: usize) -> Span<'static> {
    " ".repeat(columns).hidden()
}

/// The graphemes of a row's text, and the columns of each.
pub(super) fn glyphs(row: &Row) -> impl Iterator<Item = (Range<u16>, &str)> {
    let spans = row.line.iter().take_while(|span| !span.style.add_modifier.contains(Modifier::HIDDEN));
    let placed = spans.flat_map(|span| span.content.graphemes(true)).scan(0_u16, |column, glyph| {
        let start = std::mem::replace(column, column.saturating_add(glyph.cell_width()));
        Some((start..*column, glyph))
    });
    placed.filter(|(columns, _)| columns.start >= row.gutter)
}

/// The text of rows, glyph by glyph. What joins two rows is beyond the last column of the first.
pub(super) fn reading(rows: &[(Place, Row)]) -> impl Iterator<Item = (Point, &str)> {
    rows.iter().flat_map(|(place, row)| {
        let joint = match row.joint {
            Joint::Newline => Some("\n"),
            Joint::Space => Some(" "),
            Joint::None => None,
        };
        let glyphs = glyphs(row).map(|(columns, glyph)| (columns.start, glyph));
        glyphs.chain(joint.map(|joint| (u16::MAX, joint))).map(|(column, glyph)| ((*place, column), glyph))
    })
}
