//! The service that several machines report to, take tasks from and share a schedule through. docs/hub.openapi.json
//! describes it.

mod events;
mod outbox;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use ai::Transport;
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use xxhash_rust::xxh3::xxh3_64;

use super::operator::{FILE, Operator};
use super::service::{address, exchange};
use crate::config::Folders;
use crate::error::Error;
use crate::grant::Secrets;

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a url")]
pub(super) struct HubSettings {
    url: String,
    /// The name of the one that is sent as a bearer token.
    credential: Option<String>,
    #[serde(default)]
    routes: Routes,
    #[serde(default)]
    insecure_http: bool,
    /// For a hub with one machine, which can then go by its own records.
    #[serde(default)]
    pub run_when_unreachable: bool,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Routes {
    events: String,
    claims: String,
    next_task: String,
    close_task: String,
}

pub(super) struct Hub {
    pub settings: HubSettings,
    operator: Arc<Operator>,
    transport: Arc<Transport>,
    secrets: Arc<Secrets>,
    folders: Folders,
    token: OnceCell<Option<String>>,
    /// So that a run waits for a dead hub only once.
    is_down: Cell<bool>,
}

/// What a hub has heard of one task.
#[derive(Default)]
pub(super) struct History {
    pub is_complete: bool,
    /// Those that spent tokens.
    pub failures: u32,
}

impl Hub {
    pub(super) fn of(
        operator: &Arc<Operator>,
        folders: &Folders,
        transport: &Arc<Transport>,
        secrets: &Arc<Secrets>,
    ) -> Result<Option<Self>, Error> {
        let Some(settings) = operator.hub.clone() else { return Ok(None) };
        let (operator, transport, secrets, folders) =
            (operator.clone(), transport.clone(), secrets.clone(), folders.clone());
        let hub =
            Self { settings, operator, transport, secrets, folders, token: OnceCell::new(), is_down: false.into() };
        hub.url("").map(|_| Some(hub))
    }

    pub(super) async fn history(&self, repo: &str, task: &str) -> Result<History, Error> {
        let mut url = self.url(&self.settings.routes.events)?;
        url.query_pairs_mut().append_pair("repo", repo).append_pair("task_id", task);
        let (_, answer) = self.call(Method::GET, url, None, &[]).await?;
        let events = answer["events"].as_array().ok_or_else(|| self.failure("its answer has no list of `events`"))?;
        // A hub that ignores the query must not make one slot's completion count for all.
        let events = events.iter().filter(|event| event["task_id"] == task && event["detail"]["repo"] == repo);
        let has_spent = |event: &&Value| event["detail"]["usage"]["tokens"].as_u64() > Some(0);
        Ok(History {
            is_complete: events.clone().any(|event| event["kind"] == "completion"),
            failures: events.filter(|event| event["kind"] == "failure").filter(has_spent).count() as u32,
        })
    }

    /// Whether this machine is the one to run it.
    pub(super) async fn claim(&self, repo: &str, task: &str, lease: Duration) -> Result<bool, Error> {
        let claim = json!({"repo": repo, "task_id": task, "holder": self.holder(), "lease_seconds": lease.as_secs()});
        let url = self.url(&self.settings.routes.claims)?;
        Ok(self.call(Method::POST, url, Some(&claim), &[StatusCode::CONFLICT]).await?.0.is_success())
    }

    pub(super) async fn next_task(&self) -> Result<Option<Value>, Error> {
        let asking = json!({"holder": self.holder(), "repos": Vec::from_iter(self.operator.repos.keys())});
        match self.call(Method::POST, self.url(&self.settings.routes.next_task)?, Some(&asking), &[]).await? {
            (StatusCode::NO_CONTENT, _) => Ok(None),
            (_, task) if task["id"].is_string() => Ok(Some(task)),
            _ => Err(self.failure("its answer is no task with an `id`")),
        }
    }

    /// The same for this machine after a kill, so that it gets its claim or its task back.
    fn holder(&self) -> String {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        format!("{host}-{:08x}", xxh3_64(self.folders.agent.as_os_str().as_encoded_bytes()) as u32)
    }

    fn url(&self, route: &str) -> Result<Url, Error> {
        address(&self.settings.url, route, self.settings.insecure_http || self.settings.credential.is_none())
    }

    /// Any status but a success or one of `expected` is an error.
    async fn call(
        &self,
        method: Method,
        url: Url,
        body: Option<&Value>,
        expected: &[StatusCode],
    ) -> Result<(StatusCode, Value), Error> {
        let token = self.token.get_or_try_init(async || {
            let name = self.settings.credential.as_deref();
            let acquired = self.operator.acquire(name.into_iter().collect(), &self.transport, &self.secrets).await?;
            Ok::<_, Error>(name.map(|name| acquired.get(name).trim().to_owned()))
        });
        let (token, path) = (token.await?, url.path().to_owned());
        let client = self.transport.client(&url).map_err(|reason| self.failure(&reason))?;
        let mut request =
            token.iter().fold(client.request(method, url).timeout(TIMEOUT), |it, token| it.bearer_auth(token));
        if let Some(key) = body.and_then(|body| body["idempotency_key"].as_str()) {
            request = request.header("Idempotency-Key", key);
        }
        match exchange(request, body).await.map_err(|reason| self.failure(&reason))? {
            (status, answer) if status.is_success() || expected.contains(&status) => Ok((status, answer)),
            (status, _) => Err(self.failure(&format!("{path} gave {status}"))),
        }
    }

    fn failure(&self, reason: &str) -> Error {
        Error::failed(format!("the hub cannot be used: {reason}"), format!("check it, and `hub` in {FILE}"))
    }
}

impl Default for Routes {
    fn default() -> Self {
        let [events, claims, next_task, close_task] =
            ["/events", "/claims", "/tasks/next", "/tasks/{id}/close"].map(Into::into);
        Self { events, claims, next_task, close_task }
    }
}
