//! The row that takes the editor's place while the transcript is searched.

use crossterm::event::{KeyCode, KeyEvent};

use crate::app::App;
use crate::dialogs::Field;
use crate::keys::action;

#[derive(Default)]
pub(super) struct SearchBar {
    pub query: Field,
    pub is_found: bool,
}

impl App {
    /// A search starts at the end, so its next match is further up.
    pub(super) fn search_key(&mut self, key: KeyEvent) {
        let is = |id| self.keys.is(&key, id);
        if is(action::CLOSE_SEARCH) || is(action::CANCEL) {
            self.edit_query(|query| *query = Field::default());
            self.search = None;
        } else if is(action::NEXT_MATCH) || key.code == KeyCode::Up {
            self.shown().next_match(false);
        } else if is(action::PREVIOUS_MATCH) || key.code == KeyCode::Down {
            self.shown().next_match(true);
        } else {
            self.edit_query(|query| _ = query.key(key));
        }
    }

    pub(super) fn edit_query(&mut self, edit: impl FnOnce(&mut Field)) {
        if let Some(mut search) = self.search.take() {
            let before = search.query.text().to_owned();
            edit(&mut search.query);
            if search.query.text() != before {
                search.is_found = self.shown().search(search.query.text());
            }
            self.search = Some(search);
        }
    }
}
