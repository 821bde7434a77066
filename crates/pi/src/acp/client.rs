//! The editor, as JSON-RPC sees it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use agent_client_protocol_schema::v1 as acp;
use coding_agent::{Error, ErrorKind};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::remote::Outgoing;

pub(super) type Outcome = Result<Value, acp::Error>;

pub(super) struct Client {
    pub outgoing: Outgoing,
    pub abilities: Cell<Abilities>,
    waiting: RefCell<HashMap<u64, oneshot::Sender<Value>>>,
    last_id: Cell<u64>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Abilities {
    pub reads_buffers: bool,
    pub writes_buffers: bool,
    pub shows_notices: bool,
}

/// Withdraws a request that nobody waits for any more.
struct Outstanding<'a>(&'a Client, u64);

impl Client {
    pub(super) fn new(outgoing: Outgoing) -> Rc<Self> {
        Rc::new(Self { outgoing, abilities: Cell::default(), waiting: RefCell::default(), last_id: Cell::new(0) })
    }

    pub(super) fn answer(&self, id: &Value, outcome: Outcome) {
        self.outgoing.push(&match outcome {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        });
    }

    pub(super) fn update(&self, session: &acp::SessionId, update: acp::SessionUpdate) {
        self.notify("session/update", json!(acp::SessionNotification::new(session.clone(), update)));
    }

    /// `None` if the editor answers with an error, or with something else.
    pub(super) async fn request<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Option<T> {
        let (id, (reply, answer)) = (self.last_id.get() + 1, oneshot::channel());
        self.last_id.set(id);
        self.waiting.borrow_mut().insert(id, reply);
        let _outstanding = Outstanding(self, id);
        self.outgoing.push(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        serde_json::from_value(answer.await.ok()?).ok()
    }

    pub(super) fn hear(&self, mut response: Value) {
        let reply = response["id"].as_u64().and_then(|id| self.waiting.borrow_mut().remove(&id));
        if let Some((reply, result)) = reply.zip(response.get_mut("result")) {
            _ = reply.send(result.take());
        }
    }

    fn notify(&self, method: &str, params: Value) {
        self.outgoing.push(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }
}

impl Drop for Outstanding<'_> {
    fn drop(&mut self) {
        let Self(client, id) = self;
        if client.waiting.borrow_mut().remove(id).is_some() {
            client.notify("$/cancel_request", json!({"requestId": id}));
        }
    }
}

/// Editors show only the message, so the hint goes there too.
pub(super) fn refusal(error: Error) -> acp::Error {
    let code = match error.kind {
        ErrorKind::Usage => acp::ErrorCode::InvalidParams,
        ErrorKind::NoKey => acp::ErrorCode::AuthRequired,
        ErrorKind::Failed => acp::ErrorCode::InternalError,
    };
    acp::Error::new(code.into(), error.with_next_step())
}

pub(super) fn unknown_session(id: &acp::SessionId) -> acp::Error {
    let mut error = acp::Error::session_not_found(id.clone());
    error.message = format!("session {id} not found; load or resume it with the cwd that session/list gives");
    error
}
