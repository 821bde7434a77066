//! The prompt editor: keys and pastes go in, a draft comes out.

mod arguments;
mod completion;
mod content;
mod editing;
mod field;
mod finder;
mod history;
mod layout;
mod menu;
mod paste;
mod search;
mod view;

use std::collections::VecDeque;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::{KeyEvent, KeyEventKind};

pub use self::arguments::ArgumentRequest;
use self::completion::Completion;
use self::content::{Chip, Content};
use self::editing::{Streak, typed};
use self::field::Field;
use self::finder::Finder;
use self::history::History;
use self::search::Search;
use self::view::View;
use crate::desk::Wake;
use crate::keys::{Keymap, action};

const MAX_SENT: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Handled {
    Yes,
    No,
    /// The draft is ready for [`Editor::take`].
    Submit,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Draft {
    /// With each paste in full, and `[image 1]` where the first image stands.
    pub text: String,
    /// With chips as their labels.
    pub shown: String,
    pub images: Vec<ai::Image>,
}

/// A draft that was set aside, with its chips.
#[derive(Default)]
pub struct Saved(Content);

pub struct Editor {
    keys: Arc<Keymap>,
    cwd: PathBuf,
    wake: Wake,
    field: Field,
    view: View,
    streak: Streak,
    /// Newest first.
    cuts: VecDeque<Content>,
    history: History,
    search: Option<Search>,
    commands: Vec<(String, String)>,
    argument_leads: Vec<String>,
    phrase_leads: Vec<String>,
    completion: Option<Completion>,
    menu_rows: u16,
    /// The start of a word whose menu the user has closed.
    dismissed: Option<usize>,
    finder: Option<Finder>,
    /// The latest drafts that had chips, in case they come back from the queue.
    sent: VecDeque<Content>,
    dropped: Vec<paste::Dropped>,
}

impl Editor {
    /// Touches no file: the history and the project's files are read when they are first needed.
    pub fn new(keys: Arc<Keymap>, cwd: PathBuf, history_file: Option<PathBuf>, wake: Wake) -> Self {
        Self {
            keys,
            cwd,
            wake,
            field: Field::default(),
            view: View::default(),
            streak: Streak::None,
            cuts: VecDeque::new(),
            history: History::new(history_file),
            search: None,
            commands: Vec::new(),
            argument_leads: Vec::new(),
            phrase_leads: Vec::new(),
            completion: None,
            menu_rows: menu::USUAL_ROWS,
            dismissed: None,
            finder: None,
            sent: VecDeque::new(),
            dropped: Vec::new(),
        }
    }

    pub(crate) fn set_keys(&mut self, keys: Arc<Keymap>) {
        self.keys = keys;
    }

    pub(crate) fn limit_menus(&mut self, rows: Option<u16>) {
        self.menu_rows = rows.unwrap_or(menu::USUAL_ROWS);
    }

    /// Each is a name without its slash, and a description.
    pub fn set_commands(&mut self, commands: Vec<(String, String)>) {
        self.commands = commands;
        if self.completion.is_some() {
            self.suggest(false);
        }
    }

    /// The word after any of these, such as `model` or `mcp login`, is completed from a list that the editor asks for.
    pub fn set_argument_leads(&mut self, leads: Vec<String>) {
        self.argument_leads = leads;
    }

    /// After any of these commands the argument is completed as a whole, and the editor asks again at each change.
    pub fn set_phrase_leads(&mut self, leads: Vec<String>) {
        self.phrase_leads = leads;
    }

    /// Wake the editor after answering it.
    pub fn take_argument_request(&mut self) -> Option<ArgumentRequest> {
        self.completion.as_mut()?.arguments.as_mut()?.request.take()
    }

    pub fn key(&mut self, key: KeyEvent) -> Handled {
        if key.kind == KeyEventKind::Release {
            return Handled::No;
        }
        let streak = mem::take(&mut self.streak);
        if let Some(search) = self.search.take() {
            return self.search_key(search, &key);
        }
        if let Streak::Jumping { is_forward } = streak {
            typed(&key).into_iter().for_each(|target| self.jump(target, is_forward));
            return Handled::Yes;
        }
        if self.keys.is(&key, action::SEARCH_HISTORY) {
            self.settle();
            self.search = Some(Search::new(self.history.prompts()));
            return Handled::Yes;
        }
        if let Some(handled) = self.completion_key(&key) {
            return handled;
        }
        let handled = self.edit(&key, streak);
        if self.streak == Streak::Typing || self.keys.is(&key, action::DELETE_BACK) {
            self.suggest(false);
        } else if handled != Handled::No {
            self.completion = None;
        }
        handled
    }

    pub fn paste(&mut self, text: &str) {
        if let Some(search) = &mut self.search {
            return search.revise(|query| query.push_str(text.replace(char::is_control, " ").trim()));
        }
        // To a command, a path is an argument.
        let is_command = self.is_shell() || self.field.text().starts_with('/');
        if !is_command {
            self.dropped.extend(paste::Dropped::read(text, &self.cwd, self.wake.clone()));
        }
        self.settle().insert(paste::text(text));
    }

    /// Turns the pasted paths whose images have been read into chips.
    pub(crate) fn collect_pastes(&mut self) {
        let read: Vec<_> = self.dropped.extract_if(.., |dropped| dropped.is_read()).collect();
        read.into_iter().for_each(|dropped| self.replace_path(dropped));
    }

    /// The same, but it waits for those that are still being read.
    pub(crate) fn finish_pastes(&mut self) {
        mem::take(&mut self.dropped).into_iter().for_each(|dropped| self.replace_path(dropped));
    }

    fn replace_path(&mut self, dropped: paste::Dropped) {
        let Some((path, chip)) = dropped.finish() else { return };
        let Some(start) = self.field.text().rfind(&path) else { return };
        let field = self.settle();
        let (caret, from_end) = (field.caret(), field.after().len());
        field.replace(start..start + path.len(), chip);
        field.move_to(if caret < start + path.len() { caret.min(start) } else { field.text().len() - from_end });
    }

    pub fn attach_image(&mut self, image: ai::Image) {
        self.settle().insert(Chip::Image { path: None, image: image.into() });
    }

    pub fn insert(&mut self, text: &str) {
        self.settle().insert(text);
    }

    /// Puts text ahead of the draft, as a paragraph of its own. The caret keeps its place in the draft.
    pub fn prepend(&mut self, text: &str) {
        self.prepend_content(text.into());
    }

    /// Prepends a message that was sent but has not landed, with the chips that it had.
    pub(crate) fn give_back(&mut self, text: &str, images: Vec<ai::Image>) {
        if let Some(content) = self.sent.iter().find(|sent| sent.expanded() == text && sent.images() == images) {
            return self.prepend_content(content.clone());
        }
        self.prepend(text);
        images.into_iter().for_each(|image| self.attach_image(image));
    }

    pub fn save(&self) -> Saved {
        Saved(self.field.content().clone())
    }

    pub fn restore(&mut self, saved: Saved) {
        self.settle().replace_all(saved.0);
    }

    fn prepend_content(&mut self, mut content: Content) {
        if !self.is_empty() && !content.text().is_empty() {
            content.append("\n\n".into());
        }
        let field = self.settle();
        let from_end = field.after().len();
        field.replace(0..0, content);
        field.move_to(field.text().len() - from_end);
    }

    pub fn is_empty(&self) -> bool {
        self.field.text().is_empty()
    }

    /// The draft with its chips expanded.
    pub fn text(&self) -> String {
        self.field.content().expanded()
    }

    /// Chips that the new text still holds in full stay chips, so images survive a trip through another editor.
    pub fn set_text(&mut self, text: &str) {
        let field = self.settle();
        field.replace_all(field.content().revised(text));
    }

    /// Undo brings the draft back.
    pub fn clear(&mut self) {
        self.history.rewind();
        self.set_text("");
    }

    /// Empties the editor, and adds the draft to the history.
    pub fn take(&mut self) -> Draft {
        self.finish_pastes();
        let (draft, field) = (self.draft(), mem::take(self.settle()));
        if field.text().contains(content::MARK) {
            self.sent.push_front(field.content().clone());
            self.sent.truncate(MAX_SENT);
        }
        self.history.add(field.content().clone().without_images());
        draft
    }

    pub fn draft(&self) -> Draft {
        let content = self.field.content();
        Draft { text: content.expanded(), shown: content.shown(), images: content.images() }
    }

    pub(crate) fn is_exactly(&self, text: &str) -> bool {
        self.field.text() == text
    }

    /// Whether something is open that Esc would close.
    pub fn has_popup(&self) -> bool {
        self.search.is_some()
            || self.completion.as_ref().is_some_and(|open| open.menu.chosen().is_some())
            || matches!(self.streak, Streak::Jumping { .. })
    }

    fn is_shell(&self) -> bool {
        self.field.text().starts_with('!')
    }

    /// Ends whatever keys had under way, ahead of a change that comes from elsewhere.
    fn settle(&mut self) -> &mut Field {
        (self.streak, self.search, self.completion, self.dismissed) = (Streak::None, None, None, None);
        &mut self.field
    }
}
