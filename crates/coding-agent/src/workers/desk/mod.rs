//! Where the root's `delegate` calls come in, and wait for their answers.

mod bulletins;
mod pages;
mod user;

use agent::excerpt;
use agent::tool::Output;
use agent::tree::Tree;
use ai::Hint;
use serde_json::json;

use super::rules::{Actor, Command, Rejection, State, TaskId, WorkerId};
use super::{Crew, view};
use crate::api::LATEST_GOAL;
use crate::error::Error;
use crate::models::Choice;
use crate::tools::delegate::{Action, Arguments, Delegation, Reply, WorkOrder};

pub(crate) use user::users_command;

const MAX_INSTRUCTION_BYTES: usize = 64 << 10;
const MAX_DEPENDENCIES: usize = 64;
/// Of one answer or one batch of bulletins.
const PAGE_BYTES: usize = 16 << 10;

/// What a start inherits.
pub(crate) struct Root<'a> {
    pub choice: &'a Choice,
    pub tree: &'a Tree,
}

/// The root's calls that wait for their answer.
#[derive(Default)]
pub(super) struct Calls {
    /// Answered once this step is saved.
    pending: Vec<(Answer, Reply)>,
    waits: Vec<(Option<TaskId>, Reply)>,
}

enum Answer {
    /// How the task stands, and the tools that it did not get.
    Standing(TaskId, Vec<String>),
    Ready(Output),
}

impl Calls {
    pub(super) fn fail(&mut self, error: &Error) {
        let replies =
            self.pending.drain(..).map(|(_, reply)| reply).chain(self.waits.drain(..).map(|(_, reply)| reply));
        replies.for_each(|reply| _ = reply.send(Err(for_model(error))));
    }
}

impl Crew {
    pub(crate) async fn serve(&mut self, (arguments, reply): Delegation, root: Root<'_>) {
        if let Some(error) = self.breakdown() {
            _ = reply.send(Err(for_model(&error)));
            return;
        }
        let subject = match arguments.subject().map(|name| find(&self.state, name)).transpose() {
            // A name that the model made up for its new task.
            Err(_) if arguments.action == Action::Start => Ok(None),
            subject => subject,
        };
        let gives_work = matches!(arguments.action, Action::Start | Action::FollowUp | Action::Resume);
        let answer = match subject {
            Ok(subject) if arguments.action == Action::Wait => return self.calls.waits.push((subject, reply)),
            Ok(subject) => self.carry_out(*arguments, subject, &root).await,
            Err(error) => Err(error),
        };
        if gives_work && answer.is_ok() {
            self.note_delegation();
        }
        match answer {
            Ok(answer) => self.calls.pending.push((answer, reply)),
            Err(error) => _ = reply.send(Err(for_model(&error))),
        }
    }

    /// So that what the user has just said can land.
    pub(crate) fn end_waits(&mut self) {
        let answer = || Output::text(json!({"note": "The user has sent a message. The work goes on."}).to_string());
        self.calls.waits.drain(..).for_each(|(_, reply)| _ = reply.send(Ok(answer())));
    }

    pub(super) fn answer_calls(&mut self) {
        for (answer, reply) in std::mem::take(&mut self.calls.pending) {
            _ = reply.send(Ok(match answer {
                Answer::Ready(output) => output,
                Answer::Standing(task, withheld) => {
                    let mut standing = view::brief(&self.state, task, &self.doing);
                    if !withheld.is_empty() {
                        standing["withheldTools"] = json!(withheld);
                    }
                    Output::text(standing.to_string())
                }
            }));
        }
        let mut told = Vec::new();
        for (subject, reply) in
            std::mem::take(&mut self.calls.waits).into_iter().filter(|(_, reply)| !reply.is_closed())
        {
            let (ids, text) = self.batch(subject, &told);
            told.extend(&ids);
            if ids.is_empty() && self.is_active() && subject.is_none_or(|task| view::can_go_on(&self.state, task)) {
                self.calls.waits.push((subject, reply));
                continue;
            }
            let mut answer = subject.map_or(json!({}), |task| view::brief(&self.state, task, &self.doing));
            answer["note"] = if ids.is_empty() { "There is nothing to wait for.".into() } else { text.into() };
            answer["openTasks"] = self.state.open_tasks().filter(|(_, task)| task.worker.is_some()).count().into();
            _ = reply.send(Ok(Output::text(answer.to_string()).with_details(json!({"notices": ids}))));
        }
    }

    async fn carry_out(
        &mut self,
        arguments: Arguments,
        subject: Option<TaskId>,
        root: &Root<'_>,
    ) -> Result<Answer, Error> {
        let Arguments { action, cursor, max_messages, order, .. } = arguments;
        let task = || subject.ok_or_else(|| Error::usage("no task is named", "give `taskId`"));
        let length = order.instructions.trim().len();
        if matches!(action, Action::Start | Action::FollowUp) && !(1..=MAX_INSTRUCTION_BYTES).contains(&length) {
            let hint = format!("give from 1 to {MAX_INSTRUCTION_BYTES} bytes, and name files in place of pasting them");
            return Err(Error::usage(format!("`instructions` has {length} bytes"), hint));
        }
        if action == Action::FollowUp && order.has_overrides() {
            let hint = "give only `taskId` and `instructions`, or start another worker";
            return Err(Error::usage("a worker keeps the terms that it started with", hint));
        }
        let command = match action {
            Action::Start => return self.start(order, root).await,
            Action::Tasks | Action::Wait => return Ok(Answer::Ready(self.tasks(cursor))),
            Action::Result => return Ok(Answer::Ready(self.result(task()?, cursor))),
            Action::Transcript => return self.transcript_for_model(task()?, cursor, max_messages).map(Answer::Ready),
            Action::FollowUp => Command::FollowUp(task()?, order.instructions, Actor::Root),
            Action::Interrupt => Command::Interrupt(task()?, Actor::Root),
            Action::Resume => Command::Resume(task()?, Actor::Root),
            Action::Cancel => Command::Cancel(task()?, Actor::Root),
            Action::Retire => Command::Retire { worker: worker_of(&self.state, task()?)?, discard: false },
        };
        self.submit(command)?;
        let worker = worker_of(&self.state, task()?)?;
        Ok(Answer::Standing(
            if action == Action::FollowUp { self.state.worker(worker).task } else { task()? },
            Vec::new(),
        ))
    }

    async fn start(&mut self, order: WorkOrder, root: &Root<'_>) -> Result<Answer, Error> {
        if order.depends_on.len() > MAX_DEPENDENCIES {
            return Err(Error::usage(format!("a task has at most {MAX_DEPENDENCIES} dependencies"), "group them"));
        }
        let depends_on = order.depends_on.iter().map(|name| find(&self.state, name)).collect::<Result<_, _>>()?;
        let commission = self.common.commission(order, depends_on, root).await?;
        self.submit(commission.command)?;
        Ok(Answer::Standing(TaskId(self.state.tasks.len() - 1), commission.withheld))
    }

    pub(super) fn submit(&mut self, command: Command) -> Result<(), Error> {
        self.halted.clone().map_or(Ok(()), Err)?;
        Ok(self.decide(command)?)
    }
}

/// A worker's id names its latest task.
fn find(state: &State, name: &str) -> Result<TaskId, Error> {
    let of_worker = || Some(state.workers.get(WorkerId::parse(name)?.0)?.task);
    if name == LATEST_GOAL {
        return state.latest_goal().ok_or_else(|| Error::usage("there is no goal", "set one with /goal TEXT"));
    }
    let found = TaskId::parse(name).filter(|task| task.0 < state.tasks.len()).or_else(of_worker);
    found.ok_or_else(|| Error::usage(format!("there is no task or worker `{}`", excerpt(name, 80)), list_tasks()))
}

fn list_tasks() -> Hint {
    Hint::new("list the tasks to see how they stand", "/workers shows how the tasks stand")
}

fn worker_of(state: &State, task: TaskId) -> Result<WorkerId, Error> {
    state.task(task).worker.ok_or_else(|| Error::usage(format!("{task} is a goal, and has no worker"), list_tasks()))
}

fn for_model(error: &Error) -> String {
    format!("Refused: {}; {}.", error.message.trim_end_matches('.'), error.hint)
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        Self::usage(rejection.to_string(), list_tasks())
    }
}
