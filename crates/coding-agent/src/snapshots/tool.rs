//! Wraps a tool so that the open record learns of each call.

use std::sync::Arc;
use std::time::{Duration, Instant};

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use tokio::time::timeout;

use super::Snapshots;
use super::recorder::Footprint;
use super::timeline::MAX_BEAT;
use crate::config::Folders;
use crate::grant::real_path;

const MIN_BEAT: Duration = Duration::from_millis(3);

pub(super) struct Recorded {
    pub tool: Box<dyn Tool>,
    pub snapshots: Arc<Snapshots>,
}

impl Recorded {
    fn footprint(&self, call: &Call) -> Footprint {
        match (self.spec().name.as_str(), call.arguments["path"].as_str()) {
            ("write" | "edit", Some(path)) => {
                let meanings = [path].into_iter().chain(path.strip_prefix('@'));
                let given = meanings.map(|path| self.snapshots.cwd().join(Folders::expand_home(path)));
                Footprint::Files(given.filter_map(|path| real_path(&path).ok()).collect())
            }
            _ => Footprint::Workspace,
        }
    }
}

impl Tool for Recorded {
    fn spec(&self) -> &ToolSpec {
        self.tool.spec()
    }

    fn is_read_only(&self) -> bool {
        false
    }

    fn run(&self, call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let Some(recording) = self.snapshots.recording_for_call() else { return self.tool.run(call).await };
            call.cancel
                .run_until_cancelled(recording.enter(self.footprint(&call)))
                .await
                .ok_or("Cancelled before it started.")?;
            let (started, mut running) = (Instant::now(), self.tool.run(call));
            let outcome = loop {
                // If pi is killed, the last beat tells until when changes were the command's.
                match timeout((started.elapsed() / 16).clamp(MIN_BEAT, MAX_BEAT), &mut running).await {
                    Ok(outcome) => break outcome,
                    Err(_) => recording.beat(),
                }
            };
            recording.leave(outcome.is_ok()).await;
            self.snapshots.note_call();
            outcome
        })
    }
}
