//! All of a session's servers: which of them start, how they stand, and their end.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::config::Config;
use crate::error::{Error, ErrorKind};
use crate::grant::{Approvals, Grant, GrantOptions, Role, Secrets};
use crate::mcp::catalog::STEM_LENGTH;
use crate::mcp::connection::{Connection, Surroundings};
use crate::mcp::definition::{Definition, Exposure, Server, identifier};
use crate::mcp::file;
use crate::models::ModelRegistry;

/// How long a request waits for tools that it should declare.
const PATIENCE: Duration = Duration::from_secs(5);

/// Dropping it ends the servers too, but does not wait for that.
#[derive(Default)]
pub struct Servers {
    pub(super) connections: Vec<Arc<Connection>>,
    pub(super) secrets: Arc<Secrets>,
    unstarted: Vec<(Definition, Standing)>,
    news: Mutex<Option<watch::Receiver<()>>>,
    running: Mutex<Option<(DropGuard, Vec<JoinHandle<()>>)>>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ServerReport {
    pub name: String,
    pub state: Standing,
    pub exposure: Exposure,
    pub tools: Vec<String>,
    pub prompts: Vec<String>,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Connecting,
    Connected,
    NeedsAuth,
    Failed,
    Disabled,
    /// The grant admits none of its tools.
    Withheld,
}

impl Servers {
    /// Returns at once. A server of mcp.json goes before one of the same name that a front end has `brought`.
    pub(crate) fn start(
        config: &Config,
        grant: &Arc<Grant>,
        registry: &ModelRegistry,
        brought: &[Server],
        notices: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let mut servers = Self { secrets: grant.secrets.clone(), ..Self::default() };
        if grant.role() != Role::Root {
            return Ok(servers);
        }
        // The file is read even where no server may start, for the keys in it, but then it need not be sound.
        let mut definitions = match file::load(config, notices) {
            Err(_) if !grant.admits_mcp_server(super::PREFIX) => Vec::new(),
            loaded => loaded?,
        };
        for definition in brought.iter().map(Definition::from) {
            match definition.check() {
                Err(error) => notices.push(format!("the MCP server `{}` is left out: {error}", definition.name)),
                Ok(()) if definitions.iter().any(|known| known.prefix() == definition.prefix()) => {}
                Ok(()) => definitions.push(definition),
            }
        }
        let prefixes = Vec::from_iter(definitions.iter().map(Definition::prefix));
        notices.extend(grant.unmatched_servers(&prefixes));
        for definition in definitions {
            definition.report_secrets(&grant.secrets);
            let is_shown = definition.may_expose(Exposure::Direct) || definition.may_expose(Exposure::Deferred);
            if !definition.is_enabled() || !config.settings.starts_mcp_servers() {
                servers.unstarted.push((definition, Standing::Disabled));
            } else if is_shown && grant.admits_mcp_server(&definition.prefix()) {
                servers.connections.push(Connection::new(definition.into()).into());
            } else {
                servers.unstarted.push((definition, Standing::Withheld));
            }
        }
        if !servers.connections.is_empty() {
            let ((news, mut heard), closing) = (watch::channel(()), CancellationToken::new());
            let (grant, transport) = (grant.clone(), registry.transport.clone());
            let around = Arc::new(Surroundings { grant, transport, prefixes, news, closing: closing.clone() });
            let tasks = servers.connections.iter().map(|each| tokio::spawn(each.clone().keep(around.clone())));
            servers.running = Mutex::new(Some((closing.drop_guard(), tasks.collect())));
            heard.mark_changed();
            servers.news = Mutex::new(Some(heard));
        }
        Ok(servers)
    }

    /// Tries every server as a session would, and ends them again. Entries that are not valid go to `faults`.
    pub async fn try_all(
        config: &Config,
        options: &GrantOptions,
        faults: &mut Vec<String>,
    ) -> Result<Vec<ServerReport>, Error> {
        let grant = Arc::new(Grant::compile(config, options, Approvals::default(), &mut Vec::new())?);
        let mut registry = ModelRegistry::load(config)?;
        registry.report_secrets_to(grant.secrets.clone());
        let servers = Self::start(config, &grant, &registry, &[], faults)?;
        join_all(servers.connections.iter().map(|each| each.outcome())).await;
        let reports = servers.reports();
        servers.close().await;
        Ok(reports)
    }

    pub fn reports(&self) -> Vec<ServerReport> {
        let plain = |definition: &Definition, state| ServerReport {
            name: definition.name.clone(),
            exposure: definition.exposure,
            tools: Vec::new(),
            prompts: Vec::new(),
            error: None,
            state,
        };
        let started = self.connections.iter().map(|connection| {
            let state = connection.state();
            let standing = match &state.requester {
                None => Standing::Connecting,
                Some(Ok(_)) => Standing::Connected,
                Some(Err(error)) if error.kind == ErrorKind::NoKey => Standing::NeedsAuth,
                Some(Err(_)) => Standing::Failed,
            };
            ServerReport {
                tools: state.catalog.tools.iter().map(|tool| tool.own_name.clone()).collect(),
                prompts: state.catalog.prompts.iter().map(|prompt| prompt.command.clone()).collect(),
                error: state.requester.and_then(Result::err).map(|error| format!("{error}\nhint: {}", error.hint)),
                ..plain(&connection.definition, standing)
            }
        });
        started.chain(self.unstarted.iter().map(|(definition, state)| plain(definition, *state))).collect()
    }

    pub fn summary(&self) -> String {
        ServerReport::summary(&self.reports())
    }

    /// Returns once it has connected again, or failed to.
    pub async fn reconnect(&self, name: &str) -> Result<(), Error> {
        let connection = self.named(name)?;
        connection.reconnect();
        let outcome = connection.outcome().await.map(drop);
        outcome.map_err(|error| Error { message: format!("MCP server {name}: {error}"), ..error })
    }

    pub fn definition(&self, name: &str) -> Result<Arc<Definition>, Error> {
        Ok(self.named(name)?.definition.clone())
    }

    /// Changes whenever a server's tools or prompts may have. `None` if no server runs.
    pub(crate) fn news(&self) -> Option<watch::Receiver<()>> {
        self.news.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether there is news since this was last asked.
    pub(crate) fn take_change(&self) -> bool {
        let mut news = self.news.lock().unwrap_or_else(PoisonError::into_inner);
        news.as_mut().is_some_and(|news| news.borrow_and_update().has_changed())
    }

    /// Whether the preamble depends on what some server answers.
    pub(crate) fn declares_tools(&self) -> bool {
        self.with_direct_tools().next().is_some()
    }

    /// Waits a little for the servers whose tools the next request should declare.
    pub(crate) async fn settle(&self) {
        join_all(self.with_direct_tools().map(|each| each.settle(PATIENCE))).await;
    }

    /// Returns once every process has ended.
    pub(crate) async fn close(&self) {
        let running = self.running.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some((closing, tasks)) = running {
            drop(closing);
            join_all(tasks).await;
        }
    }

    pub(super) fn named(&self, name: &str) -> Result<&Arc<Connection>, Error> {
        let wanted = identifier(name.trim_start_matches(super::PREFIX));
        let is_wanted = |definition: &Definition| identifier(&definition.name) == wanted;
        if let Some((_, state)) = self.unstarted.iter().find(|(definition, _)| is_wanted(definition)) {
            return Err(Error::usage(
                format!("the MCP server {name} is {state}"),
                "see mcp.json, --tools and the profile",
            ));
        }
        let found = self.connections.iter().find(|each| is_wanted(&each.definition));
        found.ok_or_else(|| file::unknown(name, self.connections.iter().map(|each| each.definition.name.as_str())))
    }

    /// Those that a tool or a prompt of this name could be from. A long name is cut, perhaps inside its prefix.
    pub(super) fn behind<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Arc<Connection>> {
        self.connections.iter().filter(|each| name.starts_with(&format!("{:.STEM_LENGTH$}", each.definition.prefix())))
    }

    fn with_direct_tools(&self) -> impl Iterator<Item = &Arc<Connection>> {
        self.connections.iter().filter(|each| each.definition.may_expose(Exposure::Direct))
    }
}

impl ServerReport {
    pub fn summary(reports: &[Self]) -> String {
        match reports {
            [] => "There is no MCP server. Add one with `pi mcp add`.".into(),
            _ => reports.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
        }
    }
}

impl std::fmt::Display for Standing {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Connecting => "connecting",
            Self::Connected => "connected",
            Self::NeedsAuth => "needs a sign-in",
            Self::Failed => "failed",
            Self::Disabled => "disabled",
            Self::Withheld => "withheld",
        })
    }
}

impl std::fmt::Display for ServerReport {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.name, self.state)?;
        for (what, names) in [("tools", &self.tools), ("prompts", &self.prompts)] {
            if !names.is_empty() {
                write!(formatter, "\n  {what} ({}): {}", names.len(), names.join(", "))?;
            }
        }
        self.error.iter().flat_map(|error| error.lines()).try_for_each(|line| write!(formatter, "\n  {line}"))
    }
}
