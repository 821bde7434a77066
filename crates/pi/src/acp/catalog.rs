//! `session/list`.

use std::path::PathBuf;

use agent_client_protocol_schema::v1 as acp;
use coding_agent::Error;
use coding_agent::archive::{self, Scope};
use coding_agent::config::{Config, Folders};
use serde_json::json;

use crate::acp::client::{Outcome, refusal};

const PAGE: usize = 100;

/// Newest first; with no `cwd`, of every folder. A cursor is the number of sessions that came before.
pub(super) async fn page(
    folders: Folders,
    trust: Option<bool>,
    cwd: Option<PathBuf>,
    cursor: Option<String>,
) -> Outcome {
    let stale = |_| refusal(Error::usage("that is not a cursor of pi's", "start again without one"));
    let start = cursor.map_or(Ok(0), |cursor| cursor.parse::<u32>()).map_err(stale)? as usize;
    let scope = Scope { all: cwd.is_none(), limit: Some(start + PAGE + 1) };
    let listed = tokio::task::spawn_blocking(move || {
        // Settings can name a folder of upstream's sessions.
        let folders = Config::load(folders.clone(), trust).map_or(folders, |config| config.folders);
        archive::list(&folders, scope)
    });
    let summaries = listed.await.map_err(acp::Error::into_internal_error)?.map_err(refusal)?;
    let next = (summaries.len() > start + PAGE).then(|| (start + PAGE).to_string());
    let sessions = summaries.into_iter().skip(start).take(PAGE).map(|summary| {
        let title = summary.name.or_else(|| summary.first_prompt.lines().next().map(Into::into));
        // As the editor spells it, which may be through a link.
        let cwd = cwd.clone().unwrap_or(summary.cwd.into());
        acp::SessionInfo::new(summary.id, cwd).title(title).updated_at(summary.modified.to_string())
    });
    Ok(json!(acp::ListSessionsResponse::new(sessions.collect()).next_cursor(next)))
}
