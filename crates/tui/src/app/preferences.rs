//! Keeps the screen as the user's settings, theme and keys say.

use std::sync::Arc;

use coding_agent::config::Settings;

use crate::app::App;
use crate::keys::Keymap;
use crate::theme::{Appearance, Theme};

impl App {
    pub(super) fn reload_settings(&mut self) {
        match self.launch.config() {
            Ok(config) => {
                let before = std::mem::replace(&mut self.config, config.into());
                if before.settings.theme != self.config.settings.theme {
                    self.theme_override = None;
                }
                self.follow_settings(Some(&before.settings));
                self.choose_theme();
            }
            Err(error) => self.transcript.error(&error),
        }
        self.status_is_stale = true;
    }

    /// Thinking stays as a key has left it, unless its setting differs from `before`.
    pub(super) fn follow_settings(&mut self, before: Option<&Settings>) {
        let settings = &self.config.settings;
        if before.is_none_or(|before| before.folds_thinking() != settings.folds_thinking()) {
            self.transcript.show_thinking(!settings.folds_thinking());
        }
        self.transcript.fit_terminal(settings.terminal);
        self.editor.limit_menus(settings.completion_rows());
    }

    /// A theme that cannot be loaded gives way to the default one.
    pub(super) fn choose_theme(&mut self) {
        let (config, appearance) = (&self.config, Appearance::of(&self.config, self.background));
        let load = |name| Theme::load(config, &self.launch.options.grant, name, appearance);
        let chosen = load(self.theme_override.as_deref().or(config.settings.theme.as_deref()));
        let error = chosen.as_ref().err().cloned();
        self.theme = chosen.or_else(|_| load(None)).unwrap_or_default();
        if error != self.theme_error {
            error.iter().for_each(|error| self.transcript.error(error));
            self.theme_error = error;
        }
    }

    pub(super) fn bind_keys(&mut self, keys: Arc<Keymap>) {
        self.transcript.name_keys(&keys);
        self.editor.set_keys(keys.clone());
        self.keys = keys;
    }
}
