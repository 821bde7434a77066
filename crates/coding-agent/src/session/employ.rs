//! Opens a worker's session: its own transcript, and fresh tools from its stored grant.

use std::sync::Arc;

use agent::tool::BoxFuture;
use tokio::sync::mpsc;

use crate::config::SandboxMode;
use crate::error::Error;
use crate::extension::Extensions;
use crate::grant::Approvals;
use crate::models::Choice;
use crate::resources::system_prompt::{self, PromptOptions};
use crate::runtime::Post;
use crate::session::duty::Duty;
use crate::session::journal::Journal;
use crate::session::owner::{Owner, Parts, RootParts};
use crate::session::{foreign, managed};
use crate::snapshots::Snapshots;
use crate::workers::Common;
use crate::workers::line::{Assignment, Handoff, Line};
use crate::workers::rules::Contract;

const ROLE: &str = "You are a worker: another agent has handed you one task, and nobody can answer \
    questions. Do that task and no other. Others may be changing other files meanwhile. End by calling finish; if you \
    cannot go on, finish with status blocked and say why.";
const IN_WORKTREE: &str = "You are in a git worktree of your own. Do not commit: the host lands your files.";

pub(super) fn employ(common: Arc<Common>, assignment: Assignment, line: Line) -> BoxFuture<'static, Handoff> {
    Box::pin(async move {
        // In this process, whose guard watches the repository.
        if let Some(worker) = assignment.lane
            && let Err(error) = async { common.lane(worker)?.open().await }.await
        {
            return error.into();
        }
        match (assignment.contract.harness.clone(), assignment.contract.process) {
            (Some(harness), _) => foreign::work(&common, &harness, assignment, line).await.unwrap_or_else(Into::into),
            (None, true) => managed::supervise(&common, assignment, line).await,
            (None, false) => work(&common, assignment, line).await,
        }
    })
}

/// What a worker is told of itself, whichever agent it is.
pub(super) fn brief(contract: &Contract, writes_in_lane: bool) -> String {
    [ROLE, if writes_in_lane { IN_WORKTREE } else { "" }, &contract.brief].join("\n")
}

/// Does the assignment in this process.
pub(super) async fn work(common: &Common, assignment: Assignment, line: Line) -> Handoff {
    match open(common, assignment, line).await {
        Ok(owner) => owner.serve_duty().await,
        Err(error) => error.into(),
    }
}

async fn open(common: &Common, assignment: Assignment, line: Line) -> Result<Owner, Error> {
    let Assignment { worker, task, contract, grant, lane, is_verifier, birth, letters } = assignment;
    let model = common.registry.get(&contract.provider, &contract.model).await.ok_or_else(|| {
        let message = format!("its model, {}/{}, is not available", contract.provider, contract.model);
        Error::failed(message, "put it back in models.json and resume the task, or start another worker")
    })??;
    let lane = lane.map(|worker| common.lane(worker)).transpose()?;
    let (to_session, appeals) = mpsc::unbounded_channel();
    let grant =
        Arc::new(common.grant.for_worker(&grant, lane.as_ref().map(|lane| lane.path()), Approvals::new(to_session)));

    let mut journal = Journal::of_worker(common, worker)?;
    let duty = Duty::new(line, task, letters, &journal.tree);
    if let Some(turns) = birth.filter(|_| !journal.is_stored()) {
        turns.iter().for_each(|message| _ = journal.stage_message(message.clone()));
    }
    // Those of any other worker are aimed at no prompt, and so record nothing.
    let snapshots = match lane.is_none() && grant.mode() != SandboxMode::ReadOnly {
        true => common.snapshots.for_worker(grant.cwd()),
        false => Snapshots::new(grant.clone()),
    };
    let lane = lane.filter(|_| !is_verifier);
    let brief = brief(&contract, lane.is_some());
    let prompt = PromptOptions { replace: None, append: vec![brief], skip_instructions: common.skip_instructions };
    let parts = Parts {
        system: system_prompt::build(&common.config, &grant, &prompt, &[], &journal.header)?,
        choice: Choice { model, wanted_thinking: contract.thinking },
        extensions: Extensions::of_worker(common.extensions.reviews_calls()).into(),
        post: Some(Post { is_verifier, lane }),
        snapshots,
        journal,
        grant,
        appeals,
    };
    Ok(Owner { duty: Some(duty), ..Owner::assemble(common, parts, RootParts::default()) })
}
