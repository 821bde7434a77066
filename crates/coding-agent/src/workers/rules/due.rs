//! The one scheduler. It looks only at open work, and says what should be happening, not what has changed.

use super::{Command, Fence, Need, Phase, Request, Stage, State, Task, TaskId, WorkerId};

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    /// To be decided at once. It is then the only effect, since it may change all others.
    Do(Command),
    /// The same, with the command being policy's answer: [`Command::Bind`] or [`Command::Ask`].
    Compile(WorkerId),
    /// To be started unless it is under way. A chore that is no longer named must be stopped.
    Keep(Chore),
    /// Something falls due then.
    Wake(u64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chore {
    Run(TaskId, Fence),
    Examine(TaskId, Fence),
    Conclude(TaskId, Fence),
    Release { worker: WorkerId, discard: bool },
}

pub fn due(state: &State, now: u64) -> Vec<Effect> {
    if let Some(step) = state.open_tasks().find_map(|(id, task)| next_step(state, id, task, now)) {
        return vec![step];
    }
    // Worktrees are judged one at a time, or each landing would make the evidence of all the others stale.
    let is_landing = |task: &Task| state.lane(task).is_some() && matches!(task.phase, Phase::Judging(..));
    let landing = state.open_tasks().filter(|(_, task)| is_landing(task));
    let next_to_land = landing.min_by_key(|(_, task)| task.claimed_under).map(|(id, _)| id);
    let mut effects = Vec::new();
    for (id, task) in state.open_tasks() {
        match task.phase {
            Phase::Running(fence) => {
                effects.extend([Effect::Keep(Chore::Run(id, fence)), Effect::Wake(task.deadline())])
            }
            Phase::Suspended { not_before } if not_before > now && !state.is_paused(task.goal) => {
                effects.push(Effect::Wake(not_before));
            }
            _ if is_landing(task) && next_to_land != Some(id) => {}
            // Having gone stale once, it waits for a workspace that holds still.
            Phase::Judging(_, Stage::Examining)
                if task.stale_rounds > 0 && !is_landing(task) && state.has_writers() => {}
            Phase::Judging(fence, Stage::Examining) => effects.push(Effect::Keep(Chore::Examine(id, fence))),
            Phase::Judging(fence, Stage::Concluding { .. }) => effects.push(Effect::Keep(Chore::Conclude(id, fence))),
            _ => {}
        }
    }
    let releases = state.spare_lanes.iter().map(|(&worker, &discard)| Chore::Release { worker, discard });
    effects.extend(releases.map(Effect::Keep));
    effects
}

fn next_step(state: &State, id: TaskId, task: &Task, now: u64) -> Option<Effect> {
    let command = match task.phase {
        Phase::Running(_) => (now >= task.deadline()).then_some(Command::Suspend(id))?,
        Phase::Judging(_, Stage::Verifying { verifier: None, .. }) => Command::DispatchVerifier(id),
        Phase::Judging(_, Stage::Verifying { verifier: Some(verifier), .. }) => {
            state.task(verifier).ending().map(|_| Command::Reconcile(id))?
        }
        Phase::Queued | Phase::Suspended { .. } => {
            let worker = task.worker.filter(|_| state.request_for(Some(id)).is_none())?;
            if state.worker(worker).grant.is_none() {
                return Some(Effect::Compile(worker));
            } else if let Some(limit) = task.reached_limit(task.spent) {
                Command::Ask(Request { task: Some(id), need: Need::Budget(limit) })
            } else if state.needs_more_money() && state.request_for(None).is_none() {
                let is_ready = state.unmet_dependency(task).is_none();
                is_ready.then_some(Command::Ask(Request { task: None, need: Need::Spending }))?
            } else {
                may_lease(state, id, task, now).then_some(Command::Lease(id))?
            }
        }
        _ => return None,
    };
    Some(Effect::Do(command))
}

pub(super) fn may_lease(state: &State, id: TaskId, task: &Task, now: u64) -> bool {
    let is_ready = match task.phase {
        Phase::Queued => true,
        Phase::Suspended { not_before } => not_before <= now,
        _ => false,
    };
    let folder_is_taken = |folder: &std::path::Path| {
        let mut taken = state.running.iter().filter_map(|other| state.reserved_folder(state.task(*other)));
        taken.any(|other| other.starts_with(folder) || folder.starts_with(other))
    };
    is_ready
        && state.running.len() < state.limits.concurrency
        && task.worker.is_some_and(|worker| state.worker(worker).grant.is_some())
        && state.request_for(Some(id)).is_none()
        && !state.is_paused(task.goal)
        && !state.needs_more_money()
        && task.reached_limit(task.spent).is_none()
        && state.unmet_dependency(task).is_none()
        && !state.reserved_folder(task).is_some_and(folder_is_taken)
}
