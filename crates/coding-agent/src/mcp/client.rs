//! One conversation with a server, on `rmcp`: from the greeting to the end of its process.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CancelledNotificationParam, ClientCapabilities, ClientConfig, ClientRequest, CustomRequest, ErrorData,
    Implementation, ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, PeerRequestOptions, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::process::Child;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::config::Folders;
use crate::error::Error;
use crate::grant::Grant;
use crate::mcp::connection::Surroundings;
use crate::mcp::definition::{self, Definition};
use crate::mcp::{http, mend};
use crate::process::pipes::LastWords;
use crate::process::{search_path, tether};

const MAX_PAGES: usize = 200;
const MAX_ITEMS: usize = 5000;
/// Progress reports stretch a request to this many timeouts at most.
const MAX_TIMEOUTS: u32 = 10;
/// How often a server may put one request off, and the pause before it is sent again.
const MAX_DEFERRALS: usize = 10;
const DEFERRAL_PAUSE: Duration = Duration::from_millis(250);
/// For a last message to a server that may not be listening.
const FAREWELL: Duration = Duration::from_millis(500);

/// What has to be ended, however far the conversation got.
#[derive(Default)]
pub(super) struct McpClient {
    process: Option<(Child, LastWords)>,
    service: Option<JoinHandle<()>>,
    stop: Option<rmcp::service::RunningServiceCancellationToken>,
    /// Fires when the server has hung up.
    pub gone: CancellationToken,
    /// Rings when the server says that its tools or prompts are others now.
    pub changed: Arc<Notify>,
}

/// Sends requests for as long as its client lasts.
#[derive(Clone)]
pub(super) struct Requester {
    peer: Peer<RoleClient>,
    definition: Arc<Definition>,
}

struct Listener {
    changed: Arc<Notify>,
    version: ProtocolVersion,
}

impl McpClient {
    pub(super) async fn open(
        &mut self,
        definition: &Arc<Definition>,
        around: &Surroundings,
    ) -> Result<Requester, Error> {
        // Some older servers stop answering after a request that they do not know, so the old greeting goes first.
        let first = match definition.is_stateless() {
            true => ProtocolVersion::V_2026_07_28,
            false => ProtocolVersion::LATEST_WITH_INITIALIZE,
        };
        let mut greeted = self.greet(definition, around, first).await?;
        if let (Err(ClientInitializeError::JsonRpcError(refusal)), false) = (&greeted, definition.is_stateless()) {
            let second = older_version(refusal).unwrap_or(ProtocolVersion::V_2026_07_28);
            self.close().await;
            greeted = self.greet(definition, around, second).await?.or(greeted);
        }
        let service = greeted.map_err(|error| match &error {
            ClientInitializeError::TransportError { error, .. } => http::explain(&*error.error, definition),
            ClientInitializeError::ConnectionClosed(_) => hung_up(),
            _ => failure(format!("its greeting cannot be used: {error}")),
        })?;
        let requester = Requester { peer: service.peer().clone(), definition: definition.clone() };
        let gone = self.gone.clone();
        self.stop = Some(service.cancellation_token());
        self.service = Some(tokio::spawn(async move {
            _ = service.waiting().await;
            gone.cancel();
        }));
        Ok(requester)
    }

    /// Returns the last that the server wrote to its standard error.
    pub(super) async fn close(&mut self) -> String {
        if let Some((stop, service)) = self.stop.take().zip(self.service.take()) {
            stop.cancel();
            _ = timeout(FAREWELL, service).await;
        }
        let Some((child, last_words)) = self.process.take() else { return String::new() };
        tether::end(child).await;
        last_words.heard().await
    }

    async fn greet(
        &mut self,
        definition: &Arc<Definition>,
        around: &Surroundings,
        version: ProtocolVersion,
    ) -> Result<Result<RunningService<RoleClient, Listener>, ClientInitializeError>, Error> {
        let greeting = match version.has_initialize() {
            true => ClientLifecycleMode::Initialize,
            false => ClientLifecycleMode::Discover { preferred_versions: vec![version.clone()] },
        };
        let listener = Listener { changed: self.changed.clone(), version };
        let Some(program) = &definition.command else {
            let transport = http::transport(definition, around).await?;
            return Ok(serve_client_with_lifecycle(listener, transport, greeting).await);
        };
        let (grant, folders) = (&around.grant, &around.grant.folders);
        let folder = definition.folder(&folders.cwd);
        let variables = definition::resolve(&definition.env, &grant.secrets).await?;
        let mut command = tether::command(&folders.program, Folders::expand_word(program));
        if grant.is_confined() && !definition.env.contains_key("PATH") {
            command.env("PATH", safe_path(program, grant)?);
        }
        grant.secrets.variables().iter().for_each(|name| _ = command.env_remove(name));
        let arguments = definition.args.iter().map(|word| Folders::expand_word(word));
        let started = command.args(arguments).envs(variables).current_dir(&folder).spawn();
        let mut child =
            started.map_err(|error| failure(format!("it cannot start in {}: {error}", folder.display())))?;
        let streams =
            child.stdout.take().map(mend::lines).zip(child.stdin.take()).expect("a tether's streams are piped");
        let errors = child.stderr.take().expect("a tether's streams are piped");
        self.process = Some((child, LastWords::listen(errors)));
        Ok(serve_client_with_lifecycle(listener, streams, greeting).await)
    }
}

impl Requester {
    /// The server's `capabilities` and `instructions`.
    pub(super) fn greeting(&self) -> Value {
        json!(self.peer.peer_info())
    }

    pub(super) fn is_closed(&self) -> bool {
        self.peer.is_transport_closed()
    }

    /// A server that wants no input but the request again, with a state of its own, gets that.
    pub(super) async fn ask(
        &self,
        method: &str,
        mut params: Value,
        cancel: &CancellationToken,
    ) -> Result<Value, Error> {
        for _ in 0..MAX_DEFERRALS {
            let mut answer = self.ask_once(method, params.clone(), cancel).await?;
            let wants_input = answer["inputRequests"].as_object().is_some_and(|requests| !requests.is_empty());
            match answer["resultType"].as_str() {
                None | Some("complete") => return Ok(answer),
                Some("input_required") if !wants_input && answer["requestState"].is_string() => {}
                Some(other) => return Err(failure(format!("it answered with `{other}`, which pi does not support"))),
            }
            params["requestState"] = answer["requestState"].take();
            cancel.run_until_cancelled(sleep(DEFERRAL_PAUSE)).await.ok_or_else(cancelled)?;
        }
        Err(failure(format!("it put the request off {MAX_DEFERRALS} times")))
    }

    /// The server is told of a request that is cancelled or that times out. Its progress reports put the timeout off.
    async fn ask_once(&self, method: &str, params: Value, cancel: &CancellationToken) -> Result<Value, Error> {
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let limit = self.definition.timeout();
        let options = PeerRequestOptions::with_timeout(limit).reset_timeout_on_progress();
        let options = options.with_max_total_timeout(limit * MAX_TIMEOUTS);
        let sent = self.peer.send_cancellable_request(request, options).await.map_err(|error| self.explain(error))?;
        let notice = CancelledNotificationParam::new(Some(sent.id.clone()), Some("it is no longer wanted".into()));
        let Some(answer) = cancel.run_until_cancelled(sent.await_response()).await else {
            _ = timeout(FAREWELL, self.peer.notify_cancelled(notice)).await;
            return Err(cancelled());
        };
        Ok(json!(answer.map_err(|error| self.explain(error))?))
    }

    /// The items under `key`, from every page.
    pub(super) async fn list(&self, method: &str, key: &str, cancel: &CancellationToken) -> Result<Vec<Value>, Error> {
        let (mut items, mut params, mut seen) = (Vec::new(), json!({}), HashSet::new());
        for _ in 0..MAX_PAGES {
            // Some servers write an empty cursor for "no more", and refuse to be sent it.
            let may_be_past_end = params["cursor"] == "";
            let mut page = match self.ask(method, params, cancel).await {
                Err(_) if may_be_past_end && !cancel.is_cancelled() => return Ok(items),
                answer => answer?,
            };
            let Some(Value::Array(more)) = page.get_mut(key).map(Value::take) else {
                return Err(failure(format!("its answer to {method} has no list of {key}")));
            };
            // Any cursor may lead on, even an empty or a repeated one. Only items that return show a circle.
            let known = seen.len();
            seen.extend(more.iter().map(|item| json!([item["name"], item["uri"], item["uriTemplate"]]).to_string()));
            if seen.len() == known && (may_be_past_end || !more.is_empty()) {
                return Ok(items);
            }
            items.extend(more);
            match page["nextCursor"].as_str() {
                _ if items.len() > MAX_ITEMS => break,
                Some(next) => params = json!({"cursor": next}),
                None => return Ok(items),
            }
        }
        Err(failure(format!("its list of {key} is over the limit of {MAX_ITEMS} items or {MAX_PAGES} pages")))
    }

    fn explain(&self, error: ServiceError) -> Error {
        match error {
            ServiceError::McpError(error) => failure(format!("{} (error {})", error.message, error.code.0)),
            ServiceError::TransportSend(error) => http::explain(&*error.error, &self.definition),
            ServiceError::TransportClosed => hung_up(),
            ServiceError::Timeout { timeout } => too_slow(timeout),
            ServiceError::ResponseTooLarge { max_line_length } => {
                failure(format!("its answer is over the limit of {} MiB", max_line_length >> 20))
            }
            other => failure(other.to_string()),
        }
    }
}

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("pi", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(self.version.clone())
    }
}

/// A server should answer in a version of its own, but some refuse pi's and list theirs.
fn older_version(refusal: &ErrorData) -> Option<ProtocolVersion> {
    let supported = refusal.data.as_ref()?["supported"].as_array()?;
    let older = ProtocolVersion::KNOWN_VERSIONS.iter().filter(|it| **it < ProtocolVersion::LATEST_WITH_INITIALIZE);
    older.rev().find(|version| supported.contains(&version.as_str().into())).cloned()
}

/// A server runs outside the sandbox, so neither it nor its interpreter may be one that a model could have planted.
pub(super) fn safe_path(program: &str, grant: &Grant) -> Result<OsString, Error> {
    let is_writable = |path: &Path| grant.is_open_to_models(path);
    let is_on_path = !program.contains('/') && search_path::find(program, |_| false).is_some();
    if is_on_path && search_path::find(program, is_writable).is_none() {
        return Err(failure(format!(
            "`{program}` is only in a folder that the model can write in, so it must be named by its path"
        )));
    }
    std::env::join_paths(search_path::folders(is_writable))
        .map_err(|error| failure(format!("PATH cannot be used: {error}")))
}

pub(super) fn failure(message: impl Into<String>) -> Error {
    Error::failed(message, "check the server, and its entry in mcp.json")
}

fn cancelled() -> Error {
    failure("the request was cancelled, and may have had some effect")
}

pub(super) fn hung_up() -> Error {
    failure("it closed the connection")
}

pub(super) fn too_slow(limit: Duration) -> Error {
    Error::failed(format!("it did not answer within {} s", limit.as_secs_f64()), "raise its `timeout` in mcp.json")
}
