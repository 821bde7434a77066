//! Keeps a worker from writing on files that another's landing has outdated.

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;

use crate::error::Error;
use crate::git;
use crate::grant::real_path;
use crate::lanes::plumbing::Plumbing;
use crate::lanes::record::Record;
use crate::lanes::worktree::Worktree;
use crate::lanes::{Lane, Plan, Synced};
use crate::listing::listed;

pub(super) struct Gated {
    pub tool: Box<dyn Tool>,
    pub lane: Lane,
}

impl Tool for Gated {
    fn spec(&self) -> &ToolSpec {
        self.tool.spec()
    }

    fn is_read_only(&self) -> bool {
        false
    }

    fn run(&self, call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let synced = call.cancel.run_until_cancelled(self.lane.work(sync_if_stale)).await;
            let Synced { incoming, conflicts } = synced
                .ok_or("Cancelled before it started.")?
                .map_err(|error| format!("Not run: the worktree could not be brought up to date: {error}."))?;
            let plan = &self.lane.0;
            let own = call.arguments["path"].as_str().and_then(|path| real_path(&plan.cwd.join(path)).ok());
            let advice = if !conflicts.is_empty() {
                format!(
                    "These conflict with yours: {}. Edit each to keep what both sides meant, and remove the conflict markers; leave git alone.",
                    listed(&conflicts)
                )
            } else if incoming.iter().any(|file| Some(plan.path.join(file)) == own) {
                "Read your file again first.".into()
            } else {
                return self.tool.run(call).await;
            };
            let root = plan.path.display();
            Err(format!(
                "Not run: other work has landed, and changed these files in {root}: {}. {advice} Then repeat the call.",
                listed(&incoming)
            )
            .into())
        })
    }
}

fn sync_if_stale(plan: &Plan) -> Result<Synced, Error> {
    let is_fresh = |record: Record| {
        let loose = git::read(plan.repository.common_dir.join(&record.target));
        let tip = loose.or_else(|| Plumbing::lock(plan).ok()?.resolve(&record.target).ok()?);
        record.pending.is_none()
            && record.news == Synced::default()
            && tip.is_none_or(|tip| tip.trim_end() == record.base)
    };
    if Record::load(plan)?.is_none_or(is_fresh) {
        return Ok(Synced::default());
    }
    // The call may be what puts the cause right, and landing syncs again. Only half-written files must stop it.
    Worktree::resume(plan)?.sync().or_else(|error| match Record::load(plan)? {
        Some(Record { pending: Some(_), .. }) => Err(error),
        _ => Ok(Synced::default()),
    })
}
