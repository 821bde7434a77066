//! Breaks lines into rows. All text passes through here, so this is where it is made inert.

use ratatui::buffer::CellWidth;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::{Joint, Row};
use crate::text::inert;

const TAB_STOP: usize = 4;

/// Breaks at newlines, then between words, then between graphemes. There is always at least one row.
pub fn wrap(line: Line<'_>, width: u16) -> Vec<Row> {
    if width == 0 {
        return vec![Row::default()];
    }
    let texts: Vec<_> = line.spans.iter().map(|span| inert(&span.content)).collect();
    let mut filler = Filler { width: width.into(), ..Filler::default() };
    for (text, span) in texts.iter().zip(&line.spans) {
        let style = line.style.patch(span.style);
        if text.is_ascii() {
            (0..text.len()).for_each(|at| filler.push(&text[at..=at], style));
        } else {
            text.graphemes(true).for_each(|grapheme| filler.push(grapheme, style));
        }
    }
    filler.end_row(filler.pending.len(), Joint::Newline);
    filler.rows
}

/// Every character is shown, so that no command or name can hide a part of itself from the user.
pub fn plain(text: &str, style: Style, width: u16) -> Vec<Row> {
    text.lines().flat_map(|line| wrap(Line::styled(line, style), width)).collect()
}

/// A program's output: colours are dropped, and of a line that was overwritten only the last state stays.
pub fn output(text: &str, style: Style, width: u16) -> Vec<Row> {
    let rows = |line: &str| {
        let line = without_colours(line);
        wrap(Line::styled(line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default(), style), width)
    };
    text.lines().flat_map(rows).collect()
}

/// Also drops "erase the line", which comes with colours and progress bars. Other sequences stay, to be seen.
fn without_colours(line: &str) -> String {
    let mut pieces = line.split("\x1b[");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.trim_start_matches(|c| matches!(c, '0'..=';')).strip_prefix(['m', 'K']) {
            Some(rest) => kept.push_str(rest),
            None => kept.extend(["\x1b[", piece]),
        }
    }
    kept
}

struct Grapheme<'a> {
    text: &'a str,
    style: Style,
    width: usize,
}

#[derive(Default)]
struct Filler<'a> {
    width: usize,
    rows: Vec<Row>,
    /// The row being filled, and its width.
    pending: Vec<Grapheme<'a>>,
    used: usize,
    /// Cells since the last newline, for tab stops.
    column: usize,
}

impl<'a> Filler<'a> {
    fn push(&mut self, text: &'a str, style: Style) {
        match text {
            "\n" => {
                self.end_row(self.pending.len(), Joint::Newline);
                self.column = 0;
            }
            "\t" => (self.column % TAB_STOP..TAB_STOP).for_each(|_| self.push(" ", style)),
            _ => {
                let width = usize::from(text.cell_width());
                let (text, width) = if width > self.width { ("…", 1) } else { (text, width) };
                self.pending.push(Grapheme { text, style, width });
                self.column += width;
                self.used += width;
                while self.used > self.width {
                    let (at, joint) = self.last_break();
                    self.end_row(at, joint);
                }
            }
        }
    }

    /// Never inside the indentation, which would leave a blank row. Wide scripts may break anywhere.
    fn last_break(&self) -> (usize, Joint) {
        let last = self.pending.len() - 1;
        let indentation = self.pending.iter().take_while(|grapheme| grapheme.text == " ").count();
        let opening = |at: usize| match &self.pending[at] {
            Grapheme { text: " ", .. } => Some((at, Joint::Space)),
            Grapheme { width: 2, .. } if self.pending[at - 1].text != " " => Some((at, Joint::None)),
            _ => None,
        };
        (indentation + 1..=last).rev().find_map(opening).unwrap_or((last, Joint::None))
    }

    fn end_row(&mut self, at: usize, joint: Joint) {
        let span =
            |run: &[Grapheme]| Span::styled(run.iter().map(|grapheme| grapheme.text).collect::<String>(), run[0].style);
        let mut spans: Vec<_> = self.pending[..at].chunk_by(|a, b| a.style == b.style).map(span).collect();
        spans.shrink_to_fit();
        self.rows.push(Row { joint, ..Row::new(spans) });
        let taken = self.pending.drain(..at + usize::from(joint == Joint::Space));
        self.used -= taken.map(|grapheme| grapheme.width).sum::<usize>();
    }
}
