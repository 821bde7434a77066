//! Has another agent do a worker's task, or the work of a run that nobody watches.

mod report;
mod stint;
mod transcript;

use tokio::sync::mpsc;

use crate::config::Config;
use crate::error::Error;
use crate::grant::{Approvals, Grant};
use crate::harness::Harnesses;
use crate::session::SessionOptions;
use crate::session::employ::brief;
use crate::session::journal::Journal;
use crate::session::letters::Letters;
use crate::workers::Common;
use crate::workers::line::{Assignment, Handoff, Line};
use crate::workers::rules::TaskId;
use stint::Stint;
use transcript::Transcript;

pub(super) async fn work(common: &Common, name: &str, assignment: Assignment, line: Line) -> Result<Handoff, Error> {
    let Assignment { worker, task, contract, grant, lane, is_verifier, letters, .. } = assignment;
    let harness = common.harnesses.get(&common.config, name)?;
    let lane = lane.map(|worker| common.lane(worker)).transpose()?;
    let (to_worker, appeals) = mpsc::unbounded_channel();
    let grant = common.grant.for_worker(&grant, lane.as_ref().map(|lane| lane.path()), Approvals::new(to_worker));
    let journal = Journal::of_worker(common, worker)?;
    let letters = Letters::new(task, letters, &journal.tree);
    let brief = brief(&contract, lane.is_some() && !is_verifier);
    let stint = Stint::new(name, Transcript::new(journal, letters, name, &grant), &brief, is_verifier, line);
    Ok(stint.carry_out(&harness, grant, appeals).await)
}

/// The transcript is a session of the folder's own, and an earlier one of that id is taken up.
pub(crate) async fn run_on_harness(
    config: &Config,
    name: &str,
    options: &SessionOptions,
    prompt: String,
    line: Line,
) -> Result<Handoff, Error> {
    let (harness, (to_host, appeals)) = (Harnesses::default().get(config, name)?, mpsc::unbounded_channel());
    let grant = Grant::compile(config, &options.grant, Approvals::new(to_host), &mut Vec::new())?;
    let journal = Journal::open(&config.folders, &options.session, &mut Vec::new())?;
    let letters = Letters::new(TaskId(0), vec![prompt], &journal.tree);
    let stint = Stint::new(
        name,
        Transcript::new(journal, letters, name, &grant),
        &options.prompt.append.join("\n"),
        false,
        line,
    );
    Ok(stint.carry_out(&harness, grant, appeals).await)
}
