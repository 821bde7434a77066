//! The outbox as the root is given it. A bulletin leaves it only together with the entry that tells of it.

use ai::{Message, ToolResult};
use serde_json::Value;

use super::PAGE_BYTES;
use crate::tools::delegate;
use crate::workers::Crew;
use crate::workers::retell::BULLETIN_TYPE;
use crate::workers::rules::{Event, TaskId};

impl Crew {
    /// Whether a bulletin numbered `since` or later should start a run.
    pub(crate) fn would_wake(&self, since: u64) -> bool {
        self.state.outbox.range(since..).any(|(_, bulletin)| bulletin.wakes)
    }

    /// A batch of bulletins, and the event that must be saved together with it.
    pub(crate) fn bulletins(&self) -> Option<(Message, Event)> {
        let (ids, text) = self.batch(None, &[]);
        (!ids.is_empty()).then(|| (Message::custom(BULLETIN_TYPE, text), Event::Delivered(ids)))
    }

    /// The event that must be saved together with a result, if that tells the root of a task's end.
    pub(crate) fn delivered_by(&self, result: &ToolResult) -> Option<Event> {
        let named = result.details.as_ref().filter(|_| result.tool_name == delegate::NAME)?["notices"].as_array()?;
        let ids: Vec<_> =
            named.iter().filter_map(Value::as_u64).filter(|id| self.state.outbox.contains_key(id)).collect();
        (!ids.is_empty()).then_some(Event::Delivered(ids))
    }

    /// The oldest bulletins, about one task or any, that fit in a page and have not been `told`. After a breakdown there
    /// are none, since the outbox may hold ends that were never saved.
    pub(super) fn batch(&self, about: Option<TaskId>, told: &[u64]) -> (Vec<u64>, String) {
        let (mut ids, mut text) = (Vec::new(), String::new());
        let untold = self.state.outbox.iter().filter(|(id, _)| !told.contains(id) && self.breakdown().is_none());
        for (id, bulletin) in untold.filter(|(_, bulletin)| about.is_none_or(|task| task == bulletin.task)) {
            if !ids.is_empty() && text.len() + bulletin.text.len() > PAGE_BYTES {
                break;
            }
            text += if ids.is_empty() { "" } else { "\n\n" };
            text += &bulletin.text;
            ids.push(*id);
        }
        (ids, text)
    }
}
