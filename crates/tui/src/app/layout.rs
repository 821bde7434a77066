//! Shares the rows out, from the bottom up, and draws a frame.

use coding_agent::api::Placement;
use coding_agent::config::{ExitOutput, TuiMode};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use crate::app::footer::Footer;
use crate::app::{App, strip};
use crate::cells;
use crate::roster::RosterTask;
use crate::terminal::{self, Frame, Painter};
use crate::text;
use crate::theme::Tone;

/// Below this, the rules around the editor give their rows to the transcript.
const ROOMY_ROWS: u16 = 8;

impl App {
    pub(super) fn draw(&mut self) {
        let frame = self.compose();
        let mut bytes = self.shown().take_output();
        let title = self.extension_title().unwrap_or_else(|| self.window_title());
        if title != self.title {
            bytes.extend(format!("\x1b]0;{title}\x07").as_bytes());
            self.title = title;
        }
        let shows_progress = self.config.settings.terminal.show_terminal_progress && self.is_working();
        bytes.extend(self.tab_progress.show(shows_progress));
        let shown = self.visit.as_ref().map_or(&self.transcript, |visit| &visit.transcript);
        bytes.extend(self.painter.paint(&frame, shown.graphics()).as_bytes());
        terminal::write(&bytes);
    }

    fn compose(&mut self) -> Frame {
        let (width, height) = self.size;
        let mut foot = self.widgets(Placement::BelowEditor);
        foot.truncate(usize::from(height / 4));
        foot.push(self.footer());
        let (mut left, (_, editor_width)) = (height, self.editor_columns());
        let mut take = |wanted: &mut dyn FnMut(u16) -> u16| {
            let rows = wanted(left).min(left);
            left -= rows;
            rows
        };
        let footer = take(&mut |left| if left > 2 { foot.len() as u16 } else { 0 });
        let lower_rule = take(&mut |_| (height >= ROOMY_ROWS).into());
        // A dialog draws its own, with its title.
        let upper_rule = take(&mut |_| if self.dialogs.is_empty() { lower_rule } else { 0 });
        let is_asking = !self.asks.is_empty() && self.dialogs.is_empty();
        let input = take(&mut |left| match (self.dialogs.last_mut(), &self.search) {
            (Some(dialog), _) => dialog.height(width, left),
            (None, Some(_)) => 1,
            (None, None) => self.editor.height(editor_width, (left / if is_asking { 4 } else { 2 }).max(1)).max(1),
        });
        let ask = take(&mut |left| match self.asks.front_mut().filter(|_| is_asking) {
            Some(ask) => ask.dialog.height(width, left - left / 6),
            None => 0,
        });
        let notes = self.notes();
        let noted = take(&mut |_| notes.len() as u16);
        let strip = [self.strip(), self.widgets(Placement::AboveEditor)].concat();
        let beside = take(&mut |left| (strip.len() as u16).min(left.div_ceil(2)));

        let transcript = self.visit.as_mut().map_or(&mut self.transcript, |visit| &mut visit.transcript);
        let (mut settled, mut live) = (Vec::new(), Vec::new());
        if self.mode == TuiMode::Regular {
            settled = transcript.take_settled(width, &self.theme);
            live = transcript.unsettled(width, &self.theme);
            live.drain(..live.len().saturating_sub(left.into()));
        }
        let shown = if self.mode == TuiMode::Regular { live.len() as u16 } else { left };
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, height - left + shown));
        let mut top = 0;
        let [shown, beside, noted, ask, upper_rule, input, lower_rule, footer] =
            [shown, beside, noted, ask, upper_rule, input, lower_rule, footer].map(|rows| {
                top += rows;
                Rect::new(0, top - rows, width, rows)
            });

        if self.mode == TuiMode::Fullscreen {
            transcript.render(shown, &mut buffer, &self.theme);
        }
        let rule = self.rule(self.state(), &self.hint());
        for (lines, area) in [
            (live, shown),
            (strip, beside),
            (notes, noted),
            (vec![rule], upper_rule),
            (vec![self.rule(None, "")], lower_rule),
            (foot, footer),
        ] {
            lines.iter().zip(area.rows()).for_each(|(line, row)| cells::draw(line, row, &mut buffer));
        }
        let mut cursor = self.render_input(input, &mut buffer);
        if let Some(front) = self.asks.front_mut().filter(|_| !ask.is_empty()) {
            let own = front.dialog.render(ask, &mut buffer, &self.theme);
            cursor = if front.takes_keys_from.is_some() { own } else { cursor };
        }
        Frame { settled, cursor: cursor.filter(|cursor| buffer.area.contains(*cursor)), buffer }
    }

    fn render_input(&mut self, area: Rect, buffer: &mut Buffer) -> Option<Position> {
        match (self.dialogs.last_mut(), &self.search) {
            _ if area.is_empty() => None,
            (Some(dialog), _) => dialog.render(area, buffer, &self.theme),
            (None, Some(search)) => {
                let is_missing = !search.is_found && !search.query.text().is_empty();
                let label = Span::styled(" Find ", self.theme.style(Tone::Accent));
                let x = (label.width() as u16).min(area.width - 1);
                label.render(area, buffer);
                let field = Rect { x, width: area.width - x, ..area };
                buffer.set_style(field, self.theme.style(if is_missing { Tone::Error } else { Tone::Text }));
                Some(search.query.render(field, buffer, &self.theme))
            }
            (None, None) => {
                let (x, width) = self.editor_columns();
                Some(self.editor.render(Rect { x, width, ..area }, buffer, &self.theme))
            }
        }
    }

    /// Its first column and its width. Without padding, it lines up with the transcript's prompts.
    fn editor_columns(&self) -> (u16, u16) {
        let (width, padding) = (self.size.0, self.config.settings.editor_padding());
        if width > 8 + 2 * padding { (1 + padding, width - 1 - 2 * padding) } else { (0, width) }
    }

    fn strip(&self) -> Vec<Line<'static>> {
        let (steps, jobs) =
            self.status.as_ref().map(|status| (&status.steps[..], &status.jobs[..])).unwrap_or_default();
        // A dialog needs the room more, and the board would only be repeated.
        let roster = Some(self.roster.borrow()).filter(|_| self.dialogs.is_empty());
        let steps = if roster.is_some() && self.visit.is_none() { steps } else { &[] };
        let mut lines = strip::lines(roster.as_deref(), steps, jobs, self.size.0, &self.theme);
        let has_tasks = roster.is_some_and(|roster| roster.tasks().any(RosterTask::deserves_row));
        if (has_tasks || jobs.is_empty() && !lines.is_empty()) && self.size.1 >= 2 * ROOMY_ROWS {
            let hint = if has_tasks { format!("{} opens the board", self.board_key()) } else { String::new() };
            lines.insert(0, self.rule(None, &hint));
        }
        lines
    }

    /// A line across the screen, with words let into each end. The hint gives way first, clause by clause.
    fn rule(&self, state: Option<(Tone, String)>, hint: &str) -> Line<'static> {
        let width = usize::from(self.size.0);
        let dashes = |count: usize| Span::styled("─".repeat(count), self.theme.style(Tone::Border));
        let words = |tone, words: &str| Span::styled(format!(" {words} "), self.theme.style(tone));
        let state = state.map(|(tone, state)| words(tone, &text::line(&state, width.saturating_sub(4))));
        let room = width.saturating_sub(4 + state.as_ref().map_or(0, |state| cells::width(&state.content)));
        let mut shorter = std::iter::successors(Some(hint), |hint| Some(hint.split_once(", ")?.1));
        let hint = shorter.find(|hint| !hint.is_empty() && hint.width() + 3 <= room).map(|hint| words(Tone::Dim, hint));
        let middle = dashes(room - hint.as_ref().map_or(0, Span::width));
        [Some(dashes(2)), state, Some(middle), hint, Some(dashes(2))].into_iter().flatten().collect()
    }

    fn footer(&self) -> Line<'static> {
        let (cwd, home) = (&self.launch.folders.cwd, self.config.home.as_deref());
        let (branch, status) = (self.branch.as_deref(), self.status.as_ref());
        let workers_cost = self.roster.borrow().cost;
        Footer { cwd, home, branch, status, workers_cost, is_planning: self.launch.is_planning }
            .line(self.size.0, &self.theme)
    }

    /// Leaves the conversation, any unsent draft and the way back in the terminal's own scrollback.
    pub(super) fn print_farewell(&mut self, suspended: Option<String>) {
        let width = self.size.0;
        let mut lines = Vec::new();
        if self.mode == TuiMode::Regular || self.config.settings.fullscreen_exit_output == ExitOutput::Transcript {
            lines = self.transcript.take_settled(width, &self.theme);
            lines.extend(self.transcript.unsettled(width, &self.theme));
        }
        terminal::write(&self.transcript.take_output());
        let mut farewell = Painter::scrollback(&lines, width, self.transcript.graphics());
        if !self.editor.is_empty() {
            farewell += &format!("\nNot sent: {}\n", text::inert(&self.editor.text()));
        }
        if let Some(status) = self.status.as_ref().filter(|status| status.is_stored) {
            farewell.extend(suspended.map(|live| format!("\nSuspended until you resume: {live}")));
            farewell += &format!("\nTo resume: pi --session {}\n", text::inert(&status.id));
        }
        terminal::write(farewell.as_bytes());
    }
}
