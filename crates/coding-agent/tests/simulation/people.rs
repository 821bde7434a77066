//! What the root and the user ask for, and what a confused host might, whether or not it makes sense.

use std::sync::Arc;

use fastrand::Rng;
use pirs_coding_agent::grant::{Authority, WorkerGrant};
use pirs_coding_agent::workers::rules::*;

pub(crate) fn any_command(state: &State, rng: &mut Rng) -> Command {
    let (task, worker) = (any_task(state, rng), WorkerId(rng.usize(..=state.workers.len())));
    let by = if rng.bool() { Actor::Root } else { Actor::User };
    // Left to chance, few requests would be refused while their task still waits for another.
    let is_early = |request: &Request| request.task.is_some_and(|id| state.unmet_dependency(state.task(id)).is_some());
    if let Some((&request, _)) = state.requests.iter().find(|(_, request)| is_early(request) && rng.u8(..4) == 0) {
        return Command::Answer { request, is_approved: false };
    }
    match rng.u8(..40) {
        0..11 => start(state, rng),
        11..14 => Command::FollowUp(task, "also this".into(), by),
        14..16 => Command::Interrupt(task, by),
        16..19 => Command::Resume(task, by),
        19 => Command::Cancel(task, by),
        20 => {
            let ended = state.tasks.iter().filter(|task| task.ending().is_some());
            Command::Cancel(ended.rev().find_map(|task| state.unmet_dependency(task)).unwrap_or(task), by)
        }
        21 => Command::Retire { worker, discard: rng.bool() },
        22..24 => Command::SetGoal { text: "ship it".into(), terms: terms(rng) },
        24..26 => Command::Pause { goal: [None, Some(task), state.open_goal()][rng.usize(..3)], is_paused: rng.bool() },
        26..29 => {
            let request = rng.choice(state.requests.keys().copied()).unwrap_or(RequestId(rng.usize(..4)));
            Command::Answer { request, is_approved: rng.bool() }
        }
        29 => Command::Vouch(task),
        30..32 => Command::Rest,
        32 => Command::Stir,
        33 => Command::Deliver(state.outbox.keys().copied().filter(|_| rng.bool()).collect()),
        34 => Command::Deliver(vec![rng.u64(..=state.bulletins_made)]),
        35..37 => Command::Lease(task),
        _ => match rng.u8(..7) {
            0 => Command::Suspend(task),
            1 => Command::DispatchVerifier(task),
            2 => Command::Reconcile(task),
            3 => Command::Released(worker),
            4 => Command::Bind(worker, Arc::default()),
            5 => Command::Ask(Request { task: Some(task), need: Need::Authority(Authority::default()) }),
            _ => Command::AskLeave(task, rng.u64(..=state.fence)),
        },
    }
}

pub(crate) fn start(state: &State, rng: &mut Rng) -> Command {
    let wants = WorkerGrant {
        tools: (rng.u8(..5) == 0).then(|| "python".into()).into_iter().collect(),
        read_only: rng.u8(..4) == 0,
        folder: [None, None, Some("/a"), Some("/a/b")][rng.usize(..4)].map(Into::into),
        ..WorkerGrant::default()
    };
    let birth = (rng.u8(..10) == 0).then(|| Birth { digest: rng.u8(..2).to_string(), turns: Arc::default() });
    let digest = birth.as_ref().map(|birth| birth.digest.clone());
    Command::Start {
        instructions: "do it".into(),
        depends_on: (0..[0, 0, 1, 2][rng.usize(..4)]).map(|_| any_task(state, rng)).collect(),
        contract: Arc::new(Contract { wants, worktree: rng.u8(..3) == 0, birth: digest, ..Contract::default() }),
        terms: terms(rng),
        birth,
    }
}

/// What gets work going again once all is still, the most pressing first.
pub(crate) fn help(state: &State) -> Vec<Command> {
    let mut help = Vec::new();
    for goal in [None, state.open_goal()] {
        help.extend(state.is_paused(goal).then_some(Command::Pause { goal, is_paused: false }));
    }
    help.extend(state.requests.keys().map(|&request| Command::Answer { request, is_approved: true }));
    for (id, task) in state.open_tasks() {
        help.extend(matches!(task.phase, Phase::Interrupted(_)).then_some(Command::Resume(id, Actor::User)));
    }
    let waited_for = state.open_tasks().flat_map(|(_, task)| task.depends_on.iter().copied());
    let is_stuck = |id: &TaskId| state.task(*id).ending().is_some() && !state.task(*id).is_over();
    help.extend(waited_for.filter(is_stuck).map(|id| Command::Cancel(id, Actor::Root)));
    help.extend((!state.outbox.is_empty()).then(|| Command::Deliver(state.outbox.keys().copied().collect())));
    help.extend(state.open_goal().map(|_| Command::Rest));
    help
}

/// Mostly a recent one, and now and then one that does not exist.
fn any_task(state: &State, rng: &mut Rng) -> TaskId {
    let first = if rng.u8(..4) == 0 { 0 } else { state.tasks.len().saturating_sub(5) };
    TaskId(rng.usize(first..=state.tasks.len()))
}

fn terms(rng: &mut Rng) -> Arc<Terms> {
    let criterion = |rng: &mut Rng| match rng.u8(..6) {
        0 => Criterion::Statement("it reads well".into()),
        _ => Criterion::Check { command: "test".into(), by_user: rng.bool() },
    };
    let criteria = (0..rng.usize(..3)).map(|_| criterion(rng)).collect();
    let wants = WorkerGrant { read_only: true, ..WorkerGrant::default() };
    let verifier = (rng.u8(..5) < 2).then(|| (Contract { wants, ..Contract::default() }, budget(rng)));
    Arc::new(Terms { criteria, verifier, budget: budget(rng) })
}

fn budget(rng: &mut Rng) -> Budget {
    Budget {
        max_attempts: rng.usize(1..5),
        max_tokens: (rng.u8(..4) == 0).then_some(400),
        max_wall_clock_ms: if rng.u8(..4) == 0 { 200 } else { u64::MAX },
        ..Budget::default()
    }
}
