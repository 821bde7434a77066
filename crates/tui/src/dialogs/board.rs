//! Every task, under the one that it waits for or verifies, with keys that act on the chosen one.

use std::collections::HashMap;

use coding_agent::api::TaskView;
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::Widget;
use tokio::sync::watch;

use crate::cells;
use crate::dialogs::Dialog;
use crate::dialogs::border::{Border, list_row, take_bottom, window_start};
use crate::dialogs::press::Press;
use crate::render;
use crate::roster::{Roster, RosterTask, Urgency};
use crate::text;
use crate::theme::{Theme, Tone};
use crate::words;

const LIST_ROWS: usize = 10;
const FACT_ROWS: u16 = 5;
const MAX_DEPTH: usize = 4;
/// Below this, a row leaves its time and cost to the facts.
const WIDE: u16 = 56;
const METER_COLUMNS: usize = 15;

pub(crate) enum Act {
    Open(TaskView),
    Interrupt(TaskView),
    Resume(TaskView),
    Cancel(TaskView),
    Accept(TaskView),
    Retire(TaskView),
    PauseAll(bool),
}

pub(crate) struct BoardDialog {
    roster: watch::Receiver<Roster>,
    act: Box<dyn Fn(Act) + Send>,
    /// An id, so that a key acts on the task that was chosen however the list has changed since.
    chosen: Option<String>,
    is_filtered: bool,
    is_closed: bool,
}

impl BoardDialog {
    /// Opens on the task that needs the user most.
    pub(crate) fn new(roster: watch::Receiver<Roster>, act: impl Fn(Act) + Send + 'static) -> Self {
        let neediest =
            |roster: &Roster| Some(roster.tasks().min_by_key(|task| (task.is_goal(), task.urgency()))?.view.id.clone());
        let chosen = neediest(&roster.borrow());
        Self { roster, act: Box::new(act), chosen, is_filtered: false, is_closed: false }
    }

    /// Each task with its depth.
    fn rows<'a>(&self, roster: &'a Roster) -> Vec<(usize, &'a RosterTask)> {
        if self.is_filtered {
            return roster.tasks().filter(|task| task.urgency() <= Urgency::Failed).map(|task| (0, task)).collect();
        }
        let mut children: HashMap<Option<&str>, Vec<&RosterTask>> = HashMap::new();
        for task in roster.tasks() {
            let parent = task.view.verifies.as_deref().or(task.view.depends_on.last().map(String::as_str));
            children.entry(parent.filter(|id| roster.task(id).is_some())).or_default().push(task);
        }
        let mut below = |parent, depth| {
            let mut tasks = children.remove(&parent).unwrap_or_default();
            tasks.sort_by_key(|task| !task.is_goal() && task.view.verifies.is_none());
            tasks.into_iter().rev().map(move |task| (depth, task))
        };
        let (mut rows, mut stack) = (Vec::new(), Vec::from_iter(below(None, 0)));
        while let Some((depth, task)) = stack.pop() {
            rows.push((depth, task));
            stack.extend(below(Some(&task.view.id), depth + 1));
        }
        rows
    }

    fn position(&self, rows: &[(usize, &RosterTask)]) -> Option<usize> {
        rows.iter().position(|(_, task)| Some(&task.view.id) == self.chosen.as_ref())
    }

    fn step(&mut self, distance: isize) {
        let roster = self.roster.borrow();
        let rows = self.rows(&roster);
        let at = self.position(&rows).map_or(0, |at| at.saturating_add_signed(distance));
        self.chosen = rows.get(at).or(rows.last()).map(|(_, task)| task.view.id.clone());
    }

    fn on_chosen(&mut self, act: fn(TaskView) -> Act) {
        let view = self.chosen.as_ref().and_then(|id| Some(self.roster.borrow().task(id)?.view.clone()));
        let Some(act) = view.map(act) else { return };
        self.is_closed = matches!(act, Act::Open(_));
        (self.act)(act);
    }

    fn keys(&self) -> [&'static str; 9] {
        let filter = if self.is_filtered { "tab all" } else { "tab needs you" };
        let pause = if self.roster.borrow().is_paused { "p resume all" } else { "p pause all" };
        ["enter open", filter, "i interrupt", "r resume", "c cancel", "a accept", "x retire", pause, "esc close"]
    }
}

impl Dialog for BoardDialog {
    fn key(&mut self, key: KeyEvent) {
        match key.into() {
            Press::Cancel | Press::Key(KeyCode::Char('w')) => self.is_closed = true,
            Press::Key(KeyCode::Up) | Press::Char('k') => self.step(-1),
            Press::Key(KeyCode::Down) | Press::Char('j') => self.step(1),
            Press::Key(KeyCode::PageUp) => self.step(-(LIST_ROWS as isize)),
            Press::Key(KeyCode::PageDown) => self.step(LIST_ROWS as isize),
            Press::Key(KeyCode::Tab) => {
                self.is_filtered ^= true;
                self.step(0);
            }
            Press::Key(KeyCode::Enter) => self.on_chosen(Act::Open),
            Press::Char('i') => self.on_chosen(Act::Interrupt),
            Press::Char('r') => self.on_chosen(Act::Resume),
            Press::Char('c') => self.on_chosen(Act::Cancel),
            Press::Char('a') => self.on_chosen(Act::Accept),
            Press::Char('x') => self.on_chosen(Act::Retire),
            Press::Char('p') => (self.act)(Act::PauseAll(!self.roster.borrow().is_paused)),
            _ => {}
        }
    }

    fn is_list(&self) -> bool {
        true
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn height(&mut self, width: u16, available: u16) -> u16 {
        self.step(0);
        let rows = self.roster.borrow().tasks().count().clamp(1, LIST_ROWS) + usize::from(FACT_ROWS);
        // What a key did is told in the transcript, so some of that stays in view.
        Border { title: "", keys: &self.keys() }.height(rows, width, available - available / 6)
    }

    fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Option<Position> {
        let (keys, roster) = (self.keys(), self.roster.borrow());
        let rows = self.rows(&roster);
        let chosen = self.position(&rows);
        let title = format!(
            "{}{} {}/{}  {}",
            if self.is_filtered { "Needs you" } else { "Workers" },
            if roster.is_paused { ", all paused" } else { "" },
            chosen.map_or(0, |at| at + 1),
            rows.len(),
            words::dollars(roster.cost),
        );
        let mut body = Border { title: &title, keys: &keys }.render(area, buffer, theme);
        let Some(chosen) = chosen else {
            Line::styled("  nothing needs you", theme.style(Tone::Dim)).render(body, buffer);
            return None;
        };
        if body.height > FACT_ROWS + u16::from(rows.len() > 1) {
            let (place, facts) = (take_bottom(&mut body, FACT_ROWS), rows[chosen].1.facts());
            // The first may wrap into the rows that the others leave.
            let spare = usize::from(FACT_ROWS).saturating_sub(facts.len()).max(1);
            let lines = facts.iter().enumerate().flat_map(|(index, fact)| {
                let room = if index == 0 { spare } else { 1 };
                let fact = text::line(fact, usize::from(place.width) * room);
                render::plain(&fact, theme.style(Tone::Text), place.width.max(1)).into_iter().take(room)
            });
            lines.zip(place.rows().skip(1)).for_each(|(row, place)| cells::draw(&row.line, place, buffer));
        }
        let visible = rows.iter().enumerate().skip(window_start(chosen, rows.len(), body.height));
        for ((at, (depth, task)), place) in visible.zip(body.rows()) {
            let indent = if *depth == 0 { String::new() } else { "  ".repeat(depth.min(&MAX_DEPTH) - 1) + "└ " };
            let meters =
                if place.width < WIDE { String::new() } else { format!(" {:>METER_COLUMNS$}", task.meters(true)) };
            let (note, (sign, tone)) = (format!(" {}{meters}", task.status()), task.sign());
            let width = place.width.saturating_sub(note.len() as u16);
            let mut line = list_row(at == chosen, &format!("{sign} {indent}"), &task.name(), "", width, theme);
            line.push_span(if at == chosen {
                note.into()
            } else {
                ratatui::text::Span::styled(note, theme.style(tone))
            });
            cells::draw(&line, place, buffer);
        }
        None
    }
}
