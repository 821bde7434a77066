//! The screen's copy of the board, and the words and signs in which it tells how a task stands.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use coding_agent::api::{Acceptance, Board, TaskStatus, TaskView, WorkRequest};

use crate::theme::Tone;
use crate::words::{self, counted};

/// Less would be shown as nothing.
const LEAST_COST: f64 = 0.0005;

#[derive(Default)]
pub(crate) struct Roster {
    /// Goals too, by the number in their ids, which is their age.
    tasks: BTreeMap<usize, RosterTask>,
    pub requests: Vec<WorkRequest>,
    pub is_paused: bool,
    pub cost: f64,
    /// Whether something may have changed that no update tells of, such as a request's end.
    pub is_stale: bool,
}

pub(crate) struct RosterTask {
    pub view: TaskView,
    heard_at: Instant,
    /// Whether the user has had a look since its status changed.
    is_seen: bool,
    /// One of its calls waits for approval.
    is_asking: bool,
}

/// The most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Urgency {
    Waiting,
    Failed,
    Running,
    Queued,
    Done,
}

impl From<Board> for Roster {
    fn from(board: Board) -> Self {
        let mut roster = Self::default();
        roster.replace(board);
        roster.mark_seen();
        roster
    }
}

impl Roster {
    pub(crate) fn replace(&mut self, board: Board) {
        let mut old = std::mem::take(&mut self.tasks);
        for view in board.goal.into_iter().chain(board.tasks) {
            let number = number(&view.id);
            self.tasks.insert(number, RosterTask::after(old.remove(&number).as_ref(), view));
        }
        (self.requests, self.is_paused, self.cost, self.is_stale) =
            (board.requests, board.is_paused, board.cost, false);
    }

    pub(crate) fn update(&mut self, view: TaskView) {
        let old = self.tasks.get(&number(&view.id));
        self.is_stale |= old.is_none_or(|old| old.view.status != view.status) || !self.requests.is_empty();
        self.cost += view.cost - old.map_or(0.0, |old| old.view.cost);
        self.tasks.insert(number(&view.id), RosterTask::after(old, view));
    }

    pub(crate) fn mark_seen(&mut self) {
        self.tasks.values_mut().for_each(|task| task.is_seen = true);
    }

    pub(crate) fn mark_asking(&mut self, workers: &[&str]) {
        for task in self.tasks.values_mut() {
            let is_named = task.view.agent_id.as_deref().is_some_and(|worker| workers.contains(&worker));
            task.is_asking = is_named && task.view.status == TaskStatus::Running;
        }
    }

    /// Oldest first.
    pub(crate) fn tasks(&self) -> impl DoubleEndedIterator<Item = &RosterTask> {
        self.tasks.values()
    }

    pub(crate) fn task(&self, id: &str) -> Option<&RosterTask> {
        self.tasks.get(&number(id))
    }

    pub(crate) fn goal(&self) -> Option<&RosterTask> {
        self.tasks().rfind(|task| task.is_goal())
    }

    pub(crate) fn latest_of(&self, worker: &str) -> Option<&RosterTask> {
        self.tasks().rfind(|task| task.view.agent_id.as_deref() == Some(worker))
    }

    pub(crate) fn is_checking_goal(&self) -> bool {
        self.goal().is_some_and(|goal| goal.view.status == TaskStatus::Verifying)
    }

    /// What goes on with no word from anyone, such as `2 workers`.
    pub(crate) fn live(&self) -> Option<String> {
        self.live_workers().or_else(|| self.is_checking_goal().then(|| "the goal's check".into()))
    }

    pub(crate) fn live_workers(&self) -> Option<String> {
        // Otherwise all that a task could be waiting for has stopped.
        let is_moving = self.tasks().any(|task| !task.is_goal() && task.urgency() == Urgency::Running);
        let is_live = |task: &&RosterTask| match task.view.status {
            TaskStatus::Running | TaskStatus::Suspended | TaskStatus::Verifying => true,
            TaskStatus::Queued => is_moving || task.view.depends_on.is_empty(),
            _ => false,
        };
        match self.tasks().filter(|task| !task.is_goal() && task.view.verifies.is_none()).filter(is_live).count() {
            0 => None,
            count => Some(counted(count, "worker")),
        }
    }

    /// Whether a timer is running.
    pub(crate) fn is_ticking(&self) -> bool {
        self.tasks().any(RosterTask::is_running)
    }
}

impl RosterTask {
    fn after(old: Option<&Self>, view: TaskView) -> Self {
        let same = old.filter(|old| old.view.status == view.status);
        let (is_seen, is_asking) = same.map_or((false, false), |old| (old.is_seen, old.is_asking));
        Self { view, heard_at: Instant::now(), is_seen, is_asking }
    }

    pub(crate) fn is_goal(&self) -> bool {
        self.view.agent_id.is_none()
    }

    fn is_running(&self) -> bool {
        !self.is_goal() && self.view.status == TaskStatus::Running
    }

    pub(crate) fn urgency(&self) -> Urgency {
        match self.view.status {
            _ if self.is_asking => Urgency::Waiting,
            TaskStatus::NeedsApproval | TaskStatus::Interrupted => Urgency::Waiting,
            TaskStatus::Failed | TaskStatus::Blocked => Urgency::Failed,
            TaskStatus::Running | TaskStatus::Verifying | TaskStatus::Suspended => Urgency::Running,
            TaskStatus::Queued | TaskStatus::Paused => Urgency::Queued,
            TaskStatus::Completed | TaskStatus::Cancelled => Urgency::Done,
        }
    }

    /// The root is told of a failure at once, so that stays until the user too has moved on.
    pub(crate) fn deserves_row(&self) -> bool {
        match self.urgency() {
            Urgency::Waiting => true,
            _ if self.view.verifies.is_some() || self.view.status == TaskStatus::Cancelled => false,
            Urgency::Failed => self.view.is_unread || !self.is_seen,
            Urgency::Done => self.view.is_unread,
            Urgency::Running | Urgency::Queued => true,
        }
    }

    /// Tells the state without colour.
    pub(crate) fn sign(&self) -> (char, Tone) {
        match self.urgency() {
            Urgency::Waiting => ('!', Tone::Warning),
            Urgency::Failed => ('x', Tone::Error),
            Urgency::Running => ('*', Tone::Accent),
            Urgency::Queued => ('·', Tone::Dim),
            Urgency::Done if self.view.status == TaskStatus::Cancelled => ('-', Tone::Dim),
            Urgency::Done => ('+', Tone::Success),
        }
    }

    pub(crate) fn name(&self) -> String {
        format!("{} {}", if self.is_goal() { "Goal:" } else { &self.view.id }, self.view.title)
    }

    /// A word or two.
    pub(crate) fn status(&self) -> &'static str {
        match (self.view.status, self.view.verdict) {
            _ if self.is_asking => "needs you",
            (TaskStatus::NeedsApproval, _) => "needs you",
            (TaskStatus::Running, _) if self.is_goal() => "open",
            (TaskStatus::Completed, _) if self.is_goal() => "reached",
            (TaskStatus::Completed, _) if self.view.verifies.is_some() => "done",
            (TaskStatus::Completed, Some(Acceptance::Unverified)) => "done, unverified",
            (TaskStatus::Completed, _) => "done, verified",
            (status, _) => status.name(),
        }
    }

    /// What it is doing, or else its status and the reason.
    pub(crate) fn activity(&self) -> String {
        let detail = &self.view.detail;
        match self.urgency() {
            _ if detail.is_empty() || self.view.status == TaskStatus::NeedsApproval => self.status().into(),
            Urgency::Running if self.is_goal() => format!("{}, {detail}", self.status()),
            Urgency::Running if matches!(self.view.status, TaskStatus::Running | TaskStatus::Verifying) => {
                detail.clone()
            }
            _ => format!("{}: {detail}", self.status()),
        }
    }

    /// Its time and its cost, so far as it has any.
    pub(crate) fn meters(&self, shows_cost: bool) -> String {
        let since = if self.is_running() { self.heard_at.elapsed() } else { Duration::ZERO };
        let time = Duration::from_millis(self.view.active_ms) + since;
        let time = (!time.is_zero()).then(|| words::clock(time));
        let cost = (shows_cost && self.view.cost >= LEAST_COST).then(|| words::dollars(self.view.cost));
        time.into_iter().chain(cost).collect::<Vec<_>>().join("  ")
    }

    /// All that is known of it, a line for each matter.
    pub(crate) fn facts(&self) -> Vec<String> {
        let view = &self.view;
        let listed = |label, items: &[String]| (!items.is_empty()).then(|| format!("{label} {}", items.join(", ")));
        let verdict = view.verdict.filter(|_| view.verifies.is_none()).map(|verdict| match verdict {
            Acceptance::Unverified => "Unverified: there is only the worker's word for it".into(),
            Acceptance::Accepted => "Accepted, on evidence".into(),
            Acceptance::Inconclusive => "Inconclusive: accept it, or resume it to judge again".into(),
            Acceptance::Rejected => {
                let reasons = view.attempts.last().and_then(|attempt| attempt.rejection.as_deref());
                format!("Rejected: {}", reasons.unwrap_or_default().replace("<output>", "").replace("</output>", ""))
            }
        });
        let circumstances = [
            (!view.attempts.is_empty())
                .then(|| counted(view.attempts.len(), if self.is_goal() { "round" } else { "attempt" })),
            (view.tokens > 0).then(|| words::dollars(view.cost)),
            listed("after", &view.depends_on),
            view.verifies.as_ref().map(|subject| format!("verifies {subject}")),
            view.worktree.then(|| "in a worktree".into()),
            view.profile.clone(),
            view.model.clone(),
        ];
        let circumstances = circumstances.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        let lines = [Some(self.activity()), verdict, listed("Must meet:", &view.criteria), Some(circumstances)];
        lines.into_iter().flatten().filter(|line| !line.is_empty()).collect()
    }
}

fn number(id: &str) -> usize {
    id.trim_start_matches('t').parse().unwrap_or_default()
}
