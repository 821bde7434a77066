//! A worker's side of its line: its letters, its leave to make each request, and the claim that its transcript ends in.

use std::collections::{BTreeSet, HashMap};

use agent::run::Outcome;
use agent::tree::{EntryKind, Tree};
use ai::{Content, Message, StopReason};
use serde::Deserialize;
use tokio::sync::oneshot;

use crate::api::RunEvent;
use crate::api::{Answer, Rule};
use crate::error::Error;
use crate::grant::Review;
use crate::grant::approvals::{Appeal, Approvals};
use crate::session::journal::Journal;
use crate::session::letters::Letters;
use crate::session::turn::PlanReply;
use crate::tools::finish;
use crate::workers::line::{Directive, Handoff, Line, Setback, Signal};
use crate::workers::rules::{Claim, Spend, TaskId};

pub(super) const MAX_FILES: usize = 128;

pub(super) struct Duty {
    line: Line,
    letters: Letters,
    spent_before: Spend,
    /// The run, while it waits for leave.
    held: Option<PlanReply>,
    asked: HashMap<u64, (Vec<Rule>, oneshot::Sender<Answer>)>,
    reviews: HashMap<u64, oneshot::Sender<Result<Review, String>>>,
    last_ask: u64,
    /// How its run ended, once it has.
    pub outcome: Option<Result<Option<Outcome>, Error>>,
}

impl Duty {
    /// `tree` is the worker's whole transcript.
    pub(super) fn new(line: Line, task: TaskId, letters: Vec<String>, tree: &Tree) -> Self {
        Self {
            line,
            letters: Letters::new(task, letters, tree),
            spent_before: Journal::cost_of_all(tree),
            held: None,
            asked: HashMap::new(),
            reviews: HashMap::new(),
            last_ask: 0,
            outcome: None,
        }
    }

    /// `None` once the worker has to stop.
    pub(super) async fn next_directive(&mut self) -> Option<Directive> {
        self.line.directives.recv().await
    }

    /// Returns the run, if it may now go on.
    pub(super) fn obey(&mut self, directive: Directive, approvals: &Approvals) -> Option<PlanReply> {
        match directive {
            Directive::Proceed => return self.held.take(),
            Directive::Letter(text) => self.letters.add(text),
            Directive::Reviewed(id, reviewed) => _ = self.reviews.remove(&id)?.send(*reviewed),
            Directive::Answer(id, answer) => {
                let ((rules, reply), answer) = self.asked.remove(&id).zip(answer)?;
                if matches!(answer, Answer::Session | Answer::Always) {
                    approvals.remember(rules);
                }
                _ = reply.send(answer);
            }
        }
        None
    }

    /// Holds the run back from its next request. Returns whether it has claimed the task, and so needs none.
    pub(super) fn hold(&mut self, run: PlanReply, journal: &Journal) -> bool {
        self.held = Some(run);
        let has_claimed = claim(&journal.tree).is_some();
        if !has_claimed {
            (self.line.signal)(Signal::Ready(self.total(journal)));
        }
        has_claimed
    }

    /// The message must be the next thing that is saved.
    pub(super) fn take_letters(&mut self, journal: &mut Journal) -> Option<Message> {
        self.letters.take(journal).map(|unread| Message::user(vec![Content::text(unread)]))
    }

    pub(super) fn pass_on(&mut self, appeal: Appeal) {
        match appeal {
            Appeal::Ask(request, reply) => {
                self.last_ask += 1;
                self.asked.insert(self.last_ask, (request.rules.clone(), reply));
                (self.line.signal)(Signal::Ask(self.last_ask, request));
            }
            Appeal::Review(review, reply) => {
                self.last_ask += 1;
                self.reviews.insert(self.last_ask, reply);
                (self.line.signal)(Signal::Review(self.last_ask, review));
            }
            Appeal::Tell(message) => (self.line.signal)(Signal::Tell(message)),
            Appeal::Inquire(..) => {}
        }
    }

    pub(super) fn note_event(&self, event: &RunEvent) {
        let activity = match event {
            RunEvent::TurnStart => "thinking".into(),
            RunEvent::ToolExecutionStart { tool_name, args, .. } => crate::call_title::title(tool_name, args),
            _ => return,
        };
        (self.line.signal)(Signal::doing(&activity));
    }

    pub(super) fn hand_off(self, journal: &Journal) -> Handoff {
        let total = self.total(journal);
        let result = match self.outcome {
            Some(Err(error)) => Err(error.into()),
            Some(Ok(Some(Outcome::Failed(failure)))) => {
                let cause = format!("{failure}; {}", failure.hint);
                Err(Setback { cause, kind: Some(failure.kind), retry_after: failure.retry_after })
            }
            Some(Ok(Some(Outcome::CutOff))) => Err(Setback::lasting("its reply was cut off at the output limit")),
            _ => claim(&journal.tree).ok_or_else(Setback::stopped),
        };
        let result = result.map(|claim| Claim { files: changed_files(&journal.tree, &self.letters), ..claim });
        Handoff { letters_read: self.letters.read(), total, result }
    }

    fn total(&self, journal: &Journal) -> Spend {
        let mut total = self.spent_before;
        total.add(journal.spent);
        total
    }
}

/// A `finish` in the last reply, or a last reply that is only an answer.
pub(super) fn claim(tree: &Tree) -> Option<Claim> {
    for message in tree.path().filter_map(|entry| entry.kind.message()) {
        match &*message {
            Message::ToolResult(result) if result.tool_name == finish::NAME && !result.is_error => {
                return Claim::deserialize(result.details.as_ref()?).ok();
            }
            Message::Assistant(reply) if reply.tool_calls().next().is_none() => {
                let summary = agent::excerpt(&reply.text(), finish::MAX_SUMMARY_BYTES).into();
                let is_whole = matches!(reply.stop_reason, StopReason::Stop | StopReason::ToolUse);
                return is_whole.then(|| Claim { summary, ..Claim::default() });
            }
            Message::Assistant(_) | Message::User(_) => return None,
            Message::ToolResult(_) | Message::Custom(_) => {}
        }
    }
    None
}

fn changed_files(tree: &Tree, letters: &Letters) -> Vec<String> {
    let (mut succeeded, mut files) = (BTreeSet::new(), BTreeSet::new());
    let of_this_task = tree.ancestry().take_while(|kind| !letters.is_of_another_task(kind));
    for message in of_this_task.filter_map(EntryKind::message) {
        match &*message {
            Message::ToolResult(result)
                if !result.is_error && matches!(result.tool_name.as_str(), "write" | "edit") =>
            {
                succeeded.insert(result.tool_call_id.clone());
            }
            Message::Assistant(reply) => {
                let calls = reply.tool_calls().filter(|call| succeeded.remove(&call.id));
                files.extend(calls.filter_map(|call| call.arguments.get("path")?.as_str().map(String::from)));
            }
            _ => {}
        }
    }
    files.into_iter().take(MAX_FILES).collect()
}
