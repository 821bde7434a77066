//! One request in flight. Dropping it, at any point, closes the connection.

use std::time::Duration;

use reqwest::RequestBuilder;
use tokio::time::{Instant, timeout, timeout_at};

use crate::dialect::Scanner;
use crate::failure::{Failure, FailureKind};
use crate::http::{Problem, Timeouts, root_cause};
use crate::message::{AssistantMessage, StopReason};
use crate::reply::Delta;
use crate::request::BYTES_PER_TOKEN;
use crate::usage::Usage;
use crate::wire::Decoder;

const MAX_ERROR_BYTES: usize = 64 << 10;
/// The wait for the end of a body once all that matters has been said.
const LINGER: Duration = Duration::from_secs(2);
/// Shorter than a frame. Each delivery costs every listener some work, however little text it holds.
const DELIVERY_INTERVAL: Duration = Duration::from_millis(4);

pub struct Response {
    pub(crate) decoder: Decoder,
    state: State,
    next_delivery: Instant,
    /// For a model that writes its calls as text, with an estimate of the prompt's tokens.
    scanner: Option<(Box<Scanner>, u64)>,
    /// The refusals that leaving something out of this request would cure.
    pub(crate) remedies: Vec<FailureKind>,
}

enum State {
    Unsent(Box<RequestBuilder>, Timeouts),
    /// `waited` is the time spent on the server since its last progress. A slow caller's own time is no part of it.
    Streaming {
        body: reqwest::Response,
        timeouts: Timeouts,
        waited: Duration,
    },
    Over,
}

impl Response {
    pub(crate) fn new(mut decoder: Decoder, request: Result<(RequestBuilder, Timeouts), Problem>) -> Self {
        let state = match request {
            Ok((request, timeouts)) => State::Unsent(Box::new(request), timeouts),
            Err(problem) => {
                decoder.fail(problem);
                State::Over
            }
        };
        Self { decoder, state, next_delivery: Instant::now(), scanner: None, remedies: Vec::new() }
    }

    pub(crate) fn read_calls_from_text(&mut self, scanner: Scanner, prompt_tokens: u64) {
        self.scanner = Some((scanner.into(), prompt_tokens));
    }

    /// Waits for the reply to change. `None` means that it is over, well or badly.
    pub async fn next(&mut self) -> Option<Vec<Delta>> {
        loop {
            let deltas = self.next_from_wire().await;
            let Some((scanner, prompt_tokens)) = &mut self.scanner else { return deltas };
            deltas.into_iter().flatten().for_each(|delta| scanner.hear(delta));
            let is_cut = scanner.reply.done;
            if self.decoder.reply.done {
                scanner.end();
            }
            let deltas = std::mem::take(&mut scanner.reply.deltas);
            if is_cut && self.decoder.failure().is_none() {
                let reply = &mut self.decoder.reply;
                if !reply.done {
                    // Hanging up stops the model, but its count comes last, and budgets need one.
                    let output = reply.progress as u64 / BYTES_PER_TOKEN;
                    let input = if reply.usage.prompt_tokens() == 0 { *prompt_tokens } else { 0 };
                    reply.usage += Usage::from_inclusive(input, 0, 0, output);
                    self.state = State::Over;
                }
                (reply.stop, reply.done) = (Some(StopReason::Stop), true);
            }
            if !deltas.is_empty() || self.decoder.is_over() {
                return Some(deltas).filter(|deltas| !deltas.is_empty());
            }
        }
    }

    async fn next_from_wire(&mut self) -> Option<Vec<Delta>> {
        while !self.decoder.is_over() && !self.decoder.has_deltas() {
            if let Err(problem) = self.advance().await {
                self.decoder.fail(problem);
            }
        }
        self.gather().await;
        Some(self.decoder.take_deltas()).filter(|deltas| !deltas.is_empty())
    }

    pub fn usage(&self) -> Usage {
        self.decoder.usage()
    }

    /// The reply so far.
    pub fn message(&self) -> AssistantMessage {
        let mut message = self.decoder.message();
        if let Some((scanner, _)) = &self.scanner {
            message.content = scanner.blocks();
            if message.stop_reason == StopReason::Stop && message.tool_calls().next().is_some() {
                message.stop_reason = StopReason::ToolUse;
            }
        }
        message
    }

    /// The reply as it ends. One that was still arriving is marked aborted.
    pub fn finish(mut self) -> (AssistantMessage, Option<Failure>) {
        let problem = self.decoder.problem_mut();
        *problem = problem.take().map(|problem| match problem.kind {
            FailureKind::StaleReasoning | FailureKind::RejectedImage if !self.remedies.contains(&problem.kind) => {
                problem.without_remedy()
            }
            _ => problem,
        });
        let mut message = self.message();
        if message.stop_reason == StopReason::Pending {
            message.stop_reason = StopReason::Aborted;
        }
        if let (State::Streaming { mut body, .. }, true) = (self.state, message.is_complete()) {
            // A connection returns to the pool only once its body has been read to the end.
            tokio::spawn(timeout(LINGER, async move { while let Ok(Some(_)) = body.chunk().await {} }));
        }
        (message, self.decoder.failure())
    }

    async fn advance(&mut self) -> Result<(), Problem> {
        let State::Streaming { body, timeouts, waited } = &mut self.state else { return self.send().await };
        let before = self.decoder.progress();
        let has_said_all = self.decoder.reply.stop.is_some();
        let limit = match before {
            None => timeouts.first_byte,
            Some(_) if has_said_all => timeouts.idle.min(LINGER),
            Some(_) => timeouts.idle,
        };
        // Checked apart from the timer, which a flood of keep-alives would never let fire.
        let (left, started) = (limit.saturating_sub(*waited), Instant::now());
        match timeout(left, body.chunk()).await {
            Ok(Ok(Some(bytes))) if !left.is_zero() => self.decoder.feed(&bytes),
            Ok(Ok(None)) => self.decoder.end(),
            _ if has_said_all => self.decoder.end(),
            Ok(Err(error)) => return Err(dropped(&error)),

            _ if before.is_none() => return Err(silent(limit)),
            _ => {
                let stalled = Problem::transient(format!("made no progress for {limit:?}"), "");
                return Err(stalled.with_hint("try again, or raise httpIdleTimeoutMs in settings.json"));
            }
        }
        let has_moved = self.decoder.progress() != before || self.decoder.reply.stop.is_some() != has_said_all;
        *waited = if has_moved { Duration::ZERO } else { *waited + started.elapsed() };
        Ok(())
    }

    /// Reads on until the next delivery is due. A slow stream's delivery is always due already.
    async fn gather(&mut self) {
        if let (State::Streaming { body, waited, .. }, true) = (&mut self.state, Instant::now() < self.next_delivery) {
            *waited = Duration::ZERO;
            let decoder = &mut self.decoder;
            let read = async {
                while !decoder.is_over() {
                    match body.chunk().await {
                        Ok(Some(bytes)) => decoder.feed(&bytes),
                        Err(error) if decoder.reply.stop.is_none() => decoder.fail(dropped(&error)),
                        _ => decoder.end(),
                    }
                }
            };
            _ = timeout_at(self.next_delivery, read).await;
        }
        self.next_delivery = Instant::now() + DELIVERY_INTERVAL;
    }

    async fn send(&mut self) -> Result<(), Problem> {
        let State::Unsent(request, timeouts) = std::mem::replace(&mut self.state, State::Over) else {
            return Err(Problem::transient("was not heard out", "the request was cancelled"));
        };
        let started = Instant::now();
        let sent = timeout(timeouts.first_byte, request.send()).await.map_err(|_| silent(timeouts.first_byte))?;
        let mut body = sent.map_err(|error| unreachable(&error))?;
        tracing::debug!(status = body.status().as_u16(), waited = ?started.elapsed(), "response");
        if !body.status().is_success() {
            let mut text = Vec::new();
            let read = async {
                while let (true, Ok(Some(bytes))) = (text.len() < MAX_ERROR_BYTES, body.chunk().await) {
                    text.extend_from_slice(&bytes);
                }
            };
            _ = timeout(LINGER, read).await;
            return Err(Problem::from_response(
                body.status().as_u16(),
                body.headers(),
                &String::from_utf8_lossy(&text),
            ));
        }
        self.state = State::Streaming { body, timeouts, waited: started.elapsed() };
        Ok(())
    }
}

fn dropped(error: &reqwest::Error) -> Problem {
    Problem::transient("dropped the connection in mid-reply", root_cause(error))
}

fn silent(limit: Duration) -> Problem {
    Problem::transient(format!("sent nothing for {limit:?}"), "")
        .with_hint("try again, or raise retry.provider.timeoutMs in settings.json")
}

fn unreachable(error: &reqwest::Error) -> Problem {
    // Only the origin: the rest of a URL may hold a secret.
    let origin = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let (what, cause) = (format!("cannot be reached at {origin}"), root_cause(error));
    if cause.contains("certificate") {
        return Problem::new(FailureKind::Refused, what, cause).with_hint(
            "if it uses a private root certificate, name that file in SSL_CERT_FILE or NODE_EXTRA_CA_CERTS",
        );
    }
    Problem::transient(what, cause).with_hint("check the network, any proxy, and that the server is running")
}
