//! The list of choices under the draft.

use crossterm::event::KeyEvent;
use frizbee::{Config, Matcher};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::cells;
use crate::keys::{Keymap, action};
use crate::text;
use crate::theme::{Theme, Tone};

pub(super) const USUAL_ROWS: u16 = 8;

pub(super) struct Choice {
    pub name: String,
    pub detail: String,
}

impl From<String> for Choice {
    fn from(name: String) -> Self {
        Self { name, detail: String::new() }
    }
}

#[derive(Default)]
pub(super) struct Menu {
    pub choices: Vec<Choice>,
    pub selected: usize,
    pub is_steered: bool,
}

impl<T: Into<Choice>> FromIterator<T> for Menu {
    fn from_iter<I: IntoIterator<Item = T>>(choices: I) -> Self {
        Self { choices: choices.into_iter().map(T::into).collect(), ..Self::default() }
    }
}

impl Menu {
    pub(super) fn chosen(&self) -> Option<&str> {
        self.choices.get(self.selected).map(|choice| choice.name.as_str())
    }

    /// Returns whether the key was one that moves the selection.
    pub(super) fn steer(&mut self, keys: &Keymap, key: &KeyEvent, page: u16) -> bool {
        let count = self.choices.len().max(1);
        self.selected = match () {
            _ if keys.is(key, action::LIST_UP) => (self.selected + count - 1) % count,
            _ if keys.is(key, action::LIST_DOWN) => (self.selected + 1) % count,
            _ if keys.is(key, action::LIST_PAGE_UP) => self.selected.saturating_sub(page.into()),
            _ if keys.is(key, action::LIST_PAGE_DOWN) => (self.selected + usize::from(page)).min(count - 1),
            _ => return false,
        };
        self.is_steered = true;
        true
    }

    pub(super) fn height(&self, most: u16) -> u16 {
        self.choices.len().min(most.into()) as u16
    }

    pub(super) fn render(&self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let (width, height) = (usize::from(area.width).saturating_sub(2), usize::from(area.height));
        let top = self.selected.saturating_sub(height / 2).min(self.choices.len().saturating_sub(height));
        let described = self.choices.iter().filter(|choice| !choice.detail.is_empty());
        let column = described.map(|choice| choice.name.len()).max().unwrap_or(0).min(width / 2);
        for (row, (index, choice)) in area.rows().zip(self.choices.iter().enumerate().skip(top)) {
            let (pointer, tone) = if index == self.selected { ("→ ", Tone::Accent) } else { ("  ", Tone::Text) };
            let name = text::line(&choice.name, width);
            let used = cells::width(&name);
            let gap = column.saturating_sub(used) + 2;
            let detail = text::line(&choice.detail, width.saturating_sub(used + gap));
            let line = Line::from_iter([
                Span::styled(format!("{pointer}{name}"), theme.style(tone)),
                Span::styled(" ".repeat(gap) + &detail, theme.style(Tone::Dim)),
            ]);
            cells::draw(&line, row, buffer);
        }
    }
}

/// The described names that are like `typed`: by `rank`, which is given each name and its place, and then by likeness.
pub(super) fn ranked<K: Ord>(
    described: &[(String, String)],
    typed: &str,
    config: &Config,
    rank: impl Fn(&str, u32) -> K,
) -> Vec<Choice> {
    // Owned, as in every other list: the matcher is a megabyte of code for each type that it is given.
    let names: Vec<_> = described.iter().map(|(name, _)| name.clone()).collect();
    let mut matches = Matcher::new(typed, config).match_list(&names);
    matches.sort_by_key(|found| rank(&names[found.index as usize], found.index));
    let found = matches.iter().map(|found| described[found.index as usize].clone());
    found.map(|(name, detail)| Choice { name, detail }).collect()
}
