//! Rules for a model that keeps needing the same repair. Their words are ours: no model's text enters a prompt here.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use agent::arguments::Repair;
use agent::tree::{EntryKind, Tree};
use ai::{Message, Model};

use crate::config::Settings;
use crate::models::host_state::Habit;
use crate::models::{ModelRecord, ModelRegistry};

const REPAIRS_PER_RULE: u32 = 3;
const MAX_RULES: usize = 5;
const LIFETIME_MS: u64 = 30 * 24 * 60 * 60 * 1000;
const HEADING: &str = "\n\nWhen you call tools:";

pub(super) fn rule(repair: Repair) -> &'static str {
    match repair {
        Repair::Null => "Leave out an optional argument that you do not need.",
        Repair::Stringified => "Write lists and objects as JSON, not inside a string.",
        Repair::Wrapped => "Where a list is wanted, give a list, even of one item.",
        Repair::Unwrapped => "Where one value is wanted, do not put it in a list.",
        Repair::Scalar => "Quote strings, and do not quote numbers or booleans.",
        Repair::Key => "Spell argument names exactly as the tool does.",
        Repair::Choice => "Spell a listed choice exactly as the tool does.",
        Repair::Argv => "Give a command as one string, not a list of words.",
    }
}

pub(super) fn learn(record: &mut ModelRecord, repairs: &BTreeMap<Repair, u32>, now: u64) {
    record.repairs.retain(|_, habit| habit.is_current(now));
    for (repair, count) in repairs {
        let habit = record.repairs.entry(repair.name().into()).or_default();
        *habit = Habit { count: habit.count.saturating_add(*count), last: now };
    }
}

impl Habit {
    fn is_current(&self, now: u64) -> bool {
        now.saturating_sub(self.last) < LIFETIME_MS
    }
}

impl ModelRecord {
    /// The rules that a new session gets, the most needed first.
    pub fn rules(&self) -> Vec<&'static str> {
        let habits = Repair::ALL.into_iter().filter_map(|repair| Some((repair, self.repairs.get(repair.name())?)));
        let mut habits: Vec<_> =
            habits.filter(|(_, habit)| habit.count >= REPAIRS_PER_RULE && habit.is_current(ai::now_ms())).collect();
        habits.sort_by_key(|(_, habit)| Reverse(habit.count));
        habits.into_iter().take(MAX_RULES).map(|(repair, _)| rule(repair)).collect()
    }
}

impl ModelRegistry {
    /// Ends a system prompt with this model's rules, in place of any other's. A model that has replied in the session
    /// keeps those that it had then, and so its cached prefix.
    pub(crate) fn teach(&self, prompt: &mut String, model: &Model, settings: &Settings, session: &Tree) {
        let is_its_reply = |kind: &&EntryKind| {
            let message = kind.message();
            let reply = message.as_deref().and_then(Message::as_assistant);
            reply.is_some_and(|reply| reply.provider == model.provider && reply.model == model.id)
        };
        let mut before_its_reply = session.ancestry().skip_while(|kind| !is_its_reply(kind));
        let had = before_its_reply.find_map(|kind| if let EntryKind::Preamble(it) = kind { Some(it) } else { None });
        let rules: String = match had {
            Some(preamble) => split_rules(&preamble.system).1.into(),
            None if settings.tool_repair.teaches() => {
                self.host_state.record_of(model).rules().iter().map(|rule| format!("\n- {rule}")).collect()
            }
            None => String::new(),
        };
        prompt.truncate(split_rules(prompt).0.len());
        if !rules.is_empty() {
            prompt.extend([HEADING, &rules]);
        }
    }
}

fn split_rules(prompt: &str) -> (&str, &str) {
    let are_rules = |(_, rules): &(&str, &str)| rules.lines().skip(1).all(|line| line.starts_with("- "));
    prompt.rsplit_once(HEADING).filter(are_rules).unwrap_or((prompt, ""))
}
