//! What the user asks of the crew, and is shown of it.

use agent::excerpt;
use ai::Hint;

use super::{MAX_INSTRUCTION_BYTES, Root, find, list_tasks, worker_of};
use crate::api::{Board, TranscriptPage, WorkCommand};
use crate::error::Error;
use crate::tools::delegate::WorkOrder;
use crate::workers::profile::REVIEW;
use crate::workers::rules::{Actor, Command, RequestId, Research, State};
use crate::workers::{Crew, review, view};

impl Crew {
    pub(crate) async fn obey(&mut self, command: WorkCommand, root: Root<'_>) -> Result<(), Error> {
        let command = match command {
            WorkCommand::SetGoal { text, checks } => {
                let (text, terms) =
                    (excerpt(&text, MAX_INSTRUCTION_BYTES), self.common.goal_terms(checks, root.choice));
                Command::SetGoal { text: text.into(), terms: terms.await? }
            }
            WorkCommand::Review { focus } => {
                let instructions = review::instructions(self.common.grant.clone(), focus).await?;
                let order = WorkOrder { instructions, profile: Some(REVIEW.into()), ..WorkOrder::default() };
                self.common.commission(order, Vec::new(), &root).await?.command
            }
            WorkCommand::Research { question } => return self.research(&question, Research::Asked, root).await,
            other => users_command(&self.state, other)?,
        };
        self.submit(command)
    }

    pub(crate) fn board(&self) -> Board {
        view::board(&self.state, &self.doing)
    }

    pub(crate) fn transcript(&self, name: &str, cursor: i64) -> Result<TranscriptPage, Error> {
        const ENTRIES_PER_PAGE: i64 = 256;
        self.common.transcript(worker_of(&self.state, find(&self.state, name)?)?, cursor, ENTRIES_PER_PAGE)
    }
}

/// What the user may ask for without a model at hand.
pub(crate) fn users_command(state: &State, command: WorkCommand) -> Result<Command, Error> {
    let task = |name: &str| find(state, name);
    Ok(match command {
        WorkCommand::FollowUp { text, .. } if text.trim().is_empty() || text.len() > MAX_INSTRUCTION_BYTES => {
            return Err(Error::usage(format!("a message has from 1 to {MAX_INSTRUCTION_BYTES} bytes"), "send another"));
        }
        WorkCommand::FollowUp { task: name, text } => Command::FollowUp(task(&name)?, text, Actor::User),
        WorkCommand::Interrupt(name) => Command::Interrupt(task(&name)?, Actor::User),
        WorkCommand::Resume(name) => Command::Resume(task(&name)?, Actor::User),
        WorkCommand::Cancel(name) => Command::Cancel(task(&name)?, Actor::User),
        WorkCommand::Accept(name) => Command::Vouch(task(&name)?),
        WorkCommand::Retire { worker, discard } => {
            Command::Retire { worker: worker_of(state, task(&worker)?)?, discard }
        }
        WorkCommand::Pause { goal, is_paused } => {
            Command::Pause { goal: goal.as_deref().map(task).transpose()?, is_paused }
        }
        WorkCommand::Answer { request, is_approved } => {
            Command::Answer { request: find_request(state, &request)?, is_approved }
        }
        WorkCommand::SetGoal { .. } | WorkCommand::Review { .. } | WorkCommand::Research { .. } => {
            return Err(Error::usage("that needs a session at work", Hint::resume("continue it")));
        }
    })
}

/// A task's id names the request that it waits for.
fn find_request(state: &State, name: &str) -> Result<RequestId, Error> {
    let of_task = || state.request_for(Some(find(state, name).ok()?));
    let unknown = || Error::usage(format!("`{}` names no request that waits", excerpt(name, 80)), list_tasks());
    RequestId::parse(name).or_else(of_task).ok_or_else(unknown)
}
