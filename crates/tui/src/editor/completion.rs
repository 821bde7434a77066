//! Completes the word before the caret: a `/command`, its argument, an `@file`, or after Tab any path.

use crossterm::event::KeyEvent;
use frizbee::Config;

use super::arguments::{Arguments, is_typed_in_full};
use super::field::Field;
use super::finder::{Answer, Finder, MAX_FOUND, Query, Request};
use super::menu::{Choice, Menu, ranked};
use super::{Editor, Handled};
use crate::keys::action::*;

const MAX_WORD_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Command,
    Argument,
    /// All of the argument of an extension's command, which may be several words.
    Phrase,
    Mention,
    Path,
}

struct Word {
    kind: Kind,
    start: usize,
    /// Without the sign and the quote that open it.
    text: String,
}

pub(super) struct Completion {
    word: Word,
    pub menu: Menu,
    pub arguments: Option<Arguments>,
    /// The menu still shows the matches for an earlier form of the word.
    is_stale: bool,
    /// What a key asked for before the matches were in.
    wish: Option<Wish>,
}

#[derive(Clone, Copy, PartialEq)]
enum Wish {
    Best,
    /// The same by Enter, which does not wait for an extension a second time.
    Confirmed,
    /// As in a shell: the only match, or what all matches begin with.
    Certain,
}

impl Word {
    fn before_caret(field: &Field, leads: &[String]) -> Option<Self> {
        let before = field.before();
        let near = before.ceil_char_boundary(before.len().saturating_sub(MAX_WORD_BYTES));
        let word_start = |end: usize| near + before[near..end].trim_end_matches(|c| !ends_word(c)).len();
        // A name with spaces stands in quotes.
        let quoted = before[near..].rfind('"').map(|quote| near + quote).filter(|&quote| {
            matches!(&before[word_start(quote)..quote], "" | "@") && !before[quote..].contains(char::is_control)
        });
        let start = Some(word_start(quoted.unwrap_or(before.len()))).filter(|&start| start > near || near == 0)?;
        let word = &before[start..];
        let is_whole = field.after().chars().next().is_none_or(ends_word);
        let (kind, text) = match word.split_at_checked(1) {
            Some(("/", name)) if start == 0 && is_whole && !name.contains('/') => (Kind::Command, name),
            Some(("@", path)) => (Kind::Mention, path),
            _ if near == 0 && is_whole && leads.contains(&lead(&before[..start])) => (Kind::Argument, word),
            _ => (Kind::Path, word),
        };
        Some(Self { kind, start, text: text.trim_start_matches('"').into() })
    }

    fn phrase_before_caret(field: &Field, leads: &[String]) -> Option<Self> {
        let before = Some(field.before()).filter(|before| before.len() <= MAX_WORD_BYTES)?;
        let (command, text) = before.strip_prefix('/')?.split_once(' ')?;
        let is_whole = field.after().chars().next().is_none_or(ends_word) && !text.contains(char::is_control);
        let start = before.len() - text.len();
        (is_whole && leads.iter().any(|lead| lead == command)).then(|| Self {
            kind: Kind::Phrase,
            start,
            text: text.into(),
        })
    }

    fn query(&self) -> Query {
        let is_anchored = ["/", "~/", "./", "../"].iter().any(|anchor| self.text.starts_with(anchor));
        (if self.kind == Kind::Path || is_anchored { Query::Prefix } else { Query::Fuzzy })(self.text.clone())
    }
}

impl Editor {
    /// Follows the word as it is typed. A plain path is followed only once Tab has asked for it.
    pub(super) fn suggest(&mut self, is_asked: bool) {
        let word = Word::before_caret(&self.field, &self.argument_leads);
        let open = self.completion.as_ref().map(|open| (open.word.kind, open.word.start));
        // A file's name is completed inside a phrase as anywhere else.
        let is_file =
            word.as_ref().is_some_and(|word| word.kind == Kind::Mention || open == Some((Kind::Path, word.start)));
        let phrase = Word::phrase_before_caret(&self.field, &self.phrase_leads).filter(|_| !is_file);
        self.follow(phrase.or(word), is_asked);
    }

    fn follow(&mut self, word: Option<Word>, is_asked: bool) {
        let (earlier, Some(word)) = (self.completion.take(), word) else { return };
        let earlier = earlier.filter(|earlier| (earlier.word.kind, earlier.word.start) == (word.kind, word.start));
        self.dismissed.take_if(|start| is_asked || *start != word.start || word.text.is_empty());
        if self.dismissed.is_some() || word.kind == Kind::Path && !is_asked && earlier.is_none() {
            return;
        }
        if word.kind == Kind::Argument {
            let known = earlier.and_then(|earlier| earlier.arguments);
            let arguments = known.unwrap_or_else(|| Arguments::after(lead(&self.field.text()[..word.start]), None));
            let (menu, is_stale) = (arguments.matching(&word.text), arguments.are_awaited());
            self.completion = Some(Completion { word, menu, arguments: Some(arguments), is_stale, wish: None });
            return;
        }
        let (is_stale, mut arguments) = (word.kind != Kind::Command, None);
        if word.kind == Kind::Phrase {
            arguments = Some(Arguments::after(lead(&self.field.text()[..word.start]), Some(word.text.clone())));
        } else if is_stale {
            let finder = self.finder.get_or_insert_with(|| Finder::start(self.cwd.clone(), self.wake.clone()));
            if word.kind == Kind::Mention && earlier.is_none() {
                finder.ask(Request::Reindex);
            }
            finder.ask(Request::Find(word.query()));
        }
        let menu = if is_stale {
            // The old matches stay until the new ones are in, so that the menu does not blink.
            earlier.map(|earlier| Menu { selected: 0, is_steered: false, ..earlier.menu }).unwrap_or_default()
        } else {
            matching_commands(&self.commands, &word.text)
        };
        self.completion = Some(Completion { word, menu, arguments, is_stale, wish: None });
    }

    /// `None` if the key has nothing to do with completion.
    pub(super) fn completion_key(&mut self, key: &KeyEvent) -> Option<Handled> {
        let keys = self.keys.clone();
        let Some(open) = self.completion.as_mut().filter(|open| open.menu.chosen().is_some()) else {
            return keys.is(key, COMPLETE).then(|| {
                self.suggest(true);
                let is_path = self.completion.as_ref().is_some_and(|open| open.word.kind == Kind::Path);
                self.wish(if is_path { Wish::Certain } else { Wish::Best });
                Handled::Yes
            });
        };
        let (Word { kind, start, text }, chosen) = (&open.word, open.menu.chosen()?);
        let is_whole = match kind {
            // With nothing typed or chosen, the command goes without an argument, and may open its picker.
            Kind::Argument => !open.menu.is_steered && (text.is_empty() || is_typed_in_full(chosen, text)),
            // An extension may offer anything, and a late or unrelated value must not displace what was typed.
            Kind::Phrase if !open.menu.is_steered && open.wish != Some(Wish::Best) => {
                let has_nothing_begun = text.is_empty() || text.ends_with(' ');
                has_nothing_begun || open.is_stale || chosen == text || !chosen.starts_with(text)
            }
            _ => chosen == text,
        };
        if keys.is(key, CANCEL) {
            self.dismissed = Some(*start);
            self.completion = None;
        } else if keys.is(key, CONFIRM) && *kind == Kind::Command {
            if chosen[1..].starts_with(text) {
                self.field.replace(0..self.field.caret(), chosen);
            } else if open.menu.selected > 0 {
                self.wish(Wish::Best);
                return Some(Handled::Yes);
            }
            // A mere likeness must not run a command, so a slip goes out as it was typed.
            self.completion = None;
            return Some(Handled::Submit);
        } else if keys.is(key, COMPLETE) {
            self.wish(Wish::Best);
        } else if keys.is(key, CONFIRM) && !is_whole {
            self.wish(Wish::Confirmed);
        } else if !open.menu.steer(&keys, key, self.menu_rows) {
            return None;
        }
        Some(Handled::Yes)
    }

    /// Takes in what the finder has found since the last look.
    pub(super) fn collect_matches(&mut self) {
        while let Some(Answer { query, paths, is_final }) = self.finder.as_ref().and_then(|f| f.answers.try_recv().ok())
        {
            let is_for = |open: &&mut Completion| {
                matches!(open.word.kind, Kind::Mention | Kind::Path) && open.word.query() == query
            };
            let Some(open) = self.completion.as_mut().filter(is_for) else { continue };
            // A row that the user has moved to stays chosen while the walk finds more.
            let kept = open.menu.chosen().filter(|_| open.menu.selected > 0);
            let selected = paths.iter().position(|path| Some(path.as_str()) == kept).unwrap_or(0);
            open.is_stale = paths.is_empty() && !is_final;
            open.menu = Menu { selected, ..paths.into_iter().collect() };
            if let Some(wish) = open.wish.take() {
                self.wish(wish);
            }
        }
    }

    pub(super) fn collect_arguments(&mut self) {
        let Some(open) = &mut self.completion else { return };
        let Some(arguments) = &mut open.arguments else { return };
        if arguments.collect() {
            (open.menu, open.is_stale) = (arguments.matching(&open.word.text), false);
            if let Some(wish) = open.wish.take() {
                self.wish(wish);
            }
        }
    }

    fn wish(&mut self, wish: Wish) {
        let Some(open) = &mut self.completion else { return };
        if open.is_stale && !open.menu.is_steered {
            open.wish = Some(wish);
            return;
        }
        let Some(chosen) = open.menu.chosen() else {
            if open.word.kind == Kind::Phrase {
                self.follow(Word::before_caret(&self.field, &[]), true);
                self.wish(Wish::Certain);
            }
            return;
        };
        let (name, is_done) = match (wish, open.menu.choices.len()) {
            // A value ends in a space if its extension wants one.
            _ if open.word.kind == Kind::Phrase => (chosen, false),
            (Wish::Best | Wish::Confirmed, _) | (_, 1) => (chosen, !chosen.ends_with('/')),
            // The list may have been cut short, and so have more in common than all the matches do.
            (_, MAX_FOUND) => return,
            _ => (open.menu.choices.iter().fold(chosen, |shared, choice| shared_start(shared, &choice.name)), false),
        };
        if !is_done && name == open.word.text {
            return;
        }
        let sign = if open.word.kind == Kind::Mention { "@" } else { "" };
        // A command takes the rest of its line as it stands.
        let is_argument = matches!(open.word.kind, Kind::Argument | Kind::Phrase);
        let quote = if name.contains(char::is_whitespace) && !is_argument { "\"" } else { "" };
        let completed = if is_done { format!("{sign}{quote}{name}{quote} ") } else { format!("{sign}{quote}{name}") };
        let end = self.field.caret() + usize::from(is_done && self.field.after().starts_with(' '));
        self.field.replace(open.word.start..end, completed.as_str());
        self.streak = Default::default();
        open.menu = Menu::default();
        if is_done {
            self.completion = None;
        }
        // What follows a finished word may be an argument.
        if !is_done || self.field.text().starts_with('/') {
            self.suggest(false);
        }
    }
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || c.is_control()
}

/// The words of a command so far, without the slash. Other text has none.
fn lead(text: &str) -> String {
    let call = text.strip_prefix('/').filter(|call| !call.starts_with(' ')).unwrap_or_default();
    call.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The command of that name, then those that begin so in their own order, then the likenesses.
fn matching_commands(commands: &[(String, String)], typed: &str) -> Menu {
    let rank = |name: &str, place| (name != typed, if name.starts_with(typed) { place } else { u32::MAX });
    let found = ranked(commands, typed, &Config::default(), rank);
    found.into_iter().map(|choice| Choice { name: format!("/{}", choice.name), ..choice }).collect()
}

fn shared_start<'a>(one: &'a str, other: &str) -> &'a str {
    &one[..one.floor_char_boundary(one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count())]
}
