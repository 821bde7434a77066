//! Keeps one server connected, in a task of its own, and publishes how it stands.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use ai::Transport;
use futures_util::FutureExt;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::config::profile::{Gate, Kind};
use crate::error::{Error, ErrorKind};
use crate::grant::Grant;
use crate::mcp::catalog::{self, Catalog};
use crate::mcp::client::{McpClient, Requester, hung_up, too_slow};
use crate::mcp::definition::{Definition, Exposure};
use crate::mcp::prompts;

/// A server may announce this many changes in a span. Some announce one in answer to each listing.
const MAX_CHANGES: usize = 10;
const CHANGE_SPAN: Duration = Duration::from_secs(10);
/// Its tools wait for its prompts, so this is less than a request waits for those.
const PROMPT_PATIENCE: Duration = Duration::from_secs(3);

/// What all of a session's connections share.
pub(super) struct Surroundings {
    pub grant: Arc<Grant>,
    pub transport: Arc<Transport>,
    /// How the names of each server's tools start, whether it runs or not.
    pub prefixes: Vec<String>,
    /// Marked whenever a catalog is replaced.
    pub news: watch::Sender<()>,
    pub closing: CancellationToken,
}

pub(super) struct Connection {
    pub definition: Arc<Definition>,
    state: watch::Sender<State>,
    restart: Notify,
}

#[derive(Clone, Default)]
pub(super) struct State {
    /// `None` while it connects.
    pub requester: Option<Result<Requester, Error>>,
    /// Outlasts a failure, so that the prompt stays as it is.
    pub catalog: Arc<Catalog>,
    is_listing: bool,
    /// A request has given up waiting for it, and no other will wait until it has answered.
    is_overdue: bool,
}

impl Connection {
    pub(super) fn new(definition: Arc<Definition>) -> Self {
        Self { definition, state: Default::default(), restart: Notify::new() }
    }

    pub(super) fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub(super) fn catalog(&self) -> Arc<Catalog> {
        self.state.borrow().catalog.clone()
    }

    /// Waits for its tools, unless it has been too slow before.
    pub(super) async fn settle(&self, patience: Duration) {
        let mut state = self.state.subscribe();
        let settled = state.wait_for(|state| state.is_overdue || state.requester.is_some() && !state.is_listing);
        if timeout(patience, settled).await.is_err() {
            self.state.send_modify(|state| state.is_overdue = true);
        }
    }

    pub(super) async fn outcome(&self) -> Result<Requester, Error> {
        let mut state = self.state.subscribe();
        let state = state.wait_for(|state| state.requester.is_some()).await;
        state.ok().and_then(|state| state.requester.clone()).unwrap_or_else(|| Err(hung_up()))
    }

    pub(super) async fn requester(&self) -> Result<Requester, Error> {
        self.revive();
        self.outcome().await
    }

    /// Connects again if the last attempt failed, or the server has gone since.
    pub(super) fn revive(&self) {
        if self.state().requester.is_some_and(|requester| requester.as_ref().map_or(true, Requester::is_closed)) {
            self.reconnect();
        }
    }

    pub(super) fn reconnect(&self) {
        if self.state.send_if_modified(|state| state.requester.take().is_some()) {
            self.restart.notify_one();
        }
    }

    /// The error is a sentence for a model or a user.
    pub(super) async fn ask(&self, method: &str, params: Value, cancel: &CancellationToken) -> Result<Value, String> {
        let requester = cancel.run_until_cancelled(self.requester()).await.ok_or("Cancelled before it started.")?;
        let answer = async { requester?.ask(method, params, cancel).await };
        answer.await.map_err(|error| self.describe(&error))
    }

    pub(super) fn describe(&self, error: &Error) -> String {
        let next_step = if error.kind == ErrorKind::NoKey { format!("; {}", error.hint) } else { String::new() };
        format!("MCP server {}: {error}{next_step}", self.definition.name)
    }

    pub(super) async fn keep(self: Arc<Self>, around: Arc<Surroundings>) {
        let mut told = Vec::new();
        while !around.closing.is_cancelled() {
            let mut client = McpClient::default();
            let failure = tokio::select! {
                biased;
                () = around.closing.cancelled() => None,
                () = self.restart.notified() => None,
                Err(error) = Box::pin(self.converse(&mut client, &around, &mut told)) => Some(error),
            };
            let last_words = client.close().await;
            // A call may have asked for another connection while this one was closing.
            let is_wanted = self.restart.notified().now_or_never().is_some();
            if let Some(mut error) = failure.filter(|_| !is_wanted) {
                if !last_words.is_empty() {
                    error.message = format!("{error}, after printing:\n{last_words}");
                }
                around.grant.secrets.mask(&mut error.message);
                tell(self.describe(&error), &around, &mut told);
                self.state.send_modify(|state| (state.requester, state.is_listing) = (Some(Err(error)), false));
                around.closing.run_until_cancelled(self.restart.notified()).await;
            }
        }
        self.state.send_modify(|state| state.requester = Some(Err(hung_up())));
    }

    async fn converse(
        &self,
        client: &mut McpClient,
        around: &Surroundings,
        told: &mut Vec<String>,
    ) -> Result<Infallible, Error> {
        let limit = self.definition.timeout();
        let requester = timeout(limit, client.open(&self.definition, around)).await.map_err(|_| too_slow(limit))??;
        let (mut changes, mut since, mut is_first) = (0, Instant::now(), true);
        loop {
            let mut notices = Vec::new();
            let catalog = Arc::new(self.list(&requester, around, is_first, &mut notices).await?);
            is_first = false;
            for notice in notices {
                tell(format!("MCP server {}: {notice}", self.definition.name), around, told);
            }
            self.state.send_replace(State { requester: Some(Ok(requester.clone())), catalog, ..State::default() });
            around.news.send_replace(());
            client.gone.run_until_cancelled(client.changed.notified()).await.ok_or_else(hung_up)?;
            changes += 1;
            if changes > MAX_CHANGES {
                let pause = sleep(CHANGE_SPAN.saturating_sub(since.elapsed()));
                client.gone.run_until_cancelled(pause).await.ok_or_else(hung_up)?;
                (changes, since) = (0, Instant::now());
            }
            self.state.send_modify(|state| state.is_listing = true);
        }
    }

    async fn list(
        &self,
        requester: &Requester,
        around: &Surroundings,
        is_first: bool,
        notices: &mut Vec<String>,
    ) -> Result<Catalog, Error> {
        let (definition, grant, greeting) = (&*self.definition, &*around.grant, requester.greeting());
        let can = |what: &str| greeting["capabilities"][what].is_object();
        let is_open = definition.exposure != Exposure::Hidden;
        let mut catalog = Catalog {
            has_resources: can("resources") && is_open && grant.admits_mcp_tool(&[&(definition.prefix() + "*")]),
            instructions: greeting["instructions"].as_str().map(Into::into),
            ..Catalog::default()
        };
        let listed = match can("tools") {
            true => requester.list("tools/list", "tools", &around.closing).await?,
            false => Vec::new(),
        };
        let named = catalog::named(&listed, definition, notices);
        // A tool that the server withdraws later was spelt rightly.
        if is_first {
            notices.extend(catalog::unmatched(&named, definition, grant, &around.prefixes));
        }
        catalog.tools = catalog::offers(named, definition, grant, notices);
        if can("prompts") && is_open && grant.lists(Kind::Prompts) {
            let given_up = around.closing.child_token();
            let mut listing = pin!(requester.list("prompts/list", "prompts", &given_up));
            match timeout(PROMPT_PATIENCE, &mut listing).await {
                Ok(Ok(listed)) => catalog.prompts = prompts::admitted(listed, definition, grant),
                Ok(Err(error)) => notices.push(format!("its prompts are left out: {error}")),
                Err(_) => {
                    // Cancelled and not just dropped, so that the server is told.
                    given_up.cancel();
                    _ = listing.await;
                    notices.push("its prompts are left out, since it is slow to list them".into());
                }
            }
        }
        Ok(catalog)
    }
}

/// Says nothing that it has said lately, since a call to a broken server tries it again.
fn tell(mut notice: String, around: &Surroundings, told: &mut Vec<String>) {
    const REMEMBERED: usize = 32;
    around.grant.secrets.mask(&mut notice);
    if !told.contains(&notice) && told.len() < REMEMBERED {
        told.push(notice.clone());
        around.grant.approvals.tell(notice);
    }
}
