//! The only loop: ask the model, run its calls, and go round until it has no more to do.

use std::pin::pin;
use std::sync::Arc;

use ai::{Context, Conversation, Failure, Message, StopReason, Transport};
use futures_util::StreamExt;
use tokio_util::sync::CancellationToken;

use crate::calls::Calls;
use crate::event::RunEvent;
use crate::host::{Host, Plan, Recovery};
use crate::queue::Queue;

/// A model whose calls are cut off this many times running is not going to fit them in.
const MAX_CUT_OFF_REPLIES: u32 = 3;

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Done,
    /// The last reply hit the output limit.
    CutOff,
    Cancelled,
    Failed(Failure),
}

pub struct Run<'a, H> {
    pub host: &'a H,
    pub transport: &'a Transport,
    pub conversation: &'a mut Conversation,
    pub cache_key: &'a str,
    pub cancel: &'a CancellationToken,
    /// The conversation so far. The run adds to it.
    pub history: Vec<Arc<Message>>,
}

impl<H: Host> Run<'_, H> {
    /// Answers the last `prompts` messages of the history, which the host has just committed, and whatever is queued
    /// meanwhile.
    pub async fn answer(&mut self, prompts: usize) -> Result<Outcome, H::Error> {
        let mut messages = self.history[self.history.len() - prompts..].to_vec();
        let mut attempt = 0;
        loop {
            self.host.emit(RunEvent::AgentStart).await;
            let mut outcome = self.turns(&mut messages, &mut attempt).await;
            let failure = if let Ok(Outcome::Failed(failure)) = &outcome { Some(failure.clone()) } else { None };
            let recovery = match &failure {
                Some(failure) => self.host.recover(failure, attempt + 1).await,
                None => Recovery::GiveUp,
            };
            let (messages, will_retry) = (std::mem::take(&mut messages), recovery != Recovery::GiveUp);
            self.host.emit(RunEvent::AgentEnd { messages, will_retry }).await;
            let mut final_error = failure.map(|failure| failure.message);
            if let Recovery::Retry { delay, max_attempts } = recovery {
                attempt += 1;
                let (delay_ms, error_message) = (delay.as_millis() as u64, final_error.take().unwrap_or_default());
                tracing::warn!(error_message, attempt, ?delay, "retrying");
                self.host.emit(RunEvent::AutoRetryStart { attempt, max_attempts, delay_ms, error_message }).await;
                match self.cancel.run_until_cancelled(tokio::time::sleep(delay)).await {
                    Some(()) => continue,
                    None => outcome = Ok(Outcome::Cancelled),
                }
            }
            if attempt > 0 {
                let attempt = std::mem::take(&mut attempt);
                self.host.emit(RunEvent::AutoRetryEnd { success: false, attempt, final_error }).await;
            }
            if recovery != Recovery::Changed {
                return outcome;
            }
        }
    }

    /// `added` starts with the prompts, and collects what follows them.
    async fn turns(&mut self, added: &mut Vec<Arc<Message>>, attempt: &mut u32) -> Result<Outcome, H::Error> {
        let mut cut_off_replies = 0;
        self.host.emit(RunEvent::TurnStart).await;
        for prompt in added.iter() {
            announce(self.host, prompt).await;
        }
        let mut pending = self.host.take(Queue::Steering).await;
        loop {
            for message in pending {
                self.history.push(record(self.host, message).await?);
                added.extend(self.history.last().cloned());
            }
            let Some(plan) = self.cancel.run_until_cancelled(self.host.plan(&mut self.history)).await.transpose()?
            else {
                return Ok(Outcome::Cancelled);
            };
            let (message, failure) = self.ask(&plan).await?;
            let reply = message.as_assistant().expect("a model's message is an assistant's");
            let first_result = self.history.len();
            if reply.is_complete() {
                if *attempt > 0 {
                    let attempt = std::mem::take(attempt);
                    self.host.emit(RunEvent::AutoRetryEnd { success: true, attempt, final_error: None }).await;
                }
                let dialect = plan.target.tool_protocol.dialect();
                let calls = Calls { host: self.host, tools: &plan.tools, dialect, reply, cancel: self.cancel };
                for batch in calls.batches() {
                    let mut results = pin!(calls.run(&batch));
                    while let Some(result) = results.next().await {
                        self.history.push(record(self.host, result).await?);
                    }
                }
            }
            let tool_results = self.history[first_result..].to_vec();
            added.extend_from_slice(&self.history[first_result - 1..]);
            let is_working = !tool_results.is_empty() && !self.host.are_final(&tool_results);
            cut_off_replies = if reply.stop_reason == StopReason::Length { cut_off_replies + 1 } else { 0 };
            self.host.emit(RunEvent::TurnEnd { message, tool_results }).await;

            let cut_off_limit = if is_working { MAX_CUT_OFF_REPLIES } else { 1 };
            match failure {
                _ if self.cancel.is_cancelled() => return Ok(Outcome::Cancelled),
                Some(failure) => return Ok(Outcome::Failed(failure)),
                None if cut_off_replies >= cut_off_limit => return Ok(Outcome::CutOff),
                None => {}
            }
            pending = self.host.take(Queue::Steering).await;
            if pending.is_empty() && !is_working {
                pending = self.host.take(Queue::FollowUp).await;
                if pending.is_empty() {
                    return Ok(Outcome::Done);
                }
            }
            self.host.emit(RunEvent::TurnStart).await;
        }
    }

    /// Streams one reply and commits it, however it ends.
    async fn ask(&mut self, plan: &Plan) -> Result<(Arc<Message>, Option<Failure>), H::Error> {
        let (system, tools) = (&plan.preamble.system, &plan.preamble.tools);
        let shaped = self.host.shape(&self.history).await;
        let context =
            Context { system, tools, messages: shaped.as_ref().unwrap_or(&self.history), cache_key: self.cache_key };
        let mut response = self.conversation.send(self.transport, plan.target.clone(), context);
        self.host.emit(RunEvent::MessageStart { message: Message::Assistant(response.message()).into() }).await;
        while let Some(Some(deltas)) = self.cancel.run_until_cancelled(response.next()).await {
            let usage = response.usage();
            for delta in deltas {
                self.host.emit(RunEvent::MessageUpdate { usage, delta }).await;
            }
        }
        let (reply, failure) = response.finish();
        let message = Arc::new(Message::Assistant(reply));
        self.host.commit(message.clone()).await?;
        self.host.emit(RunEvent::MessageEnd { message: message.clone() }).await;
        self.history.push(message.clone());
        Ok((message, failure))
    }
}

/// Commits a message that arrives whole, and only then tells of it.
async fn record<H: Host>(host: &H, message: Message) -> Result<Arc<Message>, H::Error> {
    let message = Arc::new(message);
    host.commit(message.clone()).await?;
    announce(host, &message).await;
    Ok(message)
}

async fn announce<H: Host>(host: &H, message: &Arc<Message>) {
    host.emit(RunEvent::MessageStart { message: message.clone() }).await;
    host.emit(RunEvent::MessageEnd { message: message.clone() }).await;
}
