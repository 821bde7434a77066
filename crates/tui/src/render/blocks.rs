//! Lays out one piece of markdown. It keeps stacks rather than recursing, so any nesting is safe.

use std::mem::take;

use pulldown_cmark::{CodeBlockKind, CowStr, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::highlight::{Listing, split_last_line};
use super::table::Table;
use super::{Joint, Row, wrap};
use crate::theme::{Theme, Tone};

/// Lists and quotes stop indenting before they leave the text fewer cells than this.
const NARROWEST: u16 = 8;

/// What one piece leaves for the next.
#[derive(Debug, Clone, Default)]
pub(super) struct Carry {
    pub(super) place: Place,
    pub(super) listings: Vec<Listing>,
}

/// The place reached in a list.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Place {
    /// The piece was an item with no blank line after it.
    tight: bool,
    next_number: Option<u64>,
}

pub(super) fn parser(source: &str) -> Parser<'_> {
    Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

/// Adds a blank row, unless at the top or after one.
pub(super) fn separate(rows: &mut Vec<Row>) {
    if rows.last().is_some_and(|row| !row.line.spans.is_empty()) {
        rows.push(Row::default());
    }
}

pub(super) fn lay_out(source: &str, width: u16, theme: &Theme, carry: &mut Carry, rows: &mut Vec<Row>) {
    let mut writer = Writer {
        source,
        width,
        theme,
        carry,
        rows,
        containers: Vec::new(),
        numbers: Vec::new(),
        styles: Vec::new(),
        links: Vec::new(),
        text: Line::default(),
        info: "".into(),
        table: Table::default(),
    };
    let mut events = parser(source).into_offset_iter();
    for (event, range) in &mut events {
        writer.event(event, range.start);
    }
    // Other pieces cannot see these targets, so the reader has to.
    let mut targets: Vec<_> = events.reference_definitions().iter().map(|(_, target)| target.span.clone()).collect();
    targets.sort_by_key(|span| span.start);
    for span in targets {
        writer.begin_block(span.start, false);
        writer.write(source[span].trim_end(), theme.style(Tone::Dim));
        writer.flush();
    }
}

/// An open list item or quote.
struct Container {
    marker: Span<'static>,
    is_quote: bool,
    first_row: usize,
}

struct Writer<'a> {
    source: &'a str,
    /// What the open containers leave.
    width: u16,
    theme: &'a Theme,
    carry: &'a mut Carry,
    rows: &'a mut Vec<Row>,
    containers: Vec<Container>,
    /// The next number of each open list.
    numbers: Vec<Option<u64>>,
    styles: Vec<Style>,
    /// The target of each open link, and the span at which its label starts.
    links: Vec<(CowStr<'a>, usize)>,
    /// Gathered for the open block.
    text: Line<'a>,
    info: CowStr<'a>,
    table: Table<'a>,
}

impl<'a> Writer<'a> {
    fn event(&mut self, event: Event<'a>, at: usize) {
        match event {
            Event::Start(tag) => self.start(tag, at),
            Event::End(tag) => self.end(tag),
            Event::InlineHtml(html) if matches!(&*html, "<br>" | "<br/>" | "<br />") => self.write("\n", Style::new()),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(text, Style::new()),
            Event::Code(code) => self.write(code, self.theme.style(Tone::InlineCode)),
            Event::SoftBreak | Event::HardBreak => self.write("\n", Style::new()),
            Event::TaskListMarker(true) => self.write("[x] ", self.theme.style(Tone::Success)),
            Event::TaskListMarker(false) => self.write("[ ] ", self.theme.style(Tone::Dim)),
            Event::Rule => {
                self.begin_block(at, false);
                self.rows.push(Row::new(Span::styled("─".repeat(self.width.into()), self.theme.style(Tone::Border))));
            }
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }

    fn start(&mut self, tag: Tag<'a>, at: usize) {
        let style = match &tag {
            Tag::Heading { level: HeadingLevel::H1, .. } => self.theme.style(Tone::Heading).underlined(),
            Tag::Heading { level: HeadingLevel::H2, .. } => self.theme.style(Tone::Heading),
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => Style::new().bold(),
            Tag::Emphasis => Style::new().italic(),
            Tag::Strikethrough => Style::new().crossed_out(),
            Tag::Link { .. } | Tag::Image { .. } => self.theme.style(Tone::Link),
            Tag::BlockQuote(_) => self.theme.style(Tone::Quote),
            _ => Style::new(),
        };
        self.styles.push(self.style().patch(style));
        match tag {
            Tag::Paragraph | Tag::Heading { .. } | Tag::HtmlBlock => self.begin_block(at, false),
            Tag::CodeBlock(kind) => {
                self.begin_block(at, false);
                self.info = if let CodeBlockKind::Fenced(info) = kind { info } else { "".into() };
            }
            Tag::Table(alignments) => {
                self.begin_block(at, false);
                self.table.alignments = alignments;
            }
            Tag::BlockQuote(_) => {
                self.begin_block(at, false);
                self.open(Span::styled("│ ", self.theme.style(Tone::Border)), true);
            }
            Tag::List(first) => {
                // Items that are all written `1.` still count up.
                let reached = self.carry.place.next_number.filter(|_| self.containers.is_empty());
                self.numbers.push(first.map(|first| first.max(reached.unwrap_or(0))));
            }
            Tag::Item => {
                self.begin_block(at, true);
                let marker = match self.numbers.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "- ".into(),
                };
                self.open(Span::styled(marker, self.theme.style(Tone::Bullet)), false);
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url, self.text.spans.len()));
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.flush(),
            TagEnd::CodeBlock => {
                let code: String = self.text.spans.drain(..).map(|span| span.content).collect();
                self.rows.extend(Listing::rows(&mut self.carry.listings, &self.info, &code, self.width, self.theme));
            }
            TagEnd::TableCell => self.table.cells.push(take(&mut self.text)),
            TagEnd::Table => self.rows.extend(take(&mut self.table).rows(self.width, self.theme)),
            TagEnd::BlockQuote(_) => self.close(),
            TagEnd::Item => {
                self.close();
                // The last piece holds two items while its last line is open.
                self.carry.place.tight |= self.containers.is_empty();
            }
            TagEnd::List(_) => {
                let next_number = self.numbers.pop().flatten();
                if self.containers.is_empty() {
                    self.carry.place = Place { tight: !self.follows_blank_line(self.source.len()), next_number };
                }
            }
            TagEnd::Link | TagEnd::Image => {
                let Some((target, start)) = self.links.pop() else { return };
                let label: String = self.text.spans.iter().skip(start).map(|span| &*span.content).collect();
                if !target.is_empty() && label != *target {
                    self.write(format!(" ({target})"), self.theme.style(Tone::Dim));
                }
            }
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(self.theme.style(Tone::Text))
    }

    fn write(&mut self, text: impl Into<CowStr<'a>>, style: Style) {
        self.text.spans.push(Span::styled(text.into(), self.style().patch(style)));
    }

    fn flush(&mut self) {
        self.text.spans.pop_if(|span| span.content == "\n");
        if let Some(last) = self.text.spans.last_mut() {
            if last.content.ends_with('\n') {
                last.content.to_mut().pop();
            }
            self.rows.extend(wrap(take(&mut self.text), self.width));
        }
    }

    /// Top-level blocks are always set apart. Items and nested blocks are where the source sets them apart.
    fn begin_block(&mut self, at: usize, is_item: bool) {
        self.flush();
        let apart = match self.containers.last() {
            Some(container) => self.rows.len() > container.first_row && self.follows_blank_line(at),
            None => !(take(&mut self.carry.place).tight && is_item) || self.follows_blank_line(at),
        };
        if apart {
            separate(self.rows);
        }
    }

    fn follows_blank_line(&self, at: usize) -> bool {
        let before = split_last_line(&self.source[..at]).0;
        before.lines().next_back().is_some_and(|line| line.trim_matches([' ', '\t', '>']).is_empty())
    }

    fn open(&mut self, marker: Span<'static>, is_quote: bool) {
        let marker = if self.width >= NARROWEST + marker.width() as u16 { marker } else { Span::default() };
        self.width -= marker.width() as u16;
        self.containers.push(Container { marker, is_quote, first_row: self.rows.len() });
    }

    /// An item's marker and nesting are copied with its text. The margins of wrapped rows and of code are not.
    fn close(&mut self) {
        self.flush();
        let Some(Container { marker, is_quote, first_row }) = self.containers.pop() else { return };
        if marker.content.is_empty() {
            return;
        }
        self.width += marker.width() as u16;
        if self.rows.len() == first_row {
            self.rows.push(Row::default());
        }
        let mut starts_line = true;
        for (index, row) in self.rows[first_row..].iter_mut().enumerate() {
            let prefix = if is_quote || index == 0 { marker.clone() } else { " ".repeat(marker.width()).into() };
            if is_quote || !starts_line || row.gutter > 0 {
                *row = take(row).indent(prefix);
            } else if index == 0 || !row.line.spans.is_empty() {
                row.line.spans.insert(0, prefix);
            }
            starts_line = row.joint == Joint::Newline;
        }
    }
}
