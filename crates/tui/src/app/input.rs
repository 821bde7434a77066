//! Who gets a key: a dialog, a request that waits, the search, the screen itself, and last the editor.

use std::time::Duration;

use coding_agent::api::Command;
use coding_agent::config::{DoubleEscape, TuiMode};
use crossterm::event::{KeyCode, KeyEvent, MouseEventKind};
use tokio::time::Instant;

use crate::app::{App, outside};
use crate::commands;
use crate::dialogs::{Dialog, Field};
use crate::editor::Handled;
use crate::keys::action;
use crate::terminal::Input;
use crate::transcript::Transcript;

const SECOND_PRESS_WITHIN: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Search {
    pub query: Field,
    pub is_found: bool,
}

impl App {
    pub(super) async fn take_input(&mut self, input: Input) {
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
            Input::Mouse(event) => match (self.dialogs.last_mut(), event.kind) {
                (Some(dialog), MouseEventKind::ScrollUp) => dialog.key(KeyCode::Up.into()),
                (Some(dialog), MouseEventKind::ScrollDown) => dialog.key(KeyCode::Down.into()),
                _ => self.shown().mouse(event).into_iter().for_each(outside::copy),
            },
            Input::Background(colour) => {
                self.background = Some(colour);
                _ = self.choose_theme();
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
            return dialog.key(key);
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
            () if is(action::INTERRUPT) && self.visit.is_some() => self.end_visit(),
            () if is(action::INTERRUPT) && self.activity.is_running() => self.stop_and_offer().await,
            () if is(action::INTERRUPT) && self.roster.borrow().is_checking_goal() => self.stop().await,
            () if is(action::INTERRUPT) && primed && self.editor.is_empty() => {
                match self.config.settings.double_escape_action {
                    DoubleEscape::Tree => self.run_command("tree", ""),
                    DoubleEscape::Fork => self.run_command("fork", ""),
                    DoubleEscape::None => {}
                }
            }
            () if is(action::INTERRUPT) => {
                self.tell_what_runs();
                self.primed = Some((action::INTERRUPT, Instant::now()));
            }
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
            () if is(action::PASTE_IMAGE) => self.paste_image(),
            () if is(action::COPY_ANSWER) => self.run_command("copy", ""),
            () if is(action::SELECT_MODEL) => self.run_command("model", ""),
            () if is(action::NEXT_MODEL) => self.spawn(commands::cycle_model(self.desk(), true)),
            () if is(action::PREVIOUS_MODEL) => self.spawn(commands::cycle_model(self.desk(), false)),
            () if is(action::CYCLE_THINKING) => self.spawn(commands::cycle_thinking(self.desk())),
            () if is(action::TOGGLE_THINKING) => self.toggle(Transcript::toggle_thinking),
            () if is(action::EXPAND_TOOLS) => self.toggle(Transcript::toggle_expanded),
            () if matches!(self.editor.key(key), Handled::Submit) => self.submit(Command::Steer).await,
            () => {}
        }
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
            () if is(action::TOP) => self.shown().top(),
            () if is(action::BOTTOM) => self.shown().bottom(),
            () if is(action::PREVIOUS_PROMPT) => self.shown().jump_to_prompt(false),
            () if is(action::NEXT_PROMPT) => self.shown().jump_to_prompt(true),
            () if is(action::SEARCH) => _ = self.search.get_or_insert_default(),
            () => return false,
        }
        true
    }

    fn search_key(&mut self, key: KeyEvent) {
        match key.code {
            _ if self.keys.is(&key, action::CANCEL) => {
                self.edit_query(|query| *query = Field::default());
                self.search = None;
            }
            KeyCode::Enter | KeyCode::Up => _ = self.shown().next_match(false),
            KeyCode::Down => _ = self.shown().next_match(true),
            _ => self.edit_query(|query| _ = query.key(key)),
        }
    }

    fn edit_query(&mut self, edit: impl FnOnce(&mut Field)) {
        if let Some(mut search) = self.search.take() {
            let before = search.query.text().to_owned();
            edit(&mut search.query);
            if search.query.text() != before {
                search.is_found = self.shown().search(search.query.text());
            }
            self.search = Some(search);
        }
    }

    pub(super) fn is_primed(&self, id: &str) -> bool {
        self.primed.is_some_and(|(primed, _)| primed == id)
    }

    pub(super) fn forget_old_press(&mut self) {
        self.primed.take_if(|(_, at)| at.elapsed() >= SECOND_PRESS_WITHIN);
    }
}
