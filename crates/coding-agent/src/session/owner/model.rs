//! The model at work, and the preamble and tools that go with it.

use agent::tree::EntryKind;

use crate::api::SessionEvent;
use crate::models::Choice;
use crate::runtime::Runtime;
use crate::session::owner::Owner;
use crate::window::Window;

impl Owner {
    pub(super) fn change_choice(&mut self, choice: Choice) {
        self.adopt(choice);
        self.record_choice();
    }

    /// Makes a model the one at work, also for the commands that start from now on.
    pub(super) fn adopt(&mut self, choice: Choice) {
        let config = &self.shared.config;
        let (before, level) = (self.choice.thinking(&config.settings), choice.thinking(&config.settings));
        let variables = [
            ("PI_SESSION_ID", self.journal.header.id.as_str()),
            ("PI_PROVIDER", &choice.model.provider),
            ("PI_MODEL", &choice.model.id),
            ("PI_REASONING_LEVEL", level.name()),
            ("PI_CODING_AGENT_DIR", &config.folders.agent.to_string_lossy()),
        ];
        self.environment.send_replace(variables.map(|(name, value)| (name.into(), value.into())).into());
        let taught = self.bench.system.learned.clone();
        if choice.model != self.choice.model {
            self.announce_model(&choice.model);
            self.context.forget_window();
            let prompt = &mut self.bench.system.learned;
            self.shared.registry.teach(prompt, &choice.model, &config.settings, &self.journal.tree);
        }
        let window = Window::of(&choice.model);
        let is_resized = window != Window::of(&self.choice.model);
        self.choice = choice;
        if is_resized || taught != self.bench.system.learned {
            self.refresh_runtime();
            if let Some(message) = self.runtime.crowding(window) {
                self.notify(message);
            }
        }
        if level != before {
            self.publish(SessionEvent::ThinkingLevelChanged { level });
        }
    }

    pub(super) fn record_choice(&mut self) {
        self.record_model();
        self.record_pin();
    }

    pub(super) fn record_model(&mut self) {
        let Choice { model, wanted_thinking } = self.own_choice().clone();
        self.journal
            .stage_change(EntryKind::ModelChange { provider: model.provider.clone(), model_id: model.id.clone() });
        if let Some(thinking_level) = wanted_thinking {
            self.journal.stage_change(EntryKind::ThinkingLevelChange { thinking_level });
        }
    }

    /// `recall` is offered once there is something to recall. By then the cached prefix is lost anyway.
    pub(super) fn refresh_runtime(&mut self) {
        self.runtime = Runtime::build(&self.bench, Window::of(&self.choice.model), self.journal.hides_messages());
        self.journal.stage_change(EntryKind::Preamble(self.runtime.preamble.clone()));
    }

    pub(super) fn all_tools(&self) -> Vec<ai::ToolSpec> {
        let tools = self.bench.tools(Window::of(&self.choice.model), self.journal.hides_messages());
        tools.iter().map(|tool| tool.spec().clone()).collect()
    }

    /// Before any extension has changed it.
    pub(super) fn own_system(&self) -> String {
        self.bench.system.text(Window::of(&self.choice.model))
    }
}
