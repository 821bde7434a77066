//! The values that a command's argument may take. The editor asks for them, and never waits: once for each word of a
//! built-in command, and at each change of an extension's argument.

use frizbee::{CaseMatching, Config};
use tokio::sync::oneshot;

use super::menu::{Choice, Menu, ranked};

/// Dropping it says that there are no values.
pub struct ArgumentRequest {
    /// The words between the slash and the argument, such as `mcp login`.
    pub lead: String,
    /// For an extension's command, all of its argument before the caret. The values are shown as they come.
    pub phrase: Option<String>,
    /// Takes each value with its description, and closes once they are no longer wanted.
    pub reply: oneshot::Sender<Vec<(String, String)>>,
}

pub(super) struct Arguments {
    pub request: Option<ArgumentRequest>,
    awaited: Option<oneshot::Receiver<Vec<(String, String)>>>,
    values: Vec<(String, String)>,
    are_narrowed: bool,
}

impl Arguments {
    pub(super) fn after(lead: String, phrase: Option<String>) -> Self {
        let ((reply, awaited), are_narrowed) = (oneshot::channel(), phrase.is_some());
        Self {
            request: Some(ArgumentRequest { lead, phrase, reply }),
            awaited: Some(awaited),
            values: Vec::new(),
            are_narrowed,
        }
    }

    pub(super) fn are_awaited(&self) -> bool {
        self.awaited.is_some()
    }

    /// Says whether the answer has just come.
    pub(super) fn collect(&mut self) -> bool {
        match self.awaited.as_mut().map(oneshot::Receiver::try_recv) {
            None | Some(Err(oneshot::error::TryRecvError::Empty)) => false,
            Some(answer) => {
                (self.values, self.awaited) = (answer.unwrap_or_default(), None);
                true
            }
        }
    }

    /// The values that are typed in full, then those that begin so in their own order, then the likenesses.
    pub(super) fn matching(&self, typed: &str) -> Menu {
        if self.are_narrowed {
            let mut values = self.values.clone();
            values.sort_by_key(|(value, _)| value != typed);
            return values.into_iter().map(|(name, detail)| Choice { name, detail }).collect();
        }
        let config = Config { casing: CaseMatching::Ignore, ..Config::default() };
        let rank = |name: &str, place| {
            let begins_so = spellings(name)
                .any(|spelling| spelling.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed)));
            (name != typed, !is_typed_in_full(name, typed), if begins_so { place } else { u32::MAX })
        };
        Menu::from_iter(ranked(&self.values, typed, &config, rank))
    }
}

pub(super) fn is_typed_in_full(value: &str, typed: &str) -> bool {
    spellings(value).any(|spelling| spelling.eq_ignore_ascii_case(typed))
}

/// A model may be named without its provider.
fn spellings(value: &str) -> impl Iterator<Item = &str> {
    [value].into_iter().chain(value.split_once('/').map(|(_, id)| id))
}
