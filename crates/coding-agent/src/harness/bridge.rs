//! One process of a harness, and the JSON-RPC that is spoken with it. Each message reaches only the turn that it names.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use agent::excerpt;
use serde_json::{Value, json};
use tokio::process::Child;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::Fault;
use crate::process::pipes::{LastWords, Messages, send_all};
use crate::process::tether;

const MAX_UNSENT: usize = 1024;
/// A turn that is further behind than this makes the process wait.
const MAX_UNREAD: usize = 256;
const MAX_REASON_BYTES: usize = 1000;
const METHOD_NOT_FOUND: i64 = -32601;
const AUTH_REQUIRED: i64 = -32000;

/// Dropping it ends the process and all that it started.
pub(super) struct Bridge {
    lines: mpsc::Sender<Vec<u8>>,
    stop: CancellationToken,
    gone: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_id: u64,
    waiting: HashMap<u64, Waiting>,
    /// By session. What is said of a session between its turns belongs to no task, and is dropped.
    turns: HashMap<String, mpsc::Sender<Heard>>,
    death: Option<String>,
}

enum Waiting {
    Reply(oneshot::Sender<Result<Value, Fault>>),
    /// The answer goes the way of this session's updates, so that it comes after them.
    Turn(String),
}

pub(super) enum Heard {
    Update(Value),
    /// The request's id, and its parameters.
    Permission(Value, Value),
    End(Result<Value, Fault>),
}

impl Bridge {
    pub(super) fn over(tether: Child) -> Arc<Self> {
        let (lines, unsent) = mpsc::channel(MAX_UNSENT);
        let (stop, gone) = (CancellationToken::new(), CancellationToken::new());
        let bridge = Arc::new(Self { lines, stop: stop.clone(), gone: gone.clone(), state: Mutex::default() });
        tokio::spawn(supervise(Arc::downgrade(&bridge), tether, unsent, stop, gone));
        bridge
    }

    pub(super) async fn request(&self, method: &str, params: Value) -> Result<Value, Fault> {
        let (reply, answer) = oneshot::channel();
        self.ask(method, params, Waiting::Reply(reply));
        answer.await.unwrap_or_else(|_| Err(self.death()))
    }

    /// The receiver closes with no [`Heard::End`] if the process dies.
    pub(super) fn begin_turn(&self, session: &str, params: Value) -> mpsc::Receiver<Heard> {
        let (to_turn, heard) = mpsc::channel(MAX_UNREAD);
        if self.is_alive() {
            self.state().turns.insert(session.into(), to_turn);
            self.ask("session/prompt", params, Waiting::Turn(session.into()));
        }
        heard
    }

    pub(super) fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        if self.lines.try_send(format!("{message}\n").into()).is_err() {
            self.stop.cancel();
        }
    }

    /// `option` is the id of one that was offered, as it was offered. `None` chooses nothing.
    pub(super) fn permit(&self, request: &Value, option: Option<&Value>) {
        let outcome =
            option.map_or(json!({"outcome": "cancelled"}), |id| json!({"outcome": "selected", "optionId": id}));
        self.send(json!({"id": request, "result": {"outcome": outcome}}));
    }

    pub(super) fn is_alive(&self) -> bool {
        self.state().death.is_none()
    }

    pub(super) fn death(&self) -> Fault {
        Fault::Died(self.state().death.clone().unwrap_or_else(|| "it was stopped".into()))
    }

    /// Returns once its whole tree has gone.
    pub(super) async fn close(&self) {
        self.stop.cancel();
        self.gone.cancelled().await;
    }

    fn ask(&self, method: &str, params: Value, waiting: Waiting) {
        let mut state = self.state();
        if state.death.is_none() {
            state.last_id += 1;
            let id = state.last_id;
            state.waiting.insert(id, waiting);
            self.send(json!({"id": id, "method": method, "params": params}));
        }
    }

    /// Returns what is for a turn, and the way to it.
    fn hear(&self, mut message: Value) -> Option<(mpsc::Sender<Heard>, Heard)> {
        let (id, mut params, mut state) = (message["id"].take(), message["params"].take(), self.state());
        let turn = params["sessionId"].as_str().and_then(|session| state.turns.get(session)).cloned();
        match (message["method"].as_str(), turn) {
            (None, _) => {
                let answer = answer_in(message)?;
                match state.waiting.remove(&id.as_u64()?)? {
                    Waiting::Reply(reply) => _ = reply.send(answer),
                    Waiting::Turn(session) => return Some((state.turns.remove(&session)?, Heard::End(answer))),
                }
            }
            (Some("session/update"), Some(turn)) => return Some((turn, Heard::Update(params["update"].take()))),
            (Some(_), _) if id.is_null() => {}
            (Some("session/request_permission"), Some(turn)) if !turn.is_closed() => {
                return Some((turn, Heard::Permission(id, params)));
            }
            (Some("session/request_permission"), _) => self.permit(&id, None),
            (Some(_), _) => {
                self.send(json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}))
            }
        }
        None
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

/// `None` for what is no answer, such as a line of a log in JSON.
fn answer_in(mut message: Value) -> Option<Result<Value, Fault>> {
    let error = message["error"].take();
    if error.is_null() {
        return message.get_mut("result").map(|result| Ok(result.take()));
    }
    let mut reason = error["message"].as_str().map_or_else(|| error.to_string(), Into::into);
    if error["code"] == AUTH_REQUIRED {
        return Some(Err(Fault::NoLogin(excerpt(&reason, MAX_REASON_BYTES).into())));
    }
    reason.extend(error.get("data").filter(|data| !data.is_null()).map(|data| format!(" {data}")));
    Some(Err(Fault::Refused(excerpt(&reason, MAX_REASON_BYTES).into())))
}

async fn supervise(
    bridge: Weak<Bridge>,
    mut tether: Child,
    unsent: mpsc::Receiver<Vec<u8>>,
    stop: CancellationToken,
    gone: CancellationToken,
) {
    let _gone = gone.drop_guard();
    let pipes = tether.stdin.take().zip(tether.stdout.take()).zip(tether.stderr.take());
    let ((input, output), errors) = pipes.expect("a tether's streams are piped");
    let (mut messages, last_words) = (Messages::new(output), LastWords::listen(errors));
    let read = async {
        loop {
            let message = messages.next().await?;
            if let Some((turn, heard)) = bridge.upgrade().and_then(|bridge| bridge.hear(message)) {
                _ = turn.send(heard).await;
            }
        }
    };
    let ending: Result<(), _> = tokio::select! {
        ending = read => ending,
        never = send_all(input, unsent) => never,
        () = stop.cancelled() => Err("it was stopped"),
    };
    tether::end(tether).await;
    let death = format!("{}: {}", ending.err().unwrap_or_default(), last_words.heard().await);
    if let Some(bridge) = bridge.upgrade() {
        *bridge.state() = State { death: Some(death.trim_end_matches([':', ' ']).into()), ..State::default() };
    }
}
