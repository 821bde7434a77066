//! A row of the screen that knows which part of it is text, so that copying undoes the layout.

use ratatui::text::{Line, Span};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Row {
    pub line: Line<'static>,
    /// Leading cells that are decoration, and are not copied.
    pub gutter: u16,
    pub joint: Joint,
}

/// What comes between a row and the next when both are copied.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Joint {
    #[default]
    Newline,
    Space,
    None,
}

impl Row {
    pub fn new(line: impl Into<Line<'static>>) -> Self {
        Self { line: line.into(), gutter: 0, joint: Joint::Newline }
    }

    /// Puts decoration in front.
    pub fn indent(mut self, prefix: Span<'static>) -> Self {
        self.gutter = self.gutter.saturating_add(prefix.width() as u16);
        self.line.spans.insert(0, prefix);
        self
    }

    /// The text after the gutter.
    pub fn text(&self) -> String {
        let mut column = 0;
        let in_gutter = |span: &&Span| {
            let start = column;
            column += span.width();
            start < self.gutter.into()
        };
        self.line.spans.iter().skip_while(in_gutter).map(|span| &*span.content).collect()
    }
}
