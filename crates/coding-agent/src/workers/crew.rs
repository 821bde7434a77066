//! Drives the rules: feeds them what happens, and keeps the chores that they name under way.
//!
//! A step has three parts. Commands are [decided](Crew::decide), the session saves what [`Crew::plan`] returns, and
//! only then does [`Crew::act`] start anything or tell anyone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use ai::{Failure, now_ms};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::chores::{self, Trial};
use super::desk::Calls;
use super::line::{Employ, Handoff, Line, Order, Setback, Signal};
use super::rules::{
    self, Chore, Command, Conclusion, Effect, Event, Examination, Fence, Limits, Outcome, Phase, Rejection, Spend,
    Stage, State, TaskId, WorkerId,
};
use super::{Common, view};
use crate::api::{Answer, ApprovalRequest, SessionEvent};
use crate::error::Error;

/// What the root and its workers may use together, from this start on.
#[derive(Debug, Clone, Copy, Default)]
pub struct RunBudget {
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
}

pub(crate) struct Crew {
    pub common: Arc<Common>,
    pub state: State,
    employ: Employ,
    budget: RunBudget,
    spent_before: Spend,
    /// Why no more work is done in this process.
    pub halted: Option<Error>,
    /// Whether the state is ahead of the log for good.
    is_broken: bool,
    is_opened: bool,
    unsaved: Vec<Event>,
    due: Vec<Effect>,
    underway: BTreeMap<Chore, Underway>,
    /// The last chore in each worker's transcript and worktree. The next waits for it to end.
    latest: HashMap<Option<WorkerId>, JoinHandle<()>>,
    alarm: Option<Instant>,
    reports: mpsc::UnboundedSender<Report>,
    inbox: mpsc::UnboundedReceiver<Report>,
    /// Leases that have asked to proceed in this step.
    ready: Vec<Chore>,
    changed: BTreeSet<TaskId>,
    requests_told: usize,
    news: Vec<News>,
    pub(super) doing: HashMap<TaskId, String>,
    pub(super) calls: Calls,
}

/// For the session to pass on.
pub(crate) enum News {
    Event(SessionEvent),
    Tell(String),
    Ask(WorkerId, ApprovalRequest, oneshot::Sender<Answer>),
    /// Whatever the worker has asked waits no longer.
    Stopped(WorkerId),
}

/// Dropping it stops the chore.
struct Underway {
    orders: mpsc::UnboundedSender<Order>,
    letters_sent: usize,
    _cancel: tokio_util::sync::DropGuard,
}

pub(crate) enum Report {
    Signal(TaskId, Fence, Signal),
    Ended(TaskId, Fence, Handoff),
    Done(Command),
    Tell(String),
}

impl Crew {
    /// `state` is what the session's log adds up to.
    pub(crate) fn new(common: Arc<Common>, state: State, budget: RunBudget, employ: Employ) -> Self {
        let (reports, inbox) = mpsc::unbounded_channel();
        let mut crew = Self {
            spent_before: state.spent,
            halted: None,
            is_broken: false,
            is_opened: false,
            unsaved: Vec::new(),
            due: Vec::new(),
            underway: BTreeMap::new(),
            latest: HashMap::new(),
            alarm: None,
            ready: Vec::new(),
            changed: BTreeSet::new(),
            requests_told: state.requests_made,
            news: Vec::new(),
            doing: HashMap::new(),
            calls: Calls::default(),
            common,
            state,
            employ,
            budget,
            reports,
            inbox,
        };
        if !crew.state.open.is_empty() {
            crew.open();
        }
        crew
    }

    pub(crate) fn decide(&mut self, command: Command) -> Result<(), Rejection> {
        let events = rules::decide(&self.state, command, now_ms())?;
        if !self.is_opened {
            self.open();
        }
        events.into_iter().for_each(|event| self.record(event));
        Ok(())
    }

    /// Returns when there may be something to do. Cancelling this loses nothing.
    pub(crate) async fn next(&mut self) -> Vec<Report> {
        let (mut reports, alarm) = (Vec::new(), self.alarm);
        tokio::select! {
            _ = self.inbox.recv_many(&mut reports, rules::MAX_OPEN_TASKS) => {}
            () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {}
        }
        reports
    }

    /// `root` is what the root has used since this start.
    pub(crate) fn hear(&mut self, reports: Vec<Report>, root: Spend) {
        for report in reports {
            match report {
                Report::Signal(task, fence, signal) => self.hear_signal(task, fence, signal, root),
                Report::Ended(task, fence, handoff) => self.hear_end(task, fence, handoff),
                Report::Done(command) => _ = self.decide(command),
                Report::Tell(message) => self.news.push(News::Tell(message)),
            }
        }
    }

    /// Asked before every request, the root's too.
    pub(crate) fn check_budget(&mut self, mut spent: Spend) -> Result<(), Error> {
        spent.add(self.state.spent.since(self.spent_before));
        let RunBudget { tokens, usd } = self.budget;
        let of_tokens =
            tokens.filter(|max| spent.tokens >= *max).map(|max| format!("{} of {max} tokens", spent.tokens));
        let of_money = || usd.filter(|max| spent.usd >= *max).map(|max| format!("${:.4} of ${max}", spent.usd));
        let Some(used) = of_tokens.or_else(of_money) else { return Ok(()) };
        let error =
            Error::failed(format!("the budget is spent: {used}"), "nothing is lost; go on with -c and a new budget");
        self.halted.get_or_insert(error.clone());
        Err(error)
    }

    /// Takes every step that is due, and returns the events to save.
    pub(crate) fn plan(&mut self) -> Vec<Event> {
        if self.halted.is_some() {
            self.state.running.clone().into_iter().for_each(|task| _ = self.decide(Command::Suspend(task)));
            self.due.clear();
        }
        while self.halted.is_none() {
            self.due = rules::due(&self.state, now_ms());
            let command = match self.due.first() {
                Some(Effect::Do(command)) => command.clone(),
                Some(Effect::Compile(worker)) => self.common.compile(&self.state, *worker),
                _ => break,
            };
            // Only a clock that was set back gets here. The alarm tries again.
            if self.decide(command).is_err() {
                self.due.push(Effect::Wake(now_ms() + 1));
                self.due.extend(self.underway.keys().copied().map(Effect::Keep));
                break;
            }
        }
        std::mem::take(&mut self.unsaved)
    }

    /// What [`plan`](Self::plan) returned could not be saved. Nothing may be done on the strength of it.
    pub(crate) fn break_down(&mut self, error: Error) {
        self.calls.fail(&error);
        self.changed.clear();
        self.due.clear();
        self.is_broken = true;
        self.halted = Some(error);
    }

    pub(crate) fn act(&mut self) -> Vec<News> {
        let (mut kept, mut wake) = (BTreeSet::new(), u64::MAX);
        for effect in &self.due {
            match effect {
                Effect::Keep(chore) => _ = kept.insert(*chore),
                Effect::Wake(at) => wake = wake.min(*at),
                _ => {}
            }
        }
        self.alarm = Instant::now().checked_add(Duration::from_millis(wake.saturating_sub(now_ms())));
        self.alarm.take_if(|_| wake == u64::MAX);
        self.underway.retain(|chore, _| kept.contains(chore));
        for chore in kept {
            if !self.underway.contains_key(&chore) {
                self.begin(chore);
            }
        }
        for (chore, underway) in &mut self.underway {
            if let Chore::Run(task, _) = chore {
                let letters = &self.state.task(*task).letters;
                letters[underway.letters_sent..]
                    .iter()
                    .for_each(|text| _ = underway.orders.send(Order::Letter(text.clone())));
                underway.letters_sent = letters.len();
            }
        }
        for underway in self.ready.drain(..).filter_map(|chore| self.underway.get(&chore)) {
            _ = underway.orders.send(Order::Proceed);
        }
        self.answer_calls();
        self.doing.retain(|task, _| self.state.running.contains(task));
        for task in std::mem::take(&mut self.changed) {
            let task = Box::new(view::task(&self.state, task, &self.doing));
            self.news.push(News::Event(SessionEvent::TaskUpdate { task }));
        }
        let told = std::mem::replace(&mut self.requests_told, self.state.requests_made);
        let fresh = self.state.requests.keys().filter(|id| id.0 >= told).map(|id| view::request(&self.state, *id));
        self.news.extend(fresh.map(|request| News::Event(SessionEvent::WorkRequested { request })));
        std::mem::take(&mut self.news)
    }

    pub(crate) fn breakdown(&self) -> Option<Error> {
        self.halted.clone().filter(|_| self.is_broken)
    }

    /// Whether anything will happen without a word from the root or the user.
    pub(crate) fn is_active(&self) -> bool {
        !self.due.is_empty()
    }

    /// Returns once every worker has stopped. What they were doing goes on when the session does.
    pub(crate) async fn close(&mut self) {
        self.halted.get_or_insert(Error::failed("the session is closed", "open it again"));
        self.state.running.clone().into_iter().for_each(|task| _ = self.decide(Command::Suspend(task)));
        self.underway.clear();
        for (_, chore) in self.latest.drain() {
            _ = chore.await;
        }
        while let Ok(report) = self.inbox.try_recv() {
            if let Report::Ended(..) | Report::Done(_) = report {
                self.hear(vec![report], Spend::default());
            }
        }
    }

    fn open(&mut self) {
        let settings = &self.common.config.settings.worker_delegation;
        let has_budget = self.budget.tokens.is_some() || self.budget.usd.is_some();
        let limits = Limits {
            concurrency: settings.max_concurrent.get(),
            ask_every_usd: Some(settings.ask_every_usd).filter(|step| !has_budget && *step > 0.0),
        };
        self.is_opened = true;
        _ = self.decide(Command::Open { pid: std::process::id(), limits });
    }

    fn record(&mut self, event: Event) {
        match &event {
            Event::Moved { task, .. } => _ = self.changed.insert(*task),
            Event::TaskAdded { .. } => _ = self.changed.insert(TaskId(self.state.tasks.len())),
            Event::Requested(_) | Event::Answered { .. } | Event::Paused { .. } => {
                self.changed.extend(&self.state.open)
            }
            _ => {}
        }
        self.unsaved.push(event.clone());
        self.state.apply(event);
    }

    fn hear_signal(&mut self, task: TaskId, fence: Fence, signal: Signal, root: Spend) {
        let Some(worker) = self.state.task(task).worker else { return };
        let chore = Chore::Run(task, fence);
        match signal {
            Signal::Ready(total) => {
                _ = self.decide(Command::Spend(worker, total));
                if self.decide(Command::Checkpoint(task, fence)).is_ok() && self.check_budget(root).is_ok() {
                    self.ready.push(chore);
                }
            }
            Signal::Doing(activity) => {
                self.doing.insert(task, activity);
                self.changed.insert(task);
            }
            Signal::Ask(id, request) => {
                let Some(orders) = self.underway.get(&chore).map(|underway| underway.orders.downgrade()) else {
                    return;
                };
                let (reply, answer) = oneshot::channel();
                self.news.push(News::Ask(worker, request, reply));
                tokio::spawn(async move {
                    let answer = answer.await.ok();
                    orders.upgrade().map(|orders| orders.send(Order::Answer(id, answer)));
                });
            }
            Signal::Tell(message) => self.news.push(News::Tell(format!("worker {worker}: {message}"))),
        }
    }

    fn hear_end(&mut self, task: TaskId, fence: Fence, Handoff { letters_read, total, result }: Handoff) {
        let Some(worker) = self.state.task(task).worker else { return };
        self.news.push(News::Stopped(worker));
        _ = self.decide(Command::Spend(worker, total));
        let outcome = result.map(Outcome::Claim).unwrap_or_else(|Setback { cause, kind, retry_after }| {
            let stumbles = self.state.task(task).attempts.last().map_or(0, |attempt| attempt.stumbles);
            let failure = kind.map(|kind| Failure { kind, message: String::new(), hint: String::new(), retry_after });
            let policy = self.common.config.settings.retry_policy();
            let delay = failure.and_then(|failure| policy.delay(&failure, stumbles + 1));
            Outcome::Failure { cause, retry_at: delay.map(|delay| now_ms() + delay.as_millis() as u64) }
        });
        _ = self.decide(Command::Finish { task, fence, read: letters_read, outcome });
    }

    fn begin(&mut self, chore: Chore) {
        let (common, reports, cancel) = (self.common.clone(), self.reports.clone(), CancellationToken::new());
        let (orders, orders_out) = mpsc::unbounded_channel();
        let trial = |task| Trial::new(common.clone(), &self.state, task, cancel.clone());
        let hint = |error: Error| format!("{error}; {}", error.hint);
        let mut letters_sent = 0;
        let (worker, work): (_, agent::tool::BoxFuture<'static, Report>) = match chore {
            Chore::Run(task, fence) => {
                let Some(assignment) = chores::assignment(&self.state, task) else { return };
                letters_sent = assignment.letters.len();
                let (signals, employ) = (reports.clone(), self.employ);
                let signal = Box::new(move |signal| _ = signals.send(Report::Signal(task, fence, signal)));
                let (worker, line) = (assignment.worker, Line { orders: orders_out, signal });
                (
                    Some(worker),
                    Box::pin(async move { Report::Ended(task, fence, employ(common, assignment, line).await) }),
                )
            }
            Chore::Examine(task, fence) => {
                let trial = trial(task);
                let work = async move {
                    let examination = trial.examine().await.map_err(hint).unwrap_or_else(Examination::Impossible);
                    Report::Done(Command::Examined(task, fence, examination))
                };
                (self.state.task(task).worker, Box::pin(work))
            }
            Chore::Conclude(task, fence) => {
                let Phase::Judging(_, Stage::Concluding { tree }) = self.state.task(task).phase.clone() else { return };
                let trial = trial(task);
                let work = async move {
                    let concluded = trial.conclude(tree.as_deref()).await;
                    Report::Done(Command::Concluded(
                        task,
                        fence,
                        concluded.map_err(hint).unwrap_or_else(Conclusion::Impossible),
                    ))
                };
                (self.state.task(task).worker, Box::pin(work))
            }
            Chore::Release { worker, discard } => {
                let reports = reports.clone();
                let work = async move {
                    if let Some(notice) = chores::release(&common, worker, discard).await {
                        _ = reports.send(Report::Tell(notice));
                    }
                    Report::Done(Command::Released(worker))
                };
                (Some(worker), Box::pin(work))
            }
        };
        self.latest.retain(|_, chore| !chore.is_finished());
        let (earlier, stopped) = (self.latest.remove(&worker), cancel.clone());
        let chore_task = tokio::spawn(async move {
            if let Some(earlier) = earlier {
                _ = earlier.await;
            }
            if stopped.is_cancelled() {
                return;
            }
            let report = work.await;
            // A check that was stopped has not failed. A worker that was has still spent something.
            if matches!(report, Report::Ended(..)) || !stopped.is_cancelled() {
                _ = reports.send(report);
            }
        });
        self.latest.insert(worker, chore_task);
        self.underway.insert(chore, Underway { orders, letters_sent, _cancel: cancel.drop_guard() });
    }
}
