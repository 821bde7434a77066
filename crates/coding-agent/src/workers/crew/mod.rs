//! Drives the rules: feeds them what happens, and keeps the chores that they name under way.
//!
//! A step has three parts. Commands are [decided](Crew::decide), the session saves what [`Crew::plan`] returns, and
//! only then does [`Crew::act`] start anything or tell anyone.

mod budget;
mod reports;
mod underway;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use ai::now_ms;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::desk::Calls;
use super::line::Employ;
use super::rules::{
    self, Actor, Chore, Command, Effect, Event, Limits, Phase, Rejection, Request, Spend, State, TaskId, WorkerId,
};
use super::{Common, research, view};
use crate::api::{Answer, ApprovalRequest, SessionEvent};
use crate::error::Error;
use budget::Rounds;
use reports::Report;
use underway::Underway;

pub use budget::RunBudget;

pub(crate) struct Crew {
    pub common: Arc<Common>,
    pub state: State,
    employ: Employ,
    budget: RunBudget,
    rounds: Rounds,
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
    /// Whether the root is in a call that can change files, which the rules do not see.
    root_writes: bool,
    alarm: Option<Instant>,
    reports: mpsc::UnboundedSender<Report>,
    inbox: mpsc::UnboundedReceiver<Report>,
    /// Leases that have asked to proceed in this step.
    ready: Vec<Chore>,
    changed: BTreeSet<TaskId>,
    requests_told: usize,
    news: Vec<News>,
    pub(super) doing: view::Doing,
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

impl Crew {
    /// `state` is what the session's log adds up to.
    pub(crate) fn new(common: Arc<Common>, state: State, budget: RunBudget, employ: Employ) -> Self {
        let (reports, inbox) = mpsc::unbounded_channel();
        let mut crew = Self {
            spent_before: state.spent,
            rounds: Rounds::default(),
            halted: None,
            is_broken: false,
            is_opened: false,
            unsaved: Vec::new(),
            due: Vec::new(),
            underway: BTreeMap::new(),
            latest: HashMap::new(),
            root_writes: false,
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

    /// Takes every step that is due, and returns the events to save.
    pub(crate) fn plan(&mut self) -> Vec<Event> {
        if self.halted.is_some() {
            self.suspend_all();
            self.due.clear();
        }
        while self.halted.is_none() {
            self.due = rules::due(&self.state, now_ms());
            let command = match self.due.first() {
                // Nobody asked for it, so nobody is asked to pay for more.
                Some(Effect::Do(Command::Ask(Request { task: Some(task), .. })))
                    if research::is_idle(&self.state, *task) =>
                {
                    Command::Cancel(*task, Actor::User)
                }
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
        self.keep(kept);
        if self.is_broken {
            return self.news.drain(..).filter(|news| matches!(news, News::Stopped(_))).collect();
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

    /// A task that only waits, as for an answer, has none.
    pub(crate) fn has_work_underway(&self) -> bool {
        !self.underway.is_empty()
    }

    /// Returns once every worker has stopped. What they were doing goes on when the session does.
    pub(crate) async fn close(&mut self) {
        self.halted.get_or_insert(Error::failed("the session is closed", "open it again"));
        self.suspend_all();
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

    fn suspend_all(&mut self) {
        for task in self.state.running.clone() {
            _ = self.decide(Command::Suspend(task));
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
            // It has no fence, so the next one of this worker would be taken for it.
            Event::Released(released) => {
                self.underway.retain(|chore, _| !matches!(chore, Chore::Release { worker, .. } if worker == released));
            }
            _ => {}
        }
        self.unsaved.push(event.clone());
        let told: Vec<_> = self.state.requests.keys().copied().filter(|id| id.0 < self.requests_told).collect();
        self.state.apply(event.clone());
        for id in told.into_iter().filter(|id| !self.state.requests.contains_key(id)) {
            let is_approved = if let Event::Answered { is_approved, .. } = event { Some(is_approved) } else { None };
            self.news.push(News::Event(SessionEvent::WorkRequestResolved { id: id.to_string(), is_approved }));
        }
        let news = match event {
            Event::Paused { goal, is_paused } => {
                Some(SessionEvent::WorkPaused { goal: goal.map(|goal| goal.to_string()), is_paused })
            }
            Event::Moved { task, phase: Phase::Ended(..), .. } => research::report(&self.state, task),
            _ => None,
        };
        self.news.extend(news.map(News::Event));
    }
}
