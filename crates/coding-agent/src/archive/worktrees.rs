//! Clears away the worktrees of a session that is being deleted.

use crate::archive::project::ProjectSessions;
use crate::config::Config;
use crate::error::Error;
use crate::grant::{Approvals, Grant, GrantOptions};
use crate::lanes::Lane;
use crate::workers::log;
use crate::workers::rules::WorkerId;

/// Fails if any holds work that has not landed, and that the user has not given up. Those stay.
pub(super) fn remove(project: &ProjectSessions, session: &str) -> Result<(), Error> {
    let (state, _) = log::replay(project.store, session)?;
    let workers = (0..state.workers.len()).map(WorkerId);
    let workers: Vec<_> = workers.filter(|worker| state.worker(*worker).contract.worktree).collect();
    if workers.is_empty() {
        return Ok(());
    }
    let config = Config::load(project.folders.clone(), Some(false))?;
    let grant = Grant::compile(&config, &GrantOptions::default(), Approvals::default(), &mut Vec::new())?;
    let mut kept = Vec::new();
    for worker in workers {
        let (name, discard) = (worker.to_string(), state.spare_lanes.get(&worker) == Some(&true));
        let path = Lane::place(project.folders, session, &name);
        match Lane::new(&grant, session, &name) {
            Ok(lane) if !lane.release_now(discard)? => kept.push(format!("{worker} in {}", path.display())),
            // With the repository gone, nothing can tell what has landed.
            Err(_) if path.exists() => {
                let message = format!("the worktree {} has lost its repository, and may hold work", path.display());
                return Err(Error::usage(message, "move or remove that folder, then delete the session"));
            }
            _ => {}
        }
    }
    if kept.is_empty() {
        return Ok(());
    }
    let hint = format!(
        "continue the session to land it, or give it up with `pi workers --session {session} retire WORKER --discard`"
    );
    Err(Error::usage(format!("the session has work that has not landed: {}", kept.join(", ")), hint))
}
