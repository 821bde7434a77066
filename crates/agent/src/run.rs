//! The only loop: ask the model, run its calls, and go round until it has no more to do.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use ai::{Context, Conversation, Failure, Message, StopReason, Transport};
use futures_util::StreamExt;
use tokio_util::sync::CancellationToken;

use crate::calls::Calls;
use crate::event::RunEvent;
use crate::host::{Host, Plan};
use crate::queue::Queue;
use crate::retry::RetryPolicy;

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
    pub retry: RetryPolicy,
    pub cancel: &'a CancellationToken,
    /// The conversation so far. The run adds to it.
    pub history: Vec<Arc<Message>>,
}

impl<H: Host> Run<'_, H> {
    /// Answers `pending`, and whatever is queued meanwhile. Failures that may pass are retried.
    pub async fn answer(&mut self, mut pending: Vec<Message>) -> Result<Outcome, H::Error> {
        let mut attempt = 0;
        loop {
            let start = self.history.len();
            self.host.emit(RunEvent::AgentStart).await;
            let outcome = self.turns(std::mem::take(&mut pending), &mut attempt).await;
            let retry = match &outcome {
                Ok(Outcome::Failed(failure)) => self.retry.delay(failure, attempt + 1).map(|delay| (failure, delay)),
                _ => None,
            };
            let messages = self.history[start..].to_vec();
            self.host.emit(RunEvent::AgentEnd { messages, will_retry: retry.is_some() }).await;
            let outcome = match retry {
                None => outcome,
                Some((failure, delay)) => {
                    attempt += 1;
                    match self.wait(failure, attempt, delay).await {
                        Some(()) => continue,
                        None => Ok(Outcome::Cancelled),
                    }
                }
            };
            if attempt > 0 {
                let final_error =
                    if let Ok(Outcome::Failed(failure)) = &outcome { Some(failure.to_string()) } else { None };
                self.host.emit(RunEvent::AutoRetryEnd { success: false, attempt, final_error }).await;
            }
            return outcome;
        }
    }

    async fn turns(&mut self, mut pending: Vec<Message>, attempt: &mut u32) -> Result<Outcome, H::Error> {
        let mut cut_off_replies = 0;
        loop {
            self.host.emit(RunEvent::TurnStart).await;
            for message in pending {
                self.history.push(record(self.host, message).await?);
            }
            let Some(plan) = self.cancel.run_until_cancelled(self.host.plan()).await.transpose()? else {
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
                let calls = Calls { host: self.host, tools: &plan.tools, reply, cancel: self.cancel };
                for batch in calls.batches() {
                    let mut results = pin!(calls.run(&batch));
                    while let Some(result) = results.next().await {
                        self.history.push(record(self.host, result).await?);
                    }
                }
            }
            let tool_results = self.history[first_result..].to_vec();
            let is_working = !tool_results.is_empty();
            cut_off_replies = if reply.stop_reason == StopReason::Length { cut_off_replies + 1 } else { 0 };
            self.host.emit(RunEvent::TurnEnd { message, tool_results }).await;

            match failure {
                _ if self.cancel.is_cancelled() => return Ok(Outcome::Cancelled),
                Some(failure) => return Ok(Outcome::Failed(failure)),
                None if cut_off_replies >= if is_working { MAX_CUT_OFF_REPLIES } else { 1 } => {
                    return Ok(Outcome::CutOff);
                }
                None => {}
            }
            pending = self.host.take(Queue::Steering).await;
            if pending.is_empty() && !is_working {
                pending = self.host.take(Queue::FollowUp).await;
                if pending.is_empty() {
                    return Ok(Outcome::Done);
                }
            }
        }
    }

    /// Streams one reply and commits it, however it ends.
    async fn ask(&mut self, plan: &Plan) -> Result<(Arc<Message>, Option<Failure>), H::Error> {
        let (system, tools) = (&plan.preamble.system, &plan.preamble.tools);
        let context = Context { system, tools, messages: &self.history, cache_key: self.cache_key };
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

    /// `None` if the run was cancelled meanwhile.
    async fn wait(&self, failure: &Failure, attempt: u32, delay: Duration) -> Option<()> {
        tracing::warn!(%failure, attempt, ?delay, "retrying");
        let (max_attempts, delay_ms) = (self.retry.max_retries.max(attempt), delay.as_millis() as u64);
        self.host
            .emit(RunEvent::AutoRetryStart { attempt, max_attempts, delay_ms, error_message: failure.to_string() })
            .await;
        self.cancel.run_until_cancelled(tokio::time::sleep(delay)).await
    }
}

/// Commits a message that arrives whole, and only then tells of it.
async fn record<H: Host>(host: &H, message: Message) -> Result<Arc<Message>, H::Error> {
    let message = Arc::new(message);
    host.commit(message.clone()).await?;
    host.emit(RunEvent::MessageStart { message: message.clone() }).await;
    host.emit(RunEvent::MessageEnd { message: message.clone() }).await;
    Ok(message)
}
