//! Lays out a table: in columns where its words fit, and otherwise as one record after another.

use pulldown_cmark::Alignment;
use ratatui::buffer::CellWidth;
use ratatui::text::{Line, Span};

use super::{Row, wrap};
use crate::theme::{Theme, Tone};

const GAP: usize = 2;
/// A longer word may be broken to keep the columns.
const LONGEST_WHOLE_WORD: usize = 16;

#[derive(Default)]
pub(super) struct Table<'a> {
    pub(super) alignments: Vec<Alignment>,
    /// Record by record, starting with the header.
    pub(super) cells: Vec<Line<'a>>,
}

impl Table<'_> {
    pub(super) fn rows(&self, width: u16, theme: &Theme) -> Vec<Row> {
        let Some(widths) = self.column_widths(width) else { return self.records(width) };
        let records: Vec<_> = self.cells.chunks(widths.len()).map(|cells| self.side_by_side(cells, &widths)).collect();
        let rule = widths.iter().map(|&width| "─".repeat(width)).collect::<Vec<_>>().join(&" ".repeat(GAP));
        let wraps = records.iter().skip(1).any(|rows| rows.len() > 1);
        let mut rows = Vec::new();
        for (index, record) in records.into_iter().enumerate() {
            if index == 1 || index > 1 && wraps {
                rows.push(Row::new(Span::styled(rule.clone(), theme.style(Tone::Border))));
            }
            rows.extend(record);
        }
        rows
    }

    /// Each column gets room for its words; then the narrowest that wants more grows, until the room is used.
    fn column_widths(&self, width: u16) -> Option<Vec<usize>> {
        let columns = self.alignments.len();
        let (mut widths, mut wanted) = (vec![1; columns], vec![1; columns]);
        for (cell, column) in self.cells.iter().zip((0..columns).cycle()) {
            for Row { line, .. } in wrap(cell.clone(), u16::MAX) {
                let longest_word =
                    line.to_string().split(' ').map(|word| usize::from(word.cell_width())).max().unwrap_or(0);
                widths[column] = widths[column].max(longest_word.min(LONGEST_WHOLE_WORD));
                wanted[column] = wanted[column].max(cells_of(&line));
            }
        }
        let spare = usize::from(width).checked_sub(widths.iter().sum::<usize>() + GAP * (columns - 1))?;
        for _ in 0..spare {
            let cramped = widths.iter_mut().zip(&wanted).filter(|(width, wanted)| **width < **wanted);
            let Some((narrowest, _)) = cramped.min() else { break };
            *narrowest += 1;
        }
        Some(widths)
    }

    fn side_by_side(&self, cells: &[Line], widths: &[usize]) -> Vec<Row> {
        let mut rows: Vec<Row> = Vec::new();
        let mut left = 0;
        for ((cell, &width), alignment) in cells.iter().zip(widths).zip(&self.alignments) {
            let parts = wrap(cell.clone(), width as u16);
            rows.resize(rows.len().max(parts.len()), Row::default());
            for (row, part) in rows.iter_mut().zip(parts).filter(|(_, part)| !part.line.spans.is_empty()) {
                let spare = width.saturating_sub(cells_of(&part.line));
                let offset = match alignment {
                    Alignment::None | Alignment::Left => 0,
                    Alignment::Center => spare / 2,
                    Alignment::Right => spare,
                };
                row.line.push_span(" ".repeat((left + offset).saturating_sub(cells_of(&row.line))));
                row.line.extend(part.line);
            }
            left += width + GAP;
        }
        rows
    }

    fn records(&self, width: u16) -> Vec<Row> {
        let (header, body) = self.cells.split_at(self.alignments.len());
        if body.is_empty() {
            return header.iter().flat_map(|name| wrap(name.clone(), width)).collect();
        }
        let field = |(name, value): (&Line, &Line)| {
            let colon = (!name.spans.is_empty()).then(|| ": ".into());
            wrap(name.iter().cloned().chain(colon).chain(value.iter().cloned()).collect(), width)
        };
        let record = |values: &[Line]| header.iter().zip(values).flat_map(field).collect::<Vec<_>>();
        body.chunks(header.len()).map(record).collect::<Vec<_>>().join(&Row::default())
    }
}

/// As it is wrapped and drawn. `Line::width` gives less for halfwidth kana.
fn cells_of(line: &Line) -> usize {
    line.iter().map(|span| usize::from(span.content.cell_width())).sum()
}
