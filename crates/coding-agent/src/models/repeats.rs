//! Notices a model that sends one failing call again and again, with nothing changed in between.

use crate::listing::first_line;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use agent::host::CallOutcome;
use ai::Content;

const WARN_AT: u32 = 3;
const STOP_AT: u32 = 6;
const MAX_REMEMBERED: usize = 1024;
const CAUSE_CHARS: usize = 200;

#[derive(Default)]
pub(super) struct Repeats {
    turn: u32,
    failures: HashMap<u64, Streak>,
    /// The calls that may have changed something, with their results. One that comes round again is no progress.
    changes: HashSet<(u64, u64)>,
    stuck: Option<String>,
}

struct Streak {
    result: u64,
    /// In replies: copies within one were all written before the model could see the first fail.
    length: u32,
    turn: u32,
}

impl Repeats {
    /// The error says what the model is stuck on.
    pub(super) fn begin_turn(&mut self) -> Result<(), String> {
        self.turn += 1;
        self.stuck.take().map_or(Ok(()), Err)
    }

    /// Returns a warning for the model.
    pub(super) fn note(&mut self, called: &CallOutcome) -> Option<String> {
        if self.failures.len() + self.changes.len() > MAX_REMEMBERED {
            *self = Self::default();
        }
        let (call, text) = (called.call, Content::joined(&called.result.content));
        // Calls that cannot be read are all alike, wherever each one broke.
        let (key, result) = match call.malformed {
            Some(_) => (0, 0),
            None => (hash((&call.name, &call.arguments)), hash(&text)),
        };
        if !called.is_error {
            if called.tool.is_some_and(|tool| !tool.is_read_only()) && self.changes.insert((key, result)) {
                self.failures.clear();
                self.stuck = None;
            }
            self.failures.retain(|failed, _| ![key, 0].contains(failed));
            return None;
        }
        let fresh = || Streak { result, length: 1, turn: self.turn };
        let streak = self.failures.entry(key).or_insert_with(fresh);
        if streak.result != result {
            *streak = fresh();
        } else if streak.turn != self.turn {
            (streak.length, streak.turn) = (streak.length + 1, self.turn);
        }
        let times = streak.length;
        if let (STOP_AT.., Some(fault)) = (times, &call.malformed) {
            self.stuck = Some(format!("it repeated an unreadable call {times} times (the arguments {fault})"));
        } else if times >= STOP_AT {
            let cause = first_line(&text, CAUSE_CHARS);
            self.stuck = Some(format!("it repeated one failing `{}` call {times} times ({cause})", call.name));
        }
        (times >= WARN_AT).then(|| {
            format!(
                "[This same call has now failed {times} times in the same way. Do not repeat it: do something else, \
                 or say what blocks you. At {STOP_AT} you are stopped.]"
            )
        })
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
