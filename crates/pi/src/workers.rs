//! `pi workers`: shows a session's tasks, and takes the user's decisions on them.

use std::process::ExitCode;

use coding_agent::Error;
use coding_agent::api::{Acceptance, Board, TaskView, WorkCommand};
use coding_agent::config::Config;
use coding_agent::session::{SessionChoice, direct_stored_work, stored_board};
use tui::text::{inert, line};

use crate::output;

const DETAIL_COLUMNS: usize = 160;

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    decision: Option<Decision>,
    /// Print the goal, the tasks and the requests as a JSON object
    #[arg(long, global = true)]
    json: bool,
    /// [default: this folder's latest]
    #[arg(long, value_name = "ID", global = true)]
    session: Option<String>,
}

#[derive(Debug, Clone, clap::Subcommand)]
enum Decision {
    /// Grant a request for more authority or budget
    Approve {
        /// Its id, or that of its task
        request: String,
    },
    /// Refuse a request, which blocks its task
    Reject {
        /// Its id, or that of its task
        request: String,
    },
    /// Give your own word that a task or a goal is done
    Accept { task: String },
    /// Cancel a task and all that depends on it, or a goal and all of its tasks
    Cancel { task: String },
    /// Keep all workers from going on
    Pause,
    /// End a pause, or take up a task that is stopped, blocked or failed
    Resume { task: Option<String> },
    /// Close an idle worker for good, and remove its worktree
    Retire {
        worker: String,
        /// Remove the worktree even if its work has not landed
        #[arg(long)]
        discard: bool,
    },
}

pub(crate) fn run(arguments: &Arguments, config: &Config) -> Result<ExitCode, Error> {
    let choice = arguments.session.clone().map_or(SessionChoice::Latest, SessionChoice::Existing);
    if let Some(decision) = arguments.decision.clone() {
        direct_stored_work(&config.folders, &choice, decision.into())?;
        tui::report::notice("recorded; work goes on when you continue the session");
    }
    let board = stored_board(&config.folders, &choice)?;
    let text = if arguments.json { serde_json::json!(board).to_string() } else { table(&board) };
    output::print(&text).map(|()| ExitCode::SUCCESS)
}

fn table(board: &Board) -> String {
    let mut rows: Vec<_> = board.goal.iter().chain(&board.tasks).flat_map(task_rows).collect();
    if rows.is_empty() {
        return "This session has no workers and no goal.".into();
    }
    rows.extend((board.omitted_tasks > 0).then(|| format!("and {} earlier tasks", board.omitted_tasks)));
    rows.push(format!("Workers have used {} tokens, ${:.2}", board.tokens, board.cost));
    rows.extend(board.is_paused.then(|| "All work is paused; `pi workers resume` ends that".into()));
    for request in &board.requests {
        rows.extend([String::new(), request.question.clone()]);
        rows.push(format!("  pi workers approve {0}, or pi workers reject {0}", request.id));
    }
    inert(&rows.join("\n")).into()
}

fn task_rows(task: &TaskView) -> impl Iterator<Item = String> {
    let status = match task.verdict {
        Some(Acceptance::Unverified) if task.verifies.is_none() => "unverified",
        _ => task.status.name(),
    };
    let after =
        if task.depends_on.is_empty() { String::new() } else { format!(" (after {})", task.depends_on.join(", ")) };
    let (worker, cost) = (task.agent_id.as_deref().unwrap_or("goal"), format!("${:.2}", task.cost));
    let row = format!("{:<5}{worker:<5}{status:<15}{cost:>7}  {}{after}", task.id, task.title);
    [row]
        .into_iter()
        .chain((!task.detail.is_empty()).then(|| format!("{:34}{}", "", line(&task.detail, DETAIL_COLUMNS))))
}

impl From<Decision> for WorkCommand {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Approve { request } => Self::Answer { request, is_approved: true },
            Decision::Reject { request } => Self::Answer { request, is_approved: false },
            Decision::Accept { task } => Self::Accept(task),
            Decision::Cancel { task } => Self::Cancel(task),
            Decision::Pause => Self::Pause { goal: None, is_paused: true },
            Decision::Resume { task: None } => Self::Pause { goal: None, is_paused: false },
            Decision::Resume { task: Some(task) } => Self::Resume(task),
            Decision::Retire { worker, discard } => Self::Retire { worker, discard },
        }
    }
}
