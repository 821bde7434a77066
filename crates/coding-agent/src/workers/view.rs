//! The control plane as people and the root are shown it. It is read from the one state, and keeps none of its own.

use std::collections::HashMap;

use agent::excerpt;
use serde_json::{Value, json};

use super::rules::{Criterion, Ending, MAX_OPEN_TASKS, Need, Phase, RequestId, Stage, State, Task, TaskId};
use crate::api::{Acceptance, AttemptView, Board, TaskStatus, TaskView, WorkRequest};

const DETAIL_BYTES: usize = 300;

/// What each running task's worker last said that it was doing.
pub(crate) type Doing = HashMap<TaskId, String>;

pub(crate) fn board(state: &State, doing: &Doing) -> Board {
    let recent = (state.tasks.len().saturating_sub(MAX_OPEN_TASKS)..state.tasks.len()).map(TaskId);
    let shown: std::collections::BTreeSet<_> = recent.chain(state.open.iter().copied()).collect();
    let tasks = shown.into_iter().filter(|id| state.task(*id).worker.is_some());
    let tasks: Vec<_> = tasks.map(|id| task(state, id, doing)).collect();
    Board {
        goal: state.latest_goal().map(|goal| task(state, goal, doing)),
        omitted_tasks: state.tasks.len() - state.goals.len() - tasks.len(),
        requests: state.requests.keys().map(|id| request(state, *id)).collect(),
        is_paused: state.standing.is_paused,
        tokens: state.spent.tokens,
        cost: state.spent.usd,
        tasks,
    }
}

pub(super) fn task(state: &State, id: TaskId, doing: &Doing) -> TaskView {
    let task = state.task(id);
    let ((status, detail), contract) = (standing(state, id, doing), state.contract(task));
    let running_for = if state.running.contains(&id) { ai::now_ms().saturating_sub(task.moved_at) } else { 0 };
    let criterion = |criterion: &Criterion| match criterion {
        Criterion::Check { command, .. } => format!("$ {command}"),
        Criterion::Statement(statement) => statement.clone(),
    };
    let attempts = task.attempts.iter().map(|each| AttemptView {
        retries: each.stumbles,
        rejection: each.rejection.as_deref().map(|reasons| excerpt(reasons, DETAIL_BYTES).into()),
    });
    TaskView {
        id: id.to_string(),
        agent_id: task.worker.map(|worker| worker.to_string()),
        title: task.title(),
        depends_on: task.depends_on.iter().map(ToString::to_string).collect(),
        verifies: task.verifies.map(|subject| subject.to_string()),
        criteria: task.terms.criteria.iter().map(criterion).collect(),
        attempts: attempts.collect(),
        verdict: acceptance(task),
        model: contract.map(|contract| {
            contract.harness.clone().unwrap_or_else(|| format!("{}/{}", contract.provider, contract.model))
        }),
        profile: contract.and_then(|contract| contract.profile.clone()),
        worktree: state.lane(task).is_some(),
        not_before: if let Phase::Suspended { not_before: at @ 1.. } = task.phase { Some(at) } else { None },
        active_ms: task.active_ms + running_for,
        tokens: task.spent.tokens,
        cost: task.spent.usd,
        is_unread: state.outbox.values().any(|bulletin| bulletin.task == id),
        status,
        detail,
    }
}

pub(crate) fn request(state: &State, id: RequestId) -> WorkRequest {
    let request = &state.requests[&id];
    let who = request.task.map(|task| format!("{task} ({:?})", state.task(task).title())).unwrap_or_default();
    let question = match &request.need {
        Need::Authority(authority) => {
            let tools = (!authority.tools.is_empty()).then(|| format!("use {}", authority.tools.join(", ")));
            let folder = authority.folder.as_ref().map(|folder| format!("write in {}", folder.display()));
            let wants: Vec<_> = tools.into_iter().chain(folder).collect();
            format!("May {who} {}, which this session may not?", wants.join(" and "))
        }
        Need::Budget(limit) => format!("{who} has used its {limit}. May it use as much again?"),
        Need::Spending => {
            let (spent, step) = (state.spent.usd, state.limits.ask_every_usd.unwrap_or_default());
            format!("Workers have spent ${spent:.2} in this session. May they spend ${step} more?")
        }
    };
    WorkRequest { id: id.to_string(), task: request.task.map(|task| task.to_string()), question }
}

/// For the root, as the answer to a call about one task.
pub(super) fn brief(state: &State, id: TaskId, doing: &Doing) -> Value {
    let (status, detail) = standing(state, id, doing);
    let worker = state.task(id).worker.map(|worker| worker.to_string());
    without_blanks(json!({"taskId": id.to_string(), "agentId": worker, "status": status, "detail": detail}))
}

/// For the root, as a row of the list.
pub(super) fn listed(state: &State, id: TaskId, doing: &Doing) -> Value {
    let view = task(state, id, doing);
    without_blanks(json!({
        "taskId": view.id, "agentId": view.agent_id, "title": view.title, "status": view.status, "detail": view.detail,
        "dependsOn": view.depends_on, "verifies": view.verifies, "attempts": view.attempts.len(),
        "verdict": view.verdict, "notBefore": view.not_before,
    }))
}

/// Whether it may yet end without a word from the root or the user.
pub(super) fn can_go_on(state: &State, id: TaskId) -> bool {
    use TaskStatus::{Queued, Running, Suspended, Verifying};
    matches!(standing(state, id, &Doing::new()).0, Queued | Running | Suspended | Verifying)
}

fn standing(state: &State, id: TaskId, doing: &Doing) -> (TaskStatus, String) {
    let task = state.task(id);
    let is_stuck = |dependency: &&TaskId| state.task(**dependency).ending().is_some_and(|end| end != Ending::Completed);
    let (status, detail) = match &task.phase {
        Phase::Ended(ending, reason) => {
            let status = match ending {
                Ending::Completed => TaskStatus::Completed,
                Ending::Failed => TaskStatus::Failed,
                Ending::Blocked | Ending::Held => TaskStatus::Blocked,
                Ending::Cancelled => TaskStatus::Cancelled,
            };
            (status, reason.clone())
        }
        Phase::Running(_) => (TaskStatus::Running, doing.get(&id).cloned().unwrap_or_default()),
        Phase::Interrupted(_) => (TaskStatus::Interrupted, String::new()),
        Phase::Judging(_, Stage::Examining) => (TaskStatus::Verifying, "checking".into()),
        Phase::Judging(_, Stage::Verifying { verifier, .. }) => {
            (TaskStatus::Verifying, verifier.map(|verifier| format!("{verifier} reviews it")).unwrap_or_default())
        }
        Phase::Judging(..) => (TaskStatus::Verifying, state.lane(task).map_or("checking", |_| "landing").into()),
        _ if state.is_paused(task.goal) => (TaskStatus::Paused, String::new()),
        _ if task.worker.is_none() => (TaskStatus::Running, format!("round {}", task.attempts.len() + 1)),
        _ if let Some(request) = state.request_for(Some(id)).or(state.request_for(None)) => {
            (TaskStatus::NeedsApproval, format!("waits for the user to answer request {request}"))
        }
        _ if let Some(stuck) = task.depends_on.iter().find(is_stuck) => {
            (TaskStatus::Blocked, format!("{stuck} did not complete"))
        }
        Phase::Suspended { .. } => {
            (TaskStatus::Suspended, task.attempts.last().and_then(|last| last.stumbled_on.clone()).unwrap_or_default())
        }
        Phase::Queued => {
            (TaskStatus::Queued, state.unmet_dependency(task).map(|id| format!("after {id}")).unwrap_or_default())
        }
    };
    (status, excerpt(&detail, DETAIL_BYTES).into())
}

fn acceptance(task: &Task) -> Option<Acceptance> {
    let was_rejected = task.attempts.last().is_some_and(|attempt| attempt.rejection.is_some());
    match task.ending() {
        Some(Ending::Completed) if task.evidence.is_empty() => Some(Acceptance::Unverified),
        Some(Ending::Completed) => Some(Acceptance::Accepted),
        Some(Ending::Held) => Some(Acceptance::Inconclusive),
        _ => was_rejected.then_some(Acceptance::Rejected),
    }
}

fn without_blanks(mut object: Value) -> Value {
    let is_blank = |value: &Value| value.is_null() || *value == "" || value.as_array().is_some_and(Vec::is_empty);
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !is_blank(value));
    }
    object
}
