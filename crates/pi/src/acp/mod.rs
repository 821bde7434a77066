//! `pi acp`: the Agent Client Protocol, version 1. This part only routes, so no session ever holds up another.

mod asks;
mod buffers;
mod calls;
mod catalog;
mod client;
mod content;
mod options;
mod seat;
mod updates;

use std::cell::OnceCell;
use std::path::Path;
use std::process::ExitCode;
use std::rc::Rc;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1 as acp;
use coding_agent::Error;
use coding_agent::config::Folders;
use coding_agent::session::SessionChoice;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::spawn_local;
use tui::desk::Launch;

use crate::acp::client::{Abilities, Client, Outcome, refusal, unknown_session};
use crate::acp::seat::{Opening, Request};
use crate::flags::Flags;
use crate::remote::{self, Link};

struct Router {
    client: Rc<Client>,
    launch: Launch,
    seats: Vec<SeatHandle>,
}

/// Reaches the task that serves one session.
struct SeatHandle {
    /// A new session has none until it is open.
    id: Rc<OnceCell<acp::SessionId>>,
    /// Closed once the session is, and its lock is free.
    requests: mpsc::UnboundedSender<Request>,
    is_closing: bool,
}

pub(crate) async fn run(flags: &Flags, folders: Folders) -> Result<ExitCode, Error> {
    let launch = Link::launch(flags, folders)?;
    if !matches!(launch.options.session, SessionChoice::New | SessionChoice::Unsaved) {
        return Err(Error::usage("over ACP the editor chooses the sessions", "leave out the flag that names one"));
    }
    remote::serve(async |mut incoming, outgoing| {
        let mut router = Router { client: Client::new(outgoing), launch, seats: Vec::new() };
        while let Some(line) = incoming.recv().await {
            router.read(line);
        }
        router.seats.iter().for_each(|seat| _ = seat.requests.send(Request::Close(None)));
        for seat in &router.seats {
            seat.requests.closed().await;
        }
        Ok(())
    })
    .await
}

impl Router {
    fn read(&mut self, line: Result<Value, String>) {
        self.seats.retain(|seat| !seat.requests.is_closed());
        let mut message = match line {
            Ok(message) => message,
            Err(reason) => return self.client.answer(&Value::Null, Err(acp::Error::parse_error().data(json!(reason)))),
        };
        let params = message.get_mut("params").map(Value::take).filter(|params| !params.is_null());
        let params = params.unwrap_or_else(|| json!({}));
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(id @ (Value::Number(_) | Value::String(_) | Value::Null))) => {
                let outcome = self.request(method, id, params).transpose();
                outcome.into_iter().for_each(|outcome| self.client.answer(id, outcome));
            }
            (Some("session/cancel"), None) => {
                let cancel = parse::<acp::CancelNotification>(params);
                _ = cancel.and_then(|cancel| self.pass_on(&cancel.session_id, Request::Cancel(None)));
            }
            (Some("$/cancel_request"), None) => {
                let id = &params["requestId"];
                self.seats.iter().for_each(|seat| _ = seat.requests.send(Request::Cancel(Some(id.clone()))));
            }
            (Some(_), None) => {}
            (None, Some(_)) if message.get("result").or(message.get("error")).is_some() => self.client.hear(message),
            (_, id) => {
                let id = id.filter(|id| id.is_number() || id.is_string()).unwrap_or(&Value::Null);
                self.client.answer(id, Err(acp::Error::invalid_request()));
            }
        }
    }

    /// `None` if the response is sent later.
    fn request(&mut self, method: &str, id: &Value, params: Value) -> Result<Option<Value>, acp::Error> {
        let id = id.clone();
        match method {
            "initialize" => return self.initialize(parse(params)?).map(Some),
            "session/new" => {
                let acp::NewSessionRequest { cwd, mcp_servers, .. } = parse(params)?;
                self.open(id, None, &cwd, mcp_servers, false)?;
            }
            "session/load" => {
                let acp::LoadSessionRequest { session_id, cwd, mcp_servers, .. } = parse(params)?;
                self.open(id, Some(session_id), &cwd, mcp_servers, true)?;
            }
            "session/resume" => {
                let acp::ResumeSessionRequest { session_id, cwd, mcp_servers, .. } = parse(params)?;
                self.open(id, Some(session_id), &cwd, mcp_servers, false)?;
            }
            "session/list" => {
                let acp::ListSessionsRequest { cwd, cursor, .. } = parse(params)?;
                let cwd = cwd.filter(|cwd| !cwd.as_os_str().is_empty());
                let folders = cwd.as_deref().map_or(Ok(self.launch.folders.clone()), |cwd| self.folders(cwd))?;
                let (client, trust) = (self.client.clone(), self.launch.trust);
                spawn_local(async move { client.answer(&id, catalog::page(folders, trust, cwd, cursor).await) });
            }
            "session/close" => {
                let acp::CloseSessionRequest { session_id, .. } = parse(params)?;
                self.pass_on(&session_id, Request::Close(Some(id)))?.is_closing = true;
            }
            "session/prompt" => {
                let acp::PromptRequest { session_id, prompt, .. } = parse(params)?;
                self.pass_on(&session_id, Request::Prompt(id, content::prompt(prompt).map_err(refusal)?))?;
            }
            "session/set_mode" => {
                let acp::SetSessionModeRequest { session_id, mode_id, .. } = parse(params)?;
                let change = options::Change::of(options::MODE, &mode_id.0).map_err(refusal)?;
                self.pass_on(&session_id, Request::Change { id, change, lists_options: false })?;
            }
            "session/set_config_option" => {
                let acp::SetSessionConfigOptionRequest { session_id, config_id, value, .. } = parse(params)?;
                let value = if let acp::SessionConfigOptionValue::ValueId { value } = &value { &*value.0 } else { "" };
                let change = options::Change::of(&config_id.0, value).map_err(refusal)?;
                self.pass_on(&session_id, Request::Change { id, change, lists_options: true })?;
            }
            _ => return Err(acp::Error::method_not_found().data(json!({"method": method}))),
        }
        Ok(None)
    }

    fn initialize(&self, request: acp::InitializeRequest) -> Outcome {
        let acp::ClientCapabilities { fs, session, .. } = request.client_capabilities;
        self.client.abilities.set(Abilities {
            reads_buffers: fs.read_text_file,
            writes_buffers: fs.write_text_file,
            shows_notices: session.is_some_and(|session| session.notices.is_some()),
        });
        let sessions = acp::SessionCapabilities::new()
            .list(acp::SessionListCapabilities::new())
            .resume(acp::SessionResumeCapabilities::new())
            .close(acp::SessionCloseCapabilities::new());
        let capabilities = acp::AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(acp::McpCapabilities::new().http(true))
            .session_capabilities(sessions);
        let response = acp::InitializeResponse::new(ProtocolVersion::V1).agent_capabilities(capabilities);
        Ok(json!(response.agent_info(acp::Implementation::new("pi", env!("CARGO_PKG_VERSION")))))
    }

    /// A session that is open already goes on undisturbed.
    fn open(
        &mut self,
        id: Value,
        wanted: Option<acp::SessionId>,
        cwd: &Path,
        servers: Vec<acp::McpServer>,
        replays: bool,
    ) -> Result<(), acp::Error> {
        let mut launch = Launch { folders: self.folders(cwd)?, ..self.launch.clone() };
        launch.options.mcp_servers = servers.into_iter().filter_map(content::server).collect();
        let attach = Request::Attach { id, cwd: launch.folders.cwd.clone(), replays };
        let earlier = wanted.as_ref().and_then(|wanted| self.seats.iter().rfind(|seat| seat.id.get() == Some(wanted)));
        if let Some(seat) = earlier.filter(|seat| !seat.is_closing) {
            _ = seat.requests.send(attach);
            return Ok(());
        }
        let (requests, received) = mpsc::unbounded_channel();
        _ = requests.send(attach);
        let id = Rc::new(wanted.map_or_else(OnceCell::new, OnceCell::from));
        let opening = Opening { id: id.clone(), launch, after: earlier.map(|seat| seat.requests.clone()) };
        spawn_local(seat::serve(self.client.clone(), opening, received));
        self.seats.push(SeatHandle { id, requests, is_closing: false });
        Ok(())
    }

    fn pass_on(&mut self, id: &acp::SessionId, request: Request) -> Result<&mut SeatHandle, acp::Error> {
        let seat = self.seats.iter_mut().find(|seat| seat.id.get() == Some(id) && !seat.is_closing);
        seat.filter(|seat| seat.requests.send(request).is_ok()).ok_or_else(|| unknown_session(id))
    }

    fn folders(&self, cwd: &Path) -> Result<Folders, acp::Error> {
        let real = cwd.canonicalize().ok().filter(|real| cwd.is_absolute() && real.is_dir()).ok_or_else(|| {
            refusal(Error::usage(format!("cannot work in `{}`", cwd.display()), "give a folder's absolute path as cwd"))
        })?;
        Ok(Folders { cwd: real, ..self.launch.folders.clone() })
    }
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T, acp::Error> {
    let invalid = |error| acp::Error::new(acp::ErrorCode::InvalidParams.into(), format!("invalid params: {error}"));
    serde_json::from_value(params).map_err(invalid)
}
