//! The client's own shell commands, which run beside the model's work and beside each other.

use coding_agent::Error;
use coding_agent::session::AgentSession;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::remote::Outgoing;
use crate::rpc::wire::{Ticket, data, without_nulls};

const MAX_AT_ONCE: usize = 64;

#[derive(Default)]
pub(super) struct Shells {
    running: JoinSet<()>,
    cancel: CancellationToken,
}

impl Shells {
    pub(super) fn start(
        &mut self,
        session: AgentSession,
        command: String,
        is_private: bool,
        ticket: Ticket,
        outgoing: Outgoing,
    ) -> Result<(), Error> {
        while self.running.try_join_next().is_some() {}
        if self.running.len() >= MAX_AT_ONCE {
            return Err(Error::usage(format!("{MAX_AT_ONCE} commands are running"), "wait, or send abort_bash"));
        }
        let (cancel, (listener, mut output)) = (self.cancel.clone(), mpsc::channel(1));
        self.running.spawn_local(async move {
            let relay = async {
                while let Some(delta) = output.recv().await {
                    outgoing.push(&without_nulls(
                        json!({"type": "bash_execution_update", "id": ticket.id, "delta": delta}),
                    ));
                    cancel.run_until_cancelled(outgoing.room()).await;
                }
            };
            let (outcome, ()) = tokio::join!(session.shell(&command, is_private, listener, cancel.clone()), relay);
            ticket.answer(outcome.and_then(|outcome| data(json!(outcome))), &outgoing);
        });
        Ok(())
    }

    /// Returns once each has been answered.
    pub(super) async fn end(&mut self) {
        std::mem::take(&mut self.cancel).cancel();
        while self.running.join_next().await.is_some() {}
    }
}
