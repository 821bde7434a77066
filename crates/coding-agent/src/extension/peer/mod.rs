//! One extension's process, and the JSON-RPC that is spoken with it: a message on each line, in both directions.

mod pipes;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Command;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::extension::{Offer, locked};

const MAX_UNSENT_MESSAGES: usize = 8192;
/// For an answer to a ping, and for a process to end by itself.
const GRACE: Duration = Duration::from_secs(2);
/// How many times the usual limit a tool or a command may go without a word.
const LONG_WORK: u32 = 40;

pub(super) struct Program {
    pub name: String,
    pub file: PathBuf,
    pub arguments: Vec<String>,
    pub cwd: PathBuf,
    /// Goes ahead of the first message.
    pub first_input: Vec<u8>,
    /// It ends its group when its input closes, even if it is stuck.
    pub minds_itself: bool,
}

/// Dropping it ends the process.
pub(crate) struct Peer {
    pub name: String,
    limit: Duration,
    lines: mpsc::Sender<Vec<u8>>,
    stop: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// It outlasts the process, so that a gate that has died still blocks.
    offer: Option<Arc<Offer>>,
    waiting: HashMap<u64, Waiting>,
    last_id: u64,
    open_dialogs: usize,
    last_dialog_end: Option<Instant>,
    last_word: Option<Instant>,
    /// Why it takes no more requests.
    ending: Option<String>,
    supervisor: Option<JoinHandle<()>>,
}

struct Waiting {
    reply: oneshot::Sender<Result<Value, String>>,
    progress: Option<mpsc::Sender<Value>>,
}

/// How long to wait for an answer. The clock stands while the extension waits for the user.
#[derive(Clone, Copy)]
pub(super) enum Patience {
    Usual,
    /// For tools and commands. Any message starts the clock again.
    Long,
    Fixed(Duration),
}

#[derive(Debug, Clone)]
pub(crate) struct ExtensionFault {
    pub extension: String,
    /// What it was asked.
    pub occasion: String,
    pub reason: String,
}

/// From extensions to their session.
pub(crate) enum Incoming {
    Call {
        peer: Arc<Peer>,
        method: String,
        params: Value,
        responder: Responder,
    },
    Ended(Arc<Peer>, String),
    Fault(ExtensionFault),
    /// What a request of theirs to a model has cost.
    Spent(Arc<ai::Model>, ai::Usage),
}

/// Answers one call. A notification has no id, and gets no answer.
pub(crate) struct Responder {
    peer: Weak<Peer>,
    pub id: Option<Value>,
    is_dialog: bool,
}

impl Peer {
    pub(super) fn start(
        program: Program,
        limit: Duration,
        outbox: mpsc::Sender<Incoming>,
    ) -> Result<Arc<Self>, String> {
        let Program { name, file, arguments, cwd, first_input, minds_itself } = program;
        let mut command = Command::new(&file);
        // In a group of its own, so that Ctrl+C reaches only pi, and so that what it starts ends with it.
        command.args(arguments).current_dir(cwd).process_group(0).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if !minds_itself {
            #[cfg(target_os = "linux")]
            #[expect(unsafe_code, reason = "a process can be tied to its parent's life only between fork and exec")]
            // SAFETY: this is a plain system call, which takes no lock and allocates nothing.
            unsafe {
                use rustix::process::{Signal, set_parent_process_death_signal};
                command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?));
            }
        }
        let child = command.spawn().map_err(|error| format!("cannot start {}: {error}", file.display()))?;
        let (lines, unsent) = mpsc::channel(MAX_UNSENT_MESSAGES);
        _ = lines.try_send(first_input);
        let peer = Arc::new(Self { name, limit, lines, stop: CancellationToken::new(), state: Mutex::default() });
        let supervisor = pipes::supervise(Arc::downgrade(&peer), child, unsent, peer.stop.clone(), outbox);
        peer.state().supervisor = Some(tokio::spawn(supervisor));
        Ok(peer)
    }

    pub(super) fn offer(&self) -> Arc<Offer> {
        self.state().offer.clone().unwrap_or_default()
    }

    pub(crate) fn set_offer(&self, offer: Offer) {
        self.state().offer = Some(offer.into());
    }

    pub(super) fn has_ended(&self) -> bool {
        self.state().ending.is_some()
    }

    pub(super) fn notify(&self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// Dropping the future tells the extension that the answer is no longer wanted.
    pub(super) async fn request(
        &self,
        method: &str,
        params: Value,
        patience: Patience,
        progress: Option<mpsc::Sender<Value>>,
    ) -> Result<Value, ExtensionFault> {
        let occasion = params["type"].as_str().or(params["name"].as_str()).unwrap_or(method).to_owned();
        let answer = match self.exchange(method, params, patience, progress).await {
            Some(answer) => answer,
            None => {
                // Or each later request would wait just as long.
                self.stop_if_hung().await;
                Err(format!("it gave no answer within {} s", self.allowance(patience).as_secs()))
            }
        };
        answer.map_err(|reason| self.fault(&occasion, reason))
    }

    pub(super) fn fault(&self, occasion: &str, reason: String) -> ExtensionFault {
        ExtensionFault { extension: self.name.clone(), occasion: occasion.into(), reason }
    }

    pub(super) async fn stop_if_hung(&self) {
        if self.exchange("ping", json!({}), Patience::Fixed(GRACE), None).await.is_none() {
            self.end("it hung, and was stopped".into());
        }
    }

    pub(super) async fn close(&self) {
        self.end("it was shut down".into());
        let supervisor = self.state().supervisor.take();
        if let Some(supervisor) = supervisor {
            _ = supervisor.await;
        }
    }

    /// `None` if the time ran out.
    async fn exchange(
        &self,
        method: &str,
        params: Value,
        patience: Patience,
        progress: Option<mpsc::Sender<Value>>,
    ) -> Option<Result<Value, String>> {
        let (reply, mut answer) = oneshot::channel();
        let id = {
            let mut state = self.state();
            if let Some(ending) = &state.ending {
                return Some(Err(ending.clone()));
            }
            state.last_id += 1;
            let id = state.last_id;
            state.waiting.insert(id, Waiting { reply, progress });
            id
        };
        let _wanted = Wanted(self, id);
        self.send(json!({"id": id, "method": method, "params": params}));
        let mut since = Instant::now();
        loop {
            if let Ok(answer) = timeout_at(since + self.allowance(patience), &mut answer).await {
                return answer.ok();
            }
            let state = self.state();
            let word = state.last_word.filter(|_| matches!(patience, Patience::Long));
            let asking = (state.open_dialogs > 0).then(Instant::now);
            since = asking.max(state.last_dialog_end).max(word).filter(|restart| *restart > since)?;
        }
    }

    fn allowance(&self, patience: Patience) -> Duration {
        match patience {
            Patience::Usual => self.limit,
            Patience::Long => self.limit * LONG_WORK,
            Patience::Fixed(limit) => limit,
        }
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        if let Err(mpsc::error::TrySendError::Full(_)) = self.lines.try_send(format!("{message}\n").into()) {
            self.end("it stopped reading, and was stopped".into());
        }
    }

    fn end(&self, reason: String) {
        let mut state = self.state();
        let reason = state.ending.get_or_insert(reason).clone();
        state.waiting.drain().for_each(|(_, waiting)| _ = waiting.reply.send(Err(reason.clone())));
        self.stop.cancel();
    }

    /// Returns what is for the session.
    fn hear(self: Arc<Self>, mut message: Value) -> Option<Incoming> {
        let (id, mut state) = (message.get("id").cloned(), self.state());
        state.last_word = Some(Instant::now());
        let mut params = message["params"].take();
        match message["method"].as_str() {
            // Such as a line of a log in JSON.
            None if message.get("result").or(message.get("error")).is_none() => None,
            None => {
                let waiting = state.waiting.remove(&id?.as_u64()?)?;
                let error = Some(message["error"].take()).filter(|error| !error.is_null());
                let error = error.map(|error| error["message"].as_str().map_or_else(|| error.to_string(), Into::into));
                _ = waiting.reply.send(error.map_or(Ok(message["result"].take()), Err));
                None
            }
            Some("tool/update") => {
                _ = state.waiting.get(&params["id"].as_u64()?)?.progress.as_ref()?.try_send(params.take());
                None
            }
            Some(method) => {
                let is_dialog = method == "ui/dialog";
                state.open_dialogs += usize::from(is_dialog);
                let responder = Responder { peer: Arc::downgrade(&self), id, is_dialog };
                let params = if params.is_object() { params } else { json!({}) };
                Some(Incoming::Call { peer: self.clone(), method: method.into(), params, responder })
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

/// Cancels a request that is given up before its answer.
struct Wanted<'a>(&'a Peer, u64);

impl Drop for Wanted<'_> {
    fn drop(&mut self) {
        let Self(peer, id) = *self;
        let was_waiting = peer.state().waiting.remove(&id).is_some();
        if was_waiting {
            peer.notify("cancel", json!({"id": id}));
        }
    }
}

impl Responder {
    pub(crate) fn answer(self, answer: Result<Value, String>) {
        let Some((peer, id)) = self.peer.upgrade().zip(self.id.as_ref()) else { return };
        peer.send(match answer {
            Ok(result) => json!({"id": id, "result": result}),
            Err(message) => json!({"id": id, "error": {"code": -32000, "message": message}}),
        });
    }

    pub(crate) fn is_for(&self, peer: &Arc<Peer>) -> bool {
        std::ptr::eq(self.peer.as_ptr(), Arc::as_ptr(peer))
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if let Some(peer) = self.peer.upgrade().filter(|_| self.is_dialog) {
            let mut state = peer.state();
            (state.open_dialogs, state.last_dialog_end) = (state.open_dialogs - 1, Some(Instant::now()));
        }
    }
}
