//! Searches earlier prompts for words, newest first.

use crossterm::event::KeyEvent;
use unicode_segmentation::UnicodeSegmentation;

use super::content::Content;
use super::editing::typed;
use super::menu::Menu;
use super::{Editor, Handled};
use crate::keys::action::*;

const MAX_MATCHES: usize = 100;

#[derive(Default)]
pub(super) struct Search {
    pub query: String,
    pub menu: Menu,
    /// Each with its whole text in lower case.
    prompts: Vec<(Content, String)>,
    /// The prompt behind each choice of the menu.
    matches: Vec<usize>,
}

impl Search {
    pub(super) fn new(prompts: &[Content]) -> Self {
        let prompts = prompts.iter().map(|prompt| (prompt.clone(), prompt.expanded().to_lowercase())).collect();
        let mut search = Self { prompts, ..Self::default() };
        search.revise(String::clear);
        search
    }

    pub(super) fn revise(&mut self, change: impl FnOnce(&mut String)) {
        change(&mut self.query);
        let query = self.query.to_lowercase();
        let has_words = |&index: &usize| query.split_whitespace().all(|word| self.prompts[index].1.contains(word));
        self.matches = (0..self.prompts.len()).rev().filter(has_words).take(MAX_MATCHES).collect();
        self.menu = self.matches.iter().map(|&index| self.prompts[index].0.shown()).collect();
    }
}

impl Editor {
    pub(super) fn search_key(&mut self, mut search: Search, key: &KeyEvent) -> Handled {
        let is = |id| self.keys.is(key, id);
        match typed(key) {
            _ if is(CANCEL) => return Handled::Yes,
            _ if is(CONFIRM) || is(COMPLETE) => {
                if let Some(&index) = search.matches.get(search.menu.selected) {
                    self.field.replace_all(search.prompts.swap_remove(index).0);
                }
                return Handled::Yes;
            }
            _ if is(SEARCH_HISTORY) => search.menu.selected = (search.menu.selected + 1) % search.matches.len().max(1),
            _ if is(CUT_TO_START) => search.revise(String::clear),
            _ if is(CUT_WORD_BACK) => {
                search.revise(|query| query.truncate(query.trim_end().rfind(' ').map_or(0, |space| space + 1)));
            }
            _ if is(DELETE_BACK) => {
                search.revise(|query| query.truncate(query.grapheme_indices(true).next_back().map_or(0, |last| last.0)))
            }
            Some(c) => search.revise(|query| query.push(c)),
            None => _ = search.menu.steer(&self.keys, key, self.menu_rows),
        }
        self.search = Some(search);
        Handled::Yes
    }
}
