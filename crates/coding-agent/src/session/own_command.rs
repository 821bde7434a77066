//! A shell command that the user typed. It is shown like a call of the model's, but no sandbox holds it.

use std::pin::pin;
use std::time::Instant;

use agent::event::RunEvent;
use agent::host::Host;
use agent::tool::{Call, Tool, ToolError};
use agent::tree::ShellNote;
use ai::Content;
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::api::OWN_COMMAND;

pub(super) struct OwnCommand {
    pub bash: Box<dyn Tool>,
    pub command: String,
    /// Kept from the model, and from the store.
    pub private: bool,
}

impl OwnCommand {
    pub(super) async fn run<H: Host>(self, host: &H, cancel: CancellationToken) -> Result<(), H::Error> {
        let (id, name) = (format!("{OWN_COMMAND}{}", ai::now_ms()), || "bash".to_owned());
        let args = Map::from_iter([("command".to_owned(), Value::from(self.command.as_str()))]);
        host.emit(RunEvent::ToolExecutionStart { tool_call_id: id.clone(), tool_name: name(), args: args.clone() })
            .await;
        let (started, (progress, mut updates)) = (Instant::now(), mpsc::channel(1));
        let mut running = pin!(self.bash.run(Call { cancel, progress, ..Call::new(args.clone().into()) }));
        let outcome = loop {
            tokio::select! {
                outcome = &mut running => break outcome,
                Some(partial_result) = updates.recv() => {
                    let (tool_call_id, args) = (id.clone(), args.clone());
                    host.emit(RunEvent::ToolExecutionUpdate { tool_call_id, tool_name: name(), args, partial_result }).await;
                }
            }
        };
        let is_error = outcome.is_err();
        let (Ok(result) | Err(ToolError(result))) = outcome;
        let output = Content::joined(&result.content);
        let ending = output.rsplit_once("exited with status ").map(|(_, status)| status.trim_end_matches('.'));
        let status = match &result.details {
            _ if is_error => ending.filter(|status| status.parse::<u8>().is_ok()).unwrap_or("unknown"),
            Some(details) if details.get("jobId").is_some() => "pending",
            _ => "0",
        };
        let note = ShellNote { command: &self.command, status, output: &output }.message();
        let duration_ms = Some(started.elapsed().as_millis() as u64);
        host.emit(RunEvent::ToolExecutionEnd { tool_call_id: id, tool_name: name(), result, is_error, duration_ms })
            .await;
        if self.private { Ok(()) } else { host.commit(note.into()).await }
    }
}
