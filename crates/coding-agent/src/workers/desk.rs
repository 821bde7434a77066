//! Where the root's `delegate` calls and the user's commands come in, and where the root's notices go out.

use agent::compact::excerpt;
use agent::tool::Output;
use agent::tree::Tree;
use ai::{Content, Message, ToolResult};
use serde_json::{Value, json};

use super::profile::REVIEW;
use super::rules::{Actor, Command, Ending, Event, Phase, Rejection, RequestId, State, TaskId, WorkerId};
use super::{Crew, review, view};
use crate::api::{Board, TranscriptPage, WorkCommand};
use crate::error::Error;
use crate::models::Choice;
use crate::tools::delegate::{self, Action, Arguments, Delegation, Order, Reply};

const MAX_INSTRUCTION_BYTES: usize = 64 << 10;
const MAX_DEPENDENCIES: usize = 64;
/// Of one answer or one batch of notices.
const PAGE_BYTES: usize = 16 << 10;
const TASKS_PER_PAGE: usize = 40;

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
        let subject = arguments.subject().map(|name| find(&self.state, name)).transpose();
        let answer = match subject {
            Ok(subject) if arguments.action == Action::Wait => return self.calls.waits.push((subject, reply)),
            Ok(subject) => self.carry_out(*arguments, subject, &root).await,
            Err(error) => Err(error),
        };
        match answer {
            Ok(answer) => self.calls.pending.push((answer, reply)),
            Err(error) => _ = reply.send(Err(for_model(&error))),
        }
    }

    pub(crate) async fn obey(&mut self, command: WorkCommand, root: Root<'_>) -> Result<(), Error> {
        let command = match command {
            WorkCommand::SetGoal { text, checks } => {
                let (text, terms) =
                    (excerpt(&text, MAX_INSTRUCTION_BYTES), self.common.goal_terms(checks, root.choice));
                Command::SetGoal { text: text.into(), terms: terms.await? }
            }
            WorkCommand::Review { focus } => {
                let instructions = review::instructions(self.common.grant.clone(), focus).await?;
                let order = Order { instructions, profile: Some(REVIEW.into()), ..Order::default() };
                self.common.commission(order, Vec::new(), &root).await?.command
            }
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

    /// Whether a notice numbered `since` or later should start a run.
    pub(crate) fn would_wake(&self, since: u64) -> bool {
        self.state.outbox.range(since..).any(|(_, notice)| notice.wakes)
    }

    /// A batch of notices, and the event that must be saved together with it.
    pub(crate) fn notices(&self) -> Option<(Message, Event)> {
        let (ids, text) = self.batch(None);
        (!ids.is_empty()).then(|| (Message::custom("worker-notice", text), Event::Delivered(ids)))
    }

    /// The event that must be saved together with a result, if that tells the root of a task's end.
    pub(crate) fn delivered_by(&self, result: &ToolResult) -> Option<Event> {
        let named = result.details.as_ref().filter(|_| result.tool_name == delegate::NAME)?["notices"].as_array()?;
        let ids: Vec<_> =
            named.iter().filter_map(Value::as_u64).filter(|id| self.state.outbox.contains_key(id)).collect();
        (!ids.is_empty()).then_some(Event::Delivered(ids))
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
        for (subject, reply) in
            std::mem::take(&mut self.calls.waits).into_iter().filter(|(_, reply)| !reply.is_closed())
        {
            let (ids, text) = self.batch(subject);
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
        let Arguments { action, cursor, order, .. } = arguments;
        let task = || subject.ok_or_else(|| Error::usage("no task is named", "give `taskId`"));
        let length = order.instructions.trim().len();
        if matches!(action, Action::Start | Action::FollowUp) && !(1..=MAX_INSTRUCTION_BYTES).contains(&length) {
            let hint = format!("give from 1 to {MAX_INSTRUCTION_BYTES} bytes, and name files in place of pasting them");
            return Err(Error::usage(format!("`instructions` has {length} bytes"), hint));
        }
        let command = match action {
            Action::Start => return self.start(order, root).await,
            Action::Tasks | Action::Wait => return Ok(Answer::Ready(self.tasks(cursor))),
            Action::Result => return Ok(Answer::Ready(self.result(task()?, cursor))),
            Action::Transcript => return self.transcript_for_model(task()?, cursor).map(Answer::Ready),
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

    async fn start(&mut self, order: Order, root: &Root<'_>) -> Result<Answer, Error> {
        if order.depends_on.len() > MAX_DEPENDENCIES {
            return Err(Error::usage(format!("a task has at most {MAX_DEPENDENCIES} dependencies"), "group them"));
        }
        let depends_on = order.depends_on.iter().map(|name| find(&self.state, name)).collect::<Result<_, _>>()?;
        let commission = self.common.commission(order, depends_on, root).await?;
        self.submit(commission.command)?;
        Ok(Answer::Standing(TaskId(self.state.tasks.len() - 1), commission.withheld))
    }

    fn submit(&mut self, command: Command) -> Result<(), Error> {
        self.halted.clone().map_or(Ok(()), Err)?;
        Ok(self.decide(command)?)
    }

    /// Open tasks first, then the others from the latest back.
    fn tasks(&self, cursor: usize) -> Output {
        let ended = (0..self.state.tasks.len()).rev().map(TaskId).filter(|id| !self.state.open.contains(id));
        let page = self.state.open.iter().copied().chain(ended).skip(cursor).take(TASKS_PER_PAGE);
        let tasks: Vec<_> = page.map(|task| view::listed(&self.state, task, &self.doing)).collect();
        let (total, next) = (self.state.tasks.len(), cursor.saturating_add(TASKS_PER_PAGE));
        Output::text(
            json!({"totalTasks": total, "tasks": tasks, "nextCursor": (next < total).then_some(next)}).to_string(),
        )
    }

    fn result(&self, id: TaskId, cursor: usize) -> Output {
        let task = self.state.task(id);
        let mut result = view::listed(&self.state, id, &self.doing);
        if let Phase::Ended(_, reason) = &task.phase {
            result["detail"] = reason.as_str().into();
        }
        if let Some(claim) = &task.claim {
            let report = claim.in_full();
            let start = report.floor_char_boundary(cursor);
            let end = report.floor_char_boundary(start + PAGE_BYTES);
            (result["report"], result["changedFiles"]) = (report[start..end].into(), json!(claim.files));
            result["nextCursor"] = json!((end < report.len()).then_some(end));
        }
        if task.ending() == Some(Ending::Completed) {
            result["evidence"] = json!(task.evidence);
        }
        Output::text(result.to_string()).with_details(json!({"notices": self.batch(Some(id)).0}))
    }

    fn transcript_for_model(&self, task: TaskId, cursor: usize) -> Result<Output, Error> {
        const MESSAGE_BYTES: usize = 12 << 10;
        let worker = worker_of(&self.state, task)?;
        let (mut messages, mut omitted, mut room) = (Vec::new(), 0, PAGE_BYTES);
        let mut cursor = Some(i64::try_from(cursor).unwrap_or(i64::MAX));
        while let Some(at) = cursor {
            let page = self.common.transcript(worker, at, 1)?;
            match page
                .messages
                .first()
                .map(|message| plain(message))
                .map(|message| (message.to_string().len(), message))
            {
                Some((size, _)) if size > MESSAGE_BYTES => omitted += 1,
                Some((size, _)) if size > room => break,
                Some((size, message)) => {
                    room -= size;
                    messages.push(message);
                }
                None => {}
            }
            cursor = page.has_more.then_some(page.next_cursor);
        }
        Ok(Output::text(json!({"messages": messages, "omittedMessages": omitted, "nextCursor": cursor}).to_string()))
    }

    /// The oldest notices, about one task or any, that fit in a page.
    fn batch(&self, about: Option<TaskId>) -> (Vec<u64>, String) {
        let (mut ids, mut text) = (Vec::new(), String::new());
        for (id, notice) in self.state.outbox.iter().filter(|(_, notice)| about.is_none_or(|task| task == notice.task))
        {
            if !ids.is_empty() && text.len() + notice.text.len() > PAGE_BYTES {
                break;
            }
            text += if ids.is_empty() { "" } else { "\n\n" };
            text += &notice.text;
            ids.push(*id);
        }
        (ids, text)
    }
}

/// What the user may ask for without a model at hand.
pub(crate) fn users_command(state: &State, command: WorkCommand) -> Result<Command, Error> {
    let task = |name: &str| find(state, name);
    Ok(match command {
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
            let unknown = || Error::usage(format!("`{request}` is not the id of a request"), LIST_HINT);
            Command::Answer { request: RequestId::parse(&request).ok_or_else(unknown)?, is_approved }
        }
        WorkCommand::SetGoal { .. } | WorkCommand::Review { .. } => {
            return Err(Error::usage("that needs a session at work", "continue it with -c"));
        }
    })
}

const LIST_HINT: &str = "list the tasks to see how they stand";

/// A worker's id names its latest task.
fn find(state: &State, name: &str) -> Result<TaskId, Error> {
    let of_worker = || Some(state.workers.get(WorkerId::parse(name)?.0)?.task);
    let found = TaskId::parse(name).filter(|task| task.0 < state.tasks.len()).or_else(of_worker);
    found.ok_or_else(|| Error::usage(format!("there is no task or worker `{}`", excerpt(name, 80)), LIST_HINT))
}

fn worker_of(state: &State, task: TaskId) -> Result<WorkerId, Error> {
    state.task(task).worker.ok_or_else(|| Error::usage(format!("{task} is a goal, and has no worker"), LIST_HINT))
}

/// Without reasoning, images or anything else that is of use only to a provider.
fn plain(message: &Message) -> Value {
    let text = Content::joined(message.input());
    match message {
        Message::Assistant(reply) => {
            let calls: Vec<_> = reply.tool_calls().map(|call| json!({call.name.as_str(): call.arguments})).collect();
            json!({"role": "assistant", "text": reply.text(), "calls": calls, "error": reply.error_message})
        }
        Message::ToolResult(result) => json!({"role": "tool", "text": text, "isError": result.is_error}),
        _ => json!({"role": "user", "text": text}),
    }
}

fn for_model(error: &Error) -> String {
    format!("Refused: {}; {}.", error.message.trim_end_matches('.'), error.hint)
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        Self::usage(rejection.to_string(), LIST_HINT)
    }
}
