//! Who gets a key: a dialog, a request that waits, the search, the screen itself, and last the editor.

use std::time::Duration;

use coding_agent::api::Command;
use coding_agent::config::{DoubleEscape, TuiMode};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use tokio::time::Instant;

use crate::app::{App, clipboard};
use crate::commands;
use crate::dialogs::Dialog;
use crate::editor::Handled;
use crate::keys::action;
use crate::terminal::Input;
use crate::transcript::Transcript;

const SECOND_PRESS_WITHIN: Duration = Duration::from_secs(1);
/// How much faster the wheel scrolls with Alt.
const FAST_WHEEL: i32 = 5;
/// The actions that stand for a slash command.
const COMMAND_KEYS: [(&str, &str); 6] = [
    (action::COPY_ANSWER, "copy"),
    (action::SELECT_MODEL, "model"),
    (action::NEW_SESSION, "new"),
    (action::OPEN_TREE, "tree"),
    (action::FORK, "fork"),
    (action::RESUME, "resume"),
];

impl App {
    pub(super) async fn take_input(&mut self, mut input: Input) {
        if let Input::Key(key) = &mut input {
            *key = self.keys.in_latin(*key);
        }
        if self.settle_offer(&input).await {
            return;
        }
        match input {
            Input::Key(key) => {
                self.activity.is_unseen = false;
                self.press(key).await;
                self.collect_answers().await;
            }
            Input::Paste(text) if self.search.is_some() && self.dialogs.is_empty() => {
                self.edit_query(|query| query.paste(text.lines().next().unwrap_or_default()))
            }
            Input::Paste(text) => match self.focused_dialog() {
                Some(dialog) => dialog.paste(&text),
                None => self.editor.paste(&text),
            },
            Input::Mouse(event) => self.mouse(event),
            Input::Background(colour) => {
                self.background = Some(colour);
                self.choose_theme();
            }
        }
    }

    /// Typing that was under way when a request appeared stays with the draft.
    fn focused_dialog(&mut self) -> Option<&mut Box<dyn Dialog>> {
        if !self.dialogs.is_empty() {
            return self.dialogs.last_mut();
        }
        let ask = self.asks.front_mut()?;
        ask.takes_keys_from = ask.takes_keys_from.filter(|from| *from <= Instant::now() && self.search.is_none());
        ask.takes_keys_from.map(|_| &mut ask.dialog)
    }

    async fn press(&mut self, key: KeyEvent) {
        let keys = self.keys.clone();
        let is = |id| keys.is(&key, id);
        let primed = self.primed.take().filter(|(id, at)| is(id) && at.elapsed() < SECOND_PRESS_WITHIN).is_some();
        if is(action::SUSPEND) {
            return self.suspend().await;
        }
        if is(action::ANSWER) && self.asks.is_empty() && self.dialogs.is_empty() {
            self.postponed.clear();
            self.match_requests();
            self.asks.iter_mut().for_each(|ask| ask.takes_keys_from = None);
        }
        if is(action::WORKERS) && self.dialogs.is_empty() {
            return self.open_board();
        }
        if let Some(ask) = self.asks.front_mut().filter(|_| is(action::ANSWER)) {
            return ask.takes_keys_from = ask.takes_keys_from.xor(Some(Instant::now()));
        }
        if let Some(dialog) = self.focused_dialog() {
            return dialog.key(if dialog.is_list() { keys.for_list(key) } else { key });
        }
        if self.editor.has_popup() && self.search.is_none() {
            match self.editor.key(key) {
                Handled::Yes => return,
                Handled::Submit => return self.submit(Command::Steer).await,
                Handled::No => {}
            }
        }
        if self.mode == TuiMode::Fullscreen && self.move_view(is) {
            return;
        }
        match () {
            () if self.search.is_some() => self.search_key(key),
            // They have no default keys, so the user has chosen them over whatever else has those keys.
            () if is(action::OLDER) || is(action::NEWER) => _ = self.editor.key(key),
            () if (is(action::COPY_SELECTION) || is(action::COPY_ANSWER)) && self.copy_selection() => {}
            () if is(action::INTERRUPT) => self.interrupt(primed).await,
            () if is(action::CLEAR) && primed => self.run_command("quit", ""),
            () if is(action::CLEAR) => {
                self.editor.clear();
                self.primed = Some((action::CLEAR, Instant::now()));
            }
            () if is(action::EXIT) && self.editor.is_empty() => self.run_command("quit", ""),
            () if is(action::BACKGROUND) => _ = self.send(Command::Background).await,
            () if is(action::FOLLOW_UP) => self.submit(Command::FollowUp).await,
            () if is(action::DEQUEUE) => self.take_back_queued().await,
            () if is(action::EXTERNAL_EDITOR) => self.edit_outside().await,
            () if is(action::PASTE) => self.paste_clipboard(),
            () if let Some((_, name)) = COMMAND_KEYS.into_iter().find(|(id, _)| is(id)) => self.run_command(name, ""),
            () if is(action::NEXT_MODEL) => self.spawn(commands::cycle_model(self.desk(), true)),
            () if is(action::PREVIOUS_MODEL) => self.spawn(commands::cycle_model(self.desk(), false)),
            () if is(action::CYCLE_THINKING) => self.spawn(commands::cycle_thinking(self.desk())),
            () if is(action::TOGGLE_THINKING) => self.toggle(Transcript::toggle_thinking),
            () if is(action::EXPAND_TOOLS) => self.toggle(Transcript::toggle_expanded),
            () if matches!(self.editor.key(key), Handled::Submit) => self.submit(Command::Steer).await,
            () => {}
        }
    }

    /// Ends the nearest thing that can be ended. With nothing to end, a second press opens a command.
    async fn interrupt(&mut self, is_second: bool) {
        if self.visit.is_some() {
            self.end_visit();
        } else if self.activity.is_running() {
            self.stop_and_offer().await;
        } else if self.roster.borrow().is_checking_goal() {
            self.stop().await;
        } else if is_second && self.editor.is_empty() {
            match self.config.settings.double_escape_action {
                DoubleEscape::Tree => self.run_command("tree", ""),
                DoubleEscape::Fork => self.run_command("fork", ""),
                DoubleEscape::None => {}
            }
        } else {
            self.tell_what_runs();
            self.primed = Some((action::INTERRUPT, Instant::now()));
        }
    }

    fn mouse(&mut self, event: MouseEvent) {
        let (arrow, direction) = match event.kind {
            MouseEventKind::ScrollUp => (KeyCode::Up, -1),
            MouseEventKind::ScrollDown => (KeyCode::Down, 1),
            _ => {
                let selected = self.shown().mouse(event);
                return selected.filter(|_| self.config.settings.copies_on_select()).map_or((), clipboard::copy);
            }
        };
        let speed = if event.modifiers.contains(KeyModifiers::ALT) { FAST_WHEEL } else { 1 };
        let rows = direction * speed * i32::from(self.config.settings.wheel_rows());
        match self.dialogs.last_mut() {
            Some(dialog) => dialog.key(arrow.into()),
            None => self.shown().scroll(rows),
        }
    }

    /// Says whether a selection was waiting to be copied.
    fn copy_selection(&mut self) -> bool {
        let is_by_key = !self.config.settings.copies_on_select();
        let Some(text) = is_by_key.then(|| self.shown().take_selection()).flatten() else { return false };
        clipboard::copy(text);
        true
    }

    fn toggle(&mut self, fold: fn(&mut Transcript) -> bool) {
        if fold(self.shown()) {
            self.shown().repeat_last_exchange();
        }
    }

    /// Says whether the key was one of the transcript's.
    fn move_view(&mut self, is: impl Fn(&'static str) -> bool) -> bool {
        match () {
            () if is(action::PAGE_UP) || is(action::PAGE_DOWN) => self.shown().page(is(action::PAGE_DOWN)),
            () if is(action::HALF_PAGE_UP) || is(action::HALF_PAGE_DOWN) => {
                self.shown().half_page(is(action::HALF_PAGE_DOWN));
            }
            () if is(action::LINE_UP) => self.shown().scroll(-1),
            () if is(action::LINE_DOWN) => self.shown().scroll(1),
            () if is(action::TOP) => self.shown().top(),
            () if is(action::BOTTOM) => self.shown().bottom(),
            () if is(action::PREVIOUS_PROMPT) => self.shown().jump_to_prompt(false),
            () if is(action::NEXT_PROMPT) => self.shown().jump_to_prompt(true),
            () if is(action::SEARCH) => _ = self.search.get_or_insert_default(),
            () => return false,
        }
        true
    }

    pub(super) fn is_primed(&self, id: &str) -> bool {
        self.primed.is_some_and(|(primed, _)| primed == id)
    }

    pub(super) fn forget_old_press(&mut self) {
        self.primed.take_if(|(_, at)| at.elapsed() >= SECOND_PRESS_WITHIN);
    }
}
