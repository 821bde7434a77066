//! The words around the editor and in the window's title: how things stand, and which keys matter now.

use coding_agent::api::LookPart;
use coding_agent::config::TuiMode;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::app::App;
use crate::keys::action;
use crate::text;
use crate::theme::Tone;

const MAIN_KEYS: [(&str, &str); 9] = [
    (action::NEW_LINE, "new line"),
    (action::FOLLOW_UP, "queue for after the turn"),
    (action::INTERRUPT, "stop; twice for the session's tree"),
    (action::SEARCH_HISTORY, "search earlier prompts"),
    (action::SEARCH, "search the transcript"),
    (action::EXPAND_TOOLS, "unfold tool output"),
    (action::WORKERS, "open the board of workers"),
    (action::SELECT_MODEL, "choose a model"),
    (action::EXIT, "quit; /hotkeys lists every key"),
];

impl App {
    pub(super) fn notes(&self) -> Vec<Line<'static>> {
        let mut notes = self.activity.pending(self.size.0, &self.keys, &self.theme);
        if self.offer.as_ref().is_some_and(|offer| !offer.is_accepted) {
            let offer = format!(" {} sends the steer now; any other key edits it", self.keys.label(action::SUBMIT));
            notes.push(Line::styled(offer, self.theme.style(Tone::Accent)));
        }
        if self.editor.is_exactly("?") {
            let signs = [("/", "commands"), ("@", "files"), ("!", "run a command; !! keeps it from the model")];
            let keys =
                MAIN_KEYS.into_iter().filter(|(id, _)| *id != action::SEARCH || self.mode == TuiMode::Fullscreen);
            let keys = keys.map(|(id, purpose)| (self.keys.label(id), purpose)).filter(|(key, _)| !key.is_empty());
            let rows = signs.map(|(sign, purpose)| (sign.to_owned(), purpose)).into_iter().chain(keys);
            notes.extend(rows.map(|(key, purpose)| {
                Line::from(vec![Span::styled(format!(" {key:<14}"), self.theme.style(Tone::Accent)), purpose.into()])
            }));
        }
        notes
    }

    pub(super) fn state(&self) -> Option<(Tone, String)> {
        let roster = self.roster.borrow();
        match (&self.visit, self.asks.len()) {
            (Some(visit), _) => {
                // The way back stays in view.
                let room = usize::from(self.size.0).saturating_sub(self.hint().width() + 9).max(20);
                Some((Tone::Warning, text::line(&format!("To {}", self.name_of(&visit.worker)), room)))
            }
            (None, 2..) => Some((Tone::Warning, format!("Needs you, 1 of {}", self.asks.len()))),
            _ if !self.asks.is_empty() => Some((Tone::Warning, "Needs you".into())),
            _ if self.activity.is_running() => self
                .activity
                .label(self.extension_look(LookPart::WorkingIndicator), self.extension_look(LookPart::WorkingMessage)),
            _ if !self.postponed.is_empty() => Some((Tone::Warning, "Needs you".into())),
            _ if roster.is_checking_goal() => Some((Tone::Dim, "Checking the goal".into())),
            _ if roster.is_paused => Some((Tone::Warning, "Workers are paused".into())),
            _ => roster.live().map(|live| (Tone::Dim, format!("Waiting for {live}"))),
        }
    }

    pub(super) fn hint(&self) -> String {
        let key = |id| self.keys.label(id);
        match self.asks.front() {
            _ if !self.dialogs.is_empty() => String::new(),
            _ if self.is_primed(action::CLEAR) => format!("{} again quits", key(action::CLEAR)),
            _ if self.search.is_some() => format!("up: earlier, down: later, {}: close", key(action::CLOSE_SEARCH)),
            Some(ask) if ask.takes_keys_from.is_none() => format!("{} answers", key(action::ANSWER)),
            Some(_) => format!("{} goes to the editor", key(action::ANSWER)),
            None if self.visit.is_some() => format!("{} goes back", key(action::INTERRUPT)),
            None if self.activity.is_in_command() && !key(action::BACKGROUND).is_empty() => {
                format!("{} backgrounds, {} stops", key(action::BACKGROUND), key(action::INTERRUPT))
            }
            None if self.activity.is_running() => format!("{} stops", key(action::INTERRUPT)),
            None if !self.postponed.is_empty() => format!("{} answers", key(action::ANSWER)),
            None if self.roster.borrow().is_checking_goal() => format!("{} stops", key(action::INTERRUPT)),
            None if self.editor.is_empty() => "? for keys".into(),
            None => String::new(),
        }
    }

    pub(super) fn is_working(&self) -> bool {
        self.activity.is_running() || self.roster.borrow().live().is_some()
    }

    pub(super) fn window_title(&self) -> String {
        let state = match () {
            () if !self.asks.is_empty() || !self.postponed.is_empty() => " (needs you)",
            () if self.is_working() => " (working)",
            () if self.activity.is_unseen => " (done)",
            () => "",
        };
        let folder = self.launch.folders.cwd.file_name().unwrap_or_default().to_string_lossy();
        let title = self.status.as_ref().map(|status| status.title.as_str()).filter(|title| !title.is_empty());
        format!("pi{state}: {}", text::line(title.unwrap_or(&folder), 60))
    }
}
