//! The state of the owner's dealings with extensions: errands that are out, and what waits for them.

use std::collections::VecDeque;
use std::sync::Arc;

use agent::queue::Queue;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::api::{Prompt, SessionEvent};
use crate::error::Error;
use crate::extension::{ExtensionFault, Incoming, Peer, Preparation, Responder};
use crate::session::owner::reload::{Candidate, Reload};
use crate::session::showcase::Showcase;

const CALLS_IN_FLIGHT: usize = 64;

/// It outlasts a generation of extensions.
pub(in crate::session) struct Liaison {
    pub outbox: mpsc::Sender<Incoming>,
    pub(super) inbox: mpsc::Receiver<Incoming>,
    pub(super) showcase: Showcase,
    pub(super) errands: JoinSet<Done>,
    /// Prompts wait here while an errand that must come before them is out.
    pub(super) arrivals: VecDeque<Arrival>,
    pub(super) holds_arrivals: bool,
    /// The `agent_settled` that is published once nothing is left to do.
    pub(super) unsettled: Option<SessionEvent>,
    pub(super) reload: Reload,
    pub(super) idle_waiters: Vec<Responder>,
    /// The extensions' own requests that are being worked on, by peer and id.
    pub(super) requests: Vec<(Arc<Peer>, Option<Value>, CancellationToken)>,
    pub(super) wants_shutdown: bool,
    /// From an abort until the session has settled. Nobody is asked anything meanwhile.
    pub(super) is_stopping: bool,
    pub(super) is_closing: bool,
    pub(super) stop: CancellationToken,
}

pub(super) struct Arrival {
    pub prompt: Prompt,
    pub queue: Queue,
    pub is_users: bool,
    pub may_call_command: bool,
}

pub(in crate::session) enum LiaisonNews {
    Incoming(Incoming),
    Done(Done),
    DialogIsLate,
}

pub(in crate::session) enum Done {
    Nothing,
    Command(Result<(), ExtensionFault>),
    Notices(Vec<String>),
    /// This and those below let the arrivals go on.
    Released,
    Heard(Prompt, Queue),
    /// What an MCP server made of a call of its prompt, and the token that says whether that is still wanted.
    Fetched(Result<Arrival, Error>, CancellationToken),
    Prepared(Prompt, Queue, Preparation),
    Built(Box<Result<Candidate, Error>>),
}

impl Default for Liaison {
    fn default() -> Self {
        let (outbox, inbox) = mpsc::channel(CALLS_IN_FLIGHT);
        Self {
            outbox,
            inbox,
            showcase: Showcase::default(),
            errands: JoinSet::new(),
            arrivals: VecDeque::new(),
            holds_arrivals: false,
            unsettled: None,
            reload: Reload::No,
            idle_waiters: Vec::new(),
            requests: Vec::new(),
            wants_shutdown: false,
            is_stopping: false,
            is_closing: false,
            stop: CancellationToken::new(),
        }
    }
}

impl Liaison {
    /// What an extension asked for comes before the end of the errand during which it asked.
    pub(super) async fn next(&mut self) -> LiaisonNews {
        let deadline = self.showcase.deadline();
        tokio::select! {
            biased;
            Some(incoming) = self.inbox.recv() => LiaisonNews::Incoming(incoming),
            Some(done) = self.errands.join_next() => LiaisonNews::Done(done.unwrap_or(Done::Released)),
            () = async { sleep_until(deadline.unwrap_or_else(Instant::now)).await }, if deadline.is_some() => LiaisonNews::DialogIsLate,
        }
    }

    /// Prompts wait for it. If the user stops it, it comes to nothing.
    pub(super) fn send_ahead(&mut self, errand: impl Future<Output = Done> + Send + 'static) {
        let stop = self.stop.clone();
        self.holds_arrivals = true;
        self.errands.spawn(async move {
            stop.run_until_cancelled(errand).await.filter(|_| !stop.is_cancelled()).unwrap_or(Done::Released)
        });
    }

    pub(super) fn expect_settling(&mut self) {
        self.unsettled.get_or_insert(SessionEvent::AgentSettled { aborted: false, answer: None, error: None });
    }
}
