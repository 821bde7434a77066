//! What a session has found out about how its model is served. It shapes requests, so it is in the log.

use std::sync::Arc;

use ai::{Model, ToolProtocol, Usage};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::models::Choice;
use crate::session::own_entry::OwnEntry;
use crate::session::owner::Owner;

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Serving {
    model: String,
    tool_protocol: String,
    cut: Option<Cut>,
}

/// The server took so many tokens, of a model that was listed with this window.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Cut {
    taken: u64,
    listed: u64,
}

impl Owner {
    /// Before each request: takes up a cut from earlier in the session, and records a change of protocol.
    pub(super) fn review_serving(&mut self) -> Result<(), Error> {
        let (recorded, model) = (self.recorded_serving(), self.choice.model.clone());
        // Another window in the listing means that the server or the model's entry has been changed since.
        let cut = recorded.cut.filter(|cut| cut.listed == model.context_window);
        if let Some(Cut { taken, .. }) = cut
            && self.context.recall_cut(taken)
        {
            let message = format!(
                "the session keeps within {taken} tokens, at which the server of {model} once cut a prompt; if you \
                 have raised its window since, run /model {model}"
            );
            self.notify(message);
        }
        self.record_serving(recorded, cut)
    }

    pub(super) fn note_answer(&mut self, usage: &Usage) {
        let model = &self.choice.model;
        if let Some(message) = self.context.answered(usage, &self.journal.tree, model) {
            let cut = Cut { taken: usage.prompt_tokens(), listed: model.context_window };
            // If it cannot be saved now, it is saved with the next entry.
            _ = self.record_serving(self.recorded_serving(), Some(cut));
            self.notify(message);
        }
    }

    pub(super) fn forget_cut(&mut self) -> Result<(), Error> {
        self.context.forget_window();
        self.record_serving(self.recorded_serving(), None)
    }

    /// The server has loaded this model, and so told its real window.
    pub(super) fn note_loaded(&mut self, served: Arc<Model>) {
        let name = served.to_string();
        let correct = |choice: &mut Choice| {
            if choice.model.to_string() == name {
                choice.model = served.clone();
            }
        };
        self.router.choices().for_each(correct);
        let mut choice = self.choice.clone();
        correct(&mut choice);
        self.adopt(choice);
    }

    fn recorded_serving(&self) -> Serving {
        let model = self.choice.model.to_string();
        let of_model = |kind| OwnEntry::SERVING.read(kind).filter(|serving: &Serving| serving.model == model);
        let recorded = self.journal.tree.latest(of_model);
        recorded.unwrap_or(Serving { model, tool_protocol: ToolProtocol::Native.name().into(), cut: None })
    }

    fn record_serving(&mut self, recorded: Serving, cut: Option<Cut>) -> Result<(), Error> {
        let protocol = self.shared.registry.tool_protocol(&self.choice.model, &self.shared.config.settings);
        let serving = Serving { model: recorded.model.clone(), tool_protocol: protocol.name().into(), cut };
        if serving == recorded {
            return Ok(());
        }
        self.journal.stage(OwnEntry::SERVING.with(serving));
        self.journal.save_if_stored()
    }
}
