//! What a session that is closed has spent and changed, read with no model and no key.

use std::time::{Duration, SystemTime};

use agent::tree::Entry;
use ai::Message;

use crate::archive::SessionChoice;
use crate::config::Config;
use crate::error::Error;
use crate::grant::{Approvals, Grant, GrantOptions};
use crate::session::journal::Journal;
use crate::session::rewind::Rewind;
use crate::snapshots::Snapshots;
use crate::workers::rules::Spend;

pub(crate) struct Effort {
    pub spent: Spend,
    /// The files that its model changed.
    pub changed: Vec<String>,
    /// The time that its replies and calls took, and none of that between runs.
    pub worked: Duration,
    /// Just after its last entry.
    pub ended: SystemTime,
}

impl Effort {
    /// `None` if the session was never stored.
    pub(crate) async fn of(config: &Config, id: &str) -> Result<Option<Self>, Error> {
        let grant = Grant::compile(config, &GrantOptions::default(), Approvals::default(), &mut Vec::new())?;
        let mut journal = Journal::open(&config.folders, &SessionChoice::Id(id.into()), &mut Vec::new())?;
        let Some(last) = journal.tree.entries().last().map(|entry| entry.timestamp) else { return Ok(None) };
        let changes = Rewind { journal: &mut journal, snapshots: &Snapshots::new(grant.into()) }.diff(true).await?;
        Ok(Some(Self {
            spent: Journal::cost_of_all(&journal.tree),
            changed: changes.into_iter().map(|change| change.path).collect(),
            worked: journal.tree.entries().windows(2).map(|pair| time_taken(&pair[0], &pair[1])).sum(),
            // Its time was cut to the millisecond.
            ended: SystemTime::UNIX_EPOCH + Duration::from_millis(last.as_millisecond().unsigned_abs() + 1),
        }))
    }
}

fn time_taken(earlier: &Entry, entry: &Entry) -> Duration {
    let is_work = match entry.kind.message().as_deref() {
        Some(Message::Assistant(_) | Message::ToolResult(_)) => true,
        Some(Message::User(_) | Message::Custom(_)) | None => false,
    };
    entry.timestamp.duration_since(earlier.timestamp).try_into().ok().filter(|_| is_work).unwrap_or_default()
}
