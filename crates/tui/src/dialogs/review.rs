//! The review screen: the changed files, and one file's hunks.

use coding_agent::snapshots::FileDiff;
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use crate::cells;
use crate::dialogs::Dialog;
use crate::dialogs::border::{Border, list_row, take_top, window_start};
use crate::dialogs::press::Press;
use crate::dialogs::scroll::Scroll;
use crate::render;
use crate::theme::Theme;

const KEYS: [&str; 5] = ["↑↓ scroll", "n p hunk", "←→ file", "m reviewed", "esc close"];

struct File {
    path: String,
    counts: String,
    hunks: Scroll,
    is_reviewed: bool,
}

pub(crate) struct ReviewDialog {
    files: Vec<File>,
    /// `None` once closed.
    current: Option<usize>,
}

impl ReviewDialog {
    pub(crate) fn new(diffs: Vec<FileDiff>) -> Self {
        let file = |FileDiff { path, patch, added, removed }| File {
            path,
            counts: format!("+{added} -{removed}"),
            hunks: Scroll::new(move |width, theme| render::diff(&patch, width, theme)),
            is_reviewed: false,
        };
        Self { current: (!diffs.is_empty()).then_some(0), files: diffs.into_iter().map(file).collect() }
    }
}

impl Dialog for ReviewDialog {
    fn key(&mut self, key: KeyEvent) {
        let Some(at) = self.current else { return };
        let count = self.files.len();
        let (previous, next) = (Some(at.saturating_sub(1)), Some((at + 1).min(count - 1)));
        let File { hunks, is_reviewed, .. } = &mut self.files[at];
        let starts = render::hunk_starts(&hunks.rows).into_iter();
        match key.into() {
            Press::Cancel | Press::Char('q') => self.current = None,
            Press::Key(KeyCode::Left | KeyCode::BackTab) => self.current = previous,
            Press::Key(KeyCode::Right | KeyCode::Tab) => self.current = next,
            // A file opens on its first hunk, whatever stands above that.
            Press::Char('n') => match starts.skip(1).find(|start| *start > hunks.top) {
                Some(start) => hunks.top = start,
                None => self.current = next,
            },
            Press::Char('p') => match starts.rev().find(|start| *start < hunks.top) {
                Some(start) => hunks.top = start,
                None => self.current = previous,
            },
            Press::Char('m') if *is_reviewed => *is_reviewed = false,
            Press::Char('m') => {
                *is_reviewed = true;
                self.current = (at..count).chain(0..at).find(|at| !self.files[*at].is_reviewed).or(self.current);
            }
            press => hunks.key(press),
        }
    }

    fn is_closed(&self) -> bool {
        self.current.is_none()
    }

    fn height(&mut self, _width: u16, available: u16) -> u16 {
        available
    }

    fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Option<Position> {
        let (current, count) = (self.current?, self.files.len());
        let reviewed = self.files.iter().filter(|file| file.is_reviewed).count();
        let title = format!("Changes, {reviewed} of {count} reviewed");
        let mut body = Border { title: &title, keys: &KEYS }.render(area, buffer, theme);
        let list_rows = count.min((body.height / 4).max(1).into()) as u16;
        let list = take_top(&mut body, list_rows);
        let visible = self.files.iter().enumerate().skip(window_start(current, count, list.height));
        for ((at, file), place) in visible.zip(list.rows()) {
            let sign = if file.is_reviewed { "✓ " } else { "  " };
            cells::draw(&list_row(at == current, sign, &file.path, &file.counts, place.width, theme), place, buffer);
        }
        take_top(&mut body, 1);
        self.files[current].hunks.render(body, buffer, theme);
        None
    }
}
