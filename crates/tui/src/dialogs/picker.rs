//! A list to pick from, which typing narrows.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use frizbee::{Config, Matcher};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::Widget;
use tokio::sync::{mpsc, oneshot, watch};

use crate::cells;
use crate::dialogs::border::{Border, list_row, take_bottom, take_top, window_start};
use crate::dialogs::press::Press;
use crate::dialogs::reply::Reply;
use crate::dialogs::{Dialog, Field};
use crate::keys::Keymap;
use crate::theme::{Theme, Tone};
use crate::{render, text};

const LIST_ROWS: usize = 10;
const PREVIEW_ROWS: u16 = 4;

pub(crate) struct Item<T> {
    pub value: T,
    pub label: String,
    pub note: String,
    /// Shown under the list while the item is chosen.
    pub preview: String,
    pub is_marked: bool,
    /// Lines of a tree, ahead of the label.
    pub indent: String,
}

impl<T> Item<T> {
    pub(crate) fn new(value: T, label: impl Into<String>, note: impl Into<String>) -> Self {
        let (label, note) = (label.into(), note.into());
        Self { value, label, note, preview: String::new(), is_marked: false, indent: String::new() }
    }

    pub(crate) fn marked(self, is_marked: bool) -> Self {
        Self { is_marked, ..self }
    }
}

pub(crate) struct Picked<T> {
    pub value: T,
    /// The action whose key was pressed in place of Enter.
    pub action: Option<&'static str>,
    pub marked: Vec<T>,
}

/// What a key of the caller's own does to the picker.
pub(crate) enum Reaction<T> {
    Pick(&'static str),
    Retitle(String),
    /// The choice goes to the item at `chosen`, if that matches what is typed.
    Show {
        title: String,
        items: Vec<Item<T>>,
        chosen: usize,
    },
    /// Marks, or unmarks, all that match what is typed.
    MarkAll(bool),
    /// Marks all that are like the chosen one by this test, or unmarks them if they are marked already.
    MarkAlike(fn(&T, &T) -> bool),
    /// Swaps the chosen item with the one this many rows below it.
    Move(isize),
}

/// A key, as the caller's controls see it.
pub(crate) struct Stroke<'a, T> {
    keys: &'a Keymap,
    key: &'a KeyEvent,
    pub chosen: Option<&'a T>,
    pub typed: &'a str,
}

impl<T> Stroke<'_, T> {
    pub(crate) fn is(&self, action: &str) -> bool {
        self.keys.is(self.key, action)
    }
}

/// Sees each key first.
type Controls<T> = Box<dyn FnMut(&Stroke<T>) -> Option<Reaction<T>> + Send>;

/// What is wanted of a picker whose items are found elsewhere.
#[derive(Clone, Default)]
pub(crate) struct Query {
    pub text: String,
    /// Tab turns this on and off.
    pub is_wide: bool,
}

enum Kind<T> {
    One,
    Many,
    Searched(watch::Sender<Query>, mpsc::Receiver<Vec<Item<T>>>),
}

pub(crate) struct Picker<T> {
    title: String,
    kind: Kind<T>,
    hints: Vec<String>,
    controls: Option<(Arc<Keymap>, Controls<T>)>,
    items: Vec<Item<T>>,
    /// Positions in `items`, best match first.
    matches: Vec<usize>,
    chosen: usize,
    query: Field,
    reply: Reply<Picked<T>>,
}

impl<T: Clone> Picker<T> {
    /// Opens on the first marked item.
    pub(crate) fn new(title: &str, items: Vec<Item<T>>, reply: oneshot::Sender<Picked<T>>) -> Self {
        Self {
            title: title.into(),
            kind: Kind::One,
            hints: vec!["enter choose".into(), "esc close".into()],
            controls: None,
            matches: (0..items.len()).collect(),
            chosen: items.iter().position(|item| item.is_marked).unwrap_or(0),
            items,
            query: Field::default(),
            reply: Reply::new(reply),
        }
    }

    /// The action's key also picks. `word` says what else it does.
    pub(crate) fn also_picked_by(self, keys: &Arc<Keymap>, action: &'static str, word: &str) -> Self {
        self.controlled(keys, &[(action, word)], move |stroke| stroke.is(action).then_some(Reaction::Pick(action)))
    }

    /// Each hint is an action and a word for what it does.
    pub(crate) fn controlled(
        mut self,
        keys: &Arc<Keymap>,
        hints: &[(&str, &str)],
        controls: impl FnMut(&Stroke<T>) -> Option<Reaction<T>> + Send + 'static,
    ) -> Self {
        self.controls = Some((keys.clone(), Box::new(controls)));
        let bound = hints.iter().map(|(id, word)| (keys.label(id), word)).filter(|(key, _)| !key.is_empty());
        bound.fold(self, |picker, (key, word)| picker.hint(&format!("{key} {word}")))
    }

    pub(crate) fn opened_at(mut self, position: usize) -> Self {
        self.choose(position);
        self
    }

    /// Tab marks and unmarks.
    pub(crate) fn many(mut self) -> Self {
        self.hints[0] = "enter done".into();
        Self { kind: Kind::Many, ..self.hint("tab mark") }
    }

    /// Sends out what is typed, and shows what comes back.
    pub(crate) fn searched(
        mut self,
        tab: &'static str,
        wanted: watch::Sender<Query>,
        found: mpsc::Receiver<Vec<Item<T>>>,
    ) -> Self {
        self.query.paste(&wanted.borrow().text);
        Self { kind: Kind::Searched(wanted, found), ..self.hint(tab) }
    }

    fn hint(mut self, key: &str) -> Self {
        self.hints.insert(self.hints.len() - 1, key.into());
        self
    }

    fn hints(&self) -> Vec<&str> {
        self.hints.iter().map(String::as_str).collect()
    }

    fn choose(&mut self, position: usize) {
        self.chosen = self.matches.iter().position(|at| *at == position).unwrap_or(0);
    }

    /// Says whether the caller's controls took the key.
    fn react(&mut self, key: &KeyEvent) -> bool {
        let chosen = self.matches.get(self.chosen).map(|at| &self.items[*at].value);
        let Some((keys, controls)) = &mut self.controls else { return false };
        match controls(&Stroke { keys, key, chosen, typed: self.query.text() }) {
            Some(Reaction::Pick(action)) => self.pick(Some(action)),
            Some(Reaction::Retitle(title)) => self.title = title,
            Some(Reaction::Show { title, items, chosen }) => {
                (self.title, self.items) = (title, items);
                self.narrow();
                self.choose(chosen);
            }
            Some(Reaction::MarkAll(is_marked)) => {
                self.matches.iter().for_each(|at| self.items[*at].is_marked = is_marked)
            }
            Some(Reaction::MarkAlike(are_alike)) => self.mark_alike(are_alike),
            Some(Reaction::Move(rows)) => self.move_chosen(rows),
            None => return false,
        }
        true
    }

    fn mark_alike(&mut self, are_alike: fn(&T, &T) -> bool) {
        let Some(chosen) = self.matches.get(self.chosen).map(|at| self.items[*at].value.clone()) else { return };
        let alike: Vec<_> = self.items.iter_mut().filter(|item| are_alike(&item.value, &chosen)).collect();
        let is_marked = !alike.iter().all(|item| item.is_marked);
        alike.into_iter().for_each(|item| item.is_marked = is_marked);
    }

    fn move_chosen(&mut self, rows: isize) {
        let from = self.chosen;
        self.step(rows);
        if from != self.chosen {
            self.items.swap(self.matches[from], self.matches[self.chosen]);
        }
    }

    fn narrow(&mut self) {
        let query = self.query.text().trim();
        self.matches = match &self.kind {
            Kind::Searched(wanted, _) => return wanted.send_modify(|search| search.text = query.into()),
            _ if query.is_empty() => (0..self.items.len()).collect(),
            _ => {
                let texts: Vec<_> = self.items.iter().map(|item| format!("{} {}", item.label, item.note)).collect();
                let found = Matcher::from_query(query, &Config::default()).match_list(&texts);
                found.iter().map(|found| found.index as usize).collect()
            }
        };
        self.chosen = 0;
    }

    /// Only ahead of drawing, so that Enter always picks what is on screen.
    fn take_found(&mut self) {
        while let Kind::Searched(_, found) = &mut self.kind
            && let Ok(items) = found.try_recv()
        {
            (self.matches, self.chosen, self.items) = ((0..items.len()).collect(), 0, items);
        }
    }

    fn step(&mut self, rows: isize) {
        self.chosen = self.chosen.saturating_add_signed(rows).min(self.matches.len().saturating_sub(1));
    }

    fn tab(&mut self) {
        match (&self.kind, self.matches.get(self.chosen)) {
            (Kind::Searched(wanted, _), _) => wanted.send_modify(|search| search.is_wide ^= true),
            (Kind::Many, Some(at)) => self.items[*at].is_marked ^= true,
            _ => {}
        }
    }

    fn pick(&mut self, action: Option<&'static str>) {
        if let Some(at) = self.matches.get(self.chosen) {
            let marked = self.items.iter().filter(|item| item.is_marked).map(|item| item.value.clone()).collect();
            self.reply.close(Some(Picked { value: self.items[*at].value.clone(), action, marked }));
        }
    }

    fn preview_rows(&self) -> u16 {
        if self.items.first().is_some_and(|item| !item.preview.is_empty()) { PREVIEW_ROWS } else { 0 }
    }
}

impl<T: Clone + Send> Dialog for Picker<T> {
    fn key(&mut self, key: KeyEvent) {
        match key.into() {
            _ if self.react(&key) => {}
            Press::Cancel => self.reply.close(None),
            Press::Key(KeyCode::Enter) => self.pick(None),
            Press::Key(KeyCode::Tab) => self.tab(),
            Press::Key(KeyCode::Up) | Press::Control('p') => self.step(-1),
            Press::Key(KeyCode::Down) | Press::Control('n') => self.step(1),
            Press::Key(KeyCode::PageUp) => self.step(-(LIST_ROWS as isize)),
            Press::Key(KeyCode::PageDown) => self.step(LIST_ROWS as isize),
            _ if self.query.key(key) => self.narrow(),
            _ => {}
        }
    }

    fn paste(&mut self, text: &str) {
        self.query.paste(text);
        self.narrow();
    }

    fn is_list(&self) -> bool {
        true
    }

    fn is_closed(&self) -> bool {
        self.reply.is_closed()
    }

    fn height(&mut self, width: u16, available: u16) -> u16 {
        self.take_found();
        let rows = 1 + self.items.len().clamp(1, LIST_ROWS) + usize::from(self.preview_rows());
        Border { title: &self.title, keys: &self.hints() }.height(rows, width, available)
    }

    fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Option<Position> {
        let is_wide = matches!(&self.kind, Kind::Searched(wanted, _) if wanted.borrow().is_wide);
        let (reach, count) = (if is_wide { ", everywhere" } else { "" }, self.matches.len());
        let title = format!("{}{reach} {}/{count}", self.title, count.min(self.chosen + 1));
        let mut body = Border { title: &title, keys: &self.hints() }.render(area, buffer, theme);
        let query_rows = u16::from(body.height > 1);
        let cursor = self.query.render(take_top(&mut body, query_rows), buffer, theme);
        let dim = theme.style(Tone::Dim);
        let Some(chosen) = self.matches.get(self.chosen).map(|at| &self.items[*at]) else {
            Line::styled("  nothing found", dim).render(body, buffer);
            return Some(cursor);
        };
        if body.height > self.preview_rows() {
            let place = take_bottom(&mut body, self.preview_rows());
            let preview = text::line(&chosen.preview, place.area() as usize);
            let rows = render::plain(&preview, dim, place.width.max(1));
            rows.iter().zip(place.rows().skip(1)).for_each(|(row, place)| cells::draw(&row.line, place, buffer));
        }
        let visible = self.matches.iter().enumerate().skip(window_start(self.chosen, count, body.height));
        for ((position, at), place) in visible.zip(body.rows()) {
            let Item { label, note, is_marked, indent, .. } = &self.items[*at];
            let sign = format!("{} {indent}", if *is_marked { '●' } else { ' ' });
            cells::draw(&list_row(position == self.chosen, &sign, label, note, place.width, theme), place, buffer);
        }
        Some(cursor)
    }
}
