//! The conversation, as it is drawn.
//!
//! Events become cells, and a cell becomes rows only when something looks at it. Every place is a cell and a row
//! within it, never a distance from the start, so no frame has to measure the history.

mod call;
mod cell;
mod feed;
mod fold;
mod history;
mod picture;
mod scrollback;
mod search;
mod selection;
mod sheet;
mod view;
mod work;

use std::collections::HashMap;

use ai::ToolCall;
use coding_agent::Error;
use coding_agent::config::TerminalSettings;
use ratatui::layout::Rect;

use crate::keys::Keymap;
use crate::terminal::graphics::Graphics;
use crate::theme::{Theme, Tone};
use cell::{Cell, Look, Prose, UnfoldKeys, Voice};
use search::Search;
use selection::Selection;
use sheet::{Place, Sheet};

const STOPPED: &str = "Stopped.";

#[derive(Default)]
pub struct Transcript {
    sheet: Sheet,
    /// The cells of the reply that is streaming, by content index.
    drafts: HashMap<usize, usize>,
    /// The model's calls that have no result yet, by id.
    asked: HashMap<String, ToolCall>,
    /// The cells of the calls that are running, by id.
    running: HashMap<String, usize>,
    /// The cell that the next read or search would join.
    open_lookups: Option<usize>,
    /// Pairs of a prompt that is on its way and what to show for it.
    stand_ins: Vec<(String, String)>,
    last_answer: Option<String>,
    /// Where the last frame was drawn.
    area: Rect,
    /// The first row in view, or `None` to follow the end.
    top: Option<Place>,
    /// The first row that has not gone to scrollback.
    appended: Place,
    search: Option<Search>,
    selection: Option<Selection>,
}

impl Transcript {
    pub fn note(&mut self, tone: Tone, text: &str) {
        self.push(Cell::Note(tone, text.into()));
    }

    /// Once, though both a reply and its run may tell of it.
    pub(crate) fn note_stop(&mut self) {
        if !matches!(self.sheet.cells().last(), Some(Cell::Note(_, text)) if text == STOPPED) {
            self.note(Tone::Warning, STOPPED);
        }
    }

    /// An empty one that looks the same.
    pub(crate) fn sibling(&self, title: &'static str) -> Self {
        let mut sibling = Self::default();
        sibling.sheet.set_look(self.sheet.look().clone());
        sibling.divide(title);
        sibling
    }

    /// In scrollback, says why what follows does not continue what is above.
    pub(crate) fn divide(&mut self, title: &'static str) {
        if self.sheet.look().is_scrollback {
            self.push(Cell::Divider(title));
        }
    }

    pub(crate) fn name_keys(&mut self, keys: &Keymap) {
        self.restyle(Look { keys: UnfoldKeys::of(keys).into(), ..self.sheet.look().clone() });
    }

    pub(crate) fn fit_terminal(&mut self, terminal: TerminalSettings) {
        if terminal != self.sheet.look().terminal {
            self.restyle(Look { terminal, ..self.sheet.look().clone() });
        }
    }

    pub(crate) fn show_thinking(&mut self, shows_thinking: bool) {
        if shows_thinking != self.sheet.look().shows_thinking {
            self.toggle_thinking();
        }
    }

    pub fn error(&mut self, error: &Error) {
        self.push(Cell::Error(error.clone()));
    }

    pub fn markdown(&mut self, source: &str) {
        self.push(Cell::Prose(Prose::whole(Voice::Answer, source)));
    }

    /// The next user message that contains `text` is displayed as `shown`.
    pub fn show_as(&mut self, text: String, shown: String) {
        self.stand_ins.push((text, shown));
    }

    /// What stands ahead of folded thinking.
    pub(crate) fn label_thinking(&mut self, label: Option<String>) {
        let thinking_label = label.map(|label| crate::text::line(&label, 40).into());
        if thinking_label != self.sheet.look().thinking_label {
            self.restyle(Look { thinking_label, ..self.sheet.look().clone() });
        }
    }

    /// Says whether it is now unfolded.
    pub fn toggle_thinking(&mut self) -> bool {
        self.restyle(Look { shows_thinking: !self.sheet.look().shows_thinking, ..self.sheet.look().clone() });
        self.sheet.look().shows_thinking
    }

    /// Says whether output is now unfolded.
    pub fn toggle_expanded(&mut self) -> bool {
        self.restyle(Look { is_expanded: !self.sheet.look().is_expanded, ..self.sheet.look().clone() });
        self.sheet.look().is_expanded
    }

    /// Whether a timer is showing, for which a frame is due each second.
    pub fn is_ticking(&self) -> bool {
        self.running.values().any(|&cell| matches!(self.sheet.cells()[cell], Cell::Call(_)))
    }

    /// Whether the mouse is selecting. Frames then keep the view scrolling while the pointer rests at an edge.
    pub(crate) fn is_dragging(&self) -> bool {
        self.selection.as_ref().is_some_and(Selection::is_dragging)
    }

    pub fn last_answer(&self) -> Option<String> {
        self.last_answer.clone()
    }

    /// The images that the rows laid out so far refer to, as bytes for the terminal.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.sheet.graphics.unsent)
    }

    pub(crate) fn graphics(&self) -> &Graphics {
        &self.sheet.graphics
    }

    fn push(&mut self, cell: Cell) -> usize {
        self.open_lookups = None;
        self.sheet.push(cell)
    }

    /// Brings the layout up to date with the screen and the clock.
    fn prepare(&mut self, width: u16, theme: &Theme, is_scrollback: bool) {
        let look = self.sheet.look();
        if (look.screen_width, &look.theme, look.is_scrollback) != (width, theme, is_scrollback) {
            self.restyle(Look { screen_width: width, theme: theme.clone(), is_scrollback, ..look.clone() });
        }
        for &cell in self.running.values() {
            self.sheet.edit(cell);
        }
    }

    /// Lays everything out afresh, and keeps the view and the scrollback at the words that they had reached.
    fn restyle(&mut self, look: Look) {
        let top = self.top.map(|top| self.sheet.bookmark(top));
        let appended = self.sheet.bookmark(self.appended);
        self.sheet.set_look(look);
        self.top = top.map(|top| self.sheet.locate(top));
        self.appended = self.sheet.locate(appended);
        self.selection = None;
    }
}
