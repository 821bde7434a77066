//! Extensions: programs of the user's that add tools, commands and providers, and have a say in what a session does.
//!
//! Each speaks JSON-RPC on its standard streams. All that are written in TypeScript or JavaScript share one such
//! program, the host in `host/`.

mod discovery;
mod events;
pub(crate) mod hooks;
mod node;
mod offer;
mod peer;
mod review;
mod tool;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::api::FrontEnd;
use crate::config::Config;
use crate::error::Error;
use crate::grant::{Grant, ToolSelection};
use crate::resources::{Sources, is_program};

pub use discovery::may_have_extensions;
pub(crate) use discovery::scripts;
pub(crate) use events::Preparation;
pub(crate) use node::{GET_NODE, find_node};
pub(crate) use offer::Offer;
pub(crate) use peer::{ExtensionFault, Incoming, Peer, Responder};
pub(crate) use review::Reviewed;

const PROTOCOL_VERSION: u32 = 1;
const DEFAULT_TIMEOUT_SECONDS: u64 = 15;
const MAX_HOSTS: usize = 16;

/// What a start or a reload loads extensions from.
pub(crate) struct Occasion<'a> {
    pub config: &'a Config,
    pub grant: &'a Grant,
    pub sources: &'a Sources,
    /// Each is `name` or `name=value`.
    pub flags: &'a [String],
    pub selection: &'a ToolSelection,
    pub front_end: FrontEnd,
    pub can_ask: bool,
    pub outbox: &'a mpsc::Sender<Incoming>,
}

/// One generation of a session's extensions. A worker has none of its own.
#[derive(Default)]
pub(crate) struct Extensions {
    peers: Vec<Arc<Peer>>,
    selection: ToolSelection,
    outbox: Option<mpsc::Sender<Incoming>>,
    /// A worker's root has extensions, which see the worker's calls.
    defers_to_root: bool,
    /// Each that could not be loaded, and why.
    pub failures: Vec<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    switched_off: BTreeSet<String>,
    /// In place of the session's own system prompt.
    system: Option<String>,
    /// The calls whose results asked for the run to end.
    last_calls: BTreeSet<String>,
    /// Fires when the user stops what is going on.
    stop: CancellationToken,
}

impl Extensions {
    /// Starts those that the grant admits, and no others. One that fails costs only itself.
    pub(crate) async fn load(occasion: Occasion<'_>, notices: &mut Vec<String>) -> Result<Self, Error> {
        let Occasion { config, grant, sources, flags, selection, front_end, can_ask, outbox } = occasion;
        let found = discovery::find(config, sources, grant, notices)?;
        let (programs, scripts): (Vec<_>, Vec<_>) = found.into_iter().partition(|path| is_program(path));
        let mut extensions = Self { selection: selection.clone(), outbox: Some(outbox.clone()), ..Self::default() };
        let seconds = config.settings.extension_timeout_seconds.filter(|seconds| *seconds > 0);
        let limit = Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).min(u32::MAX.into()));
        let start = |paths: Vec<PathBuf>| {
            let program = match is_program(&paths[0]) {
                true => discovery::program(&paths[0], grant),
                false => node::program(grant, &paths),
            };
            let peer = program.and_then(|program| Peer::start(program, limit, outbox.clone()));
            let peer = peer.map_err(|reason| not_loaded(&describe(&paths), &reason));
            let params = json!({
                "protocolVersion": PROTOCOL_VERSION,
                "version": env!("CARGO_PKG_VERSION"),
                "cwd": config.folders.cwd.to_string_lossy(),
                "agentDir": config.folders.agent.to_string_lossy(),
                "projectTrusted": config.project_is_trusted,
                "mode": front_end,
                "hasUI": can_ask,
                "flags": flag_values(flags),
                "timeoutMs": limit.as_millis() as u64,
                "paths": paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
            });
            let (was_started, limit) = (peer.is_ok(), limit * paths.len() as u32);
            (tokio::spawn(async move { Offer::ask(peer?, params, limit).await }), was_started, paths)
        };

        let groups = programs.into_iter().map(|path| vec![path]).chain((!scripts.is_empty()).then_some(scripts));
        let mut greetings: VecDeque<_> = groups.map(start).collect();
        while let Some((greeting, was_started, paths)) = greetings.pop_front() {
            match greeting.await.expect("a greeting is never aborted") {
                Ok(peer) => {
                    extensions.failures.extend(peer.offer().failures());
                    extensions.peers.push(peer);
                }
                // One script has taken the host down. Apart, the others load and the failure has a name.
                Err(_) if was_started && (2..=MAX_HOSTS).contains(&paths.len()) => {
                    greetings.extend(paths.into_iter().map(|path| start(vec![path])));
                }
                Err(failure) => extensions.failures.push(failure),
            }
        }
        extensions.check_flags(flags)?;
        Ok(extensions)
    }

    /// For an error that may come of an extension's absence, since no notice is shown after it.
    pub(crate) fn explain(&self, error: Error) -> Error {
        Error { hint: self.failures.iter().fold(error.hint, |hint, failure| format!("{hint}; {failure}")), ..error }
    }

    pub(crate) fn of_worker(defers_to_root: bool) -> Self {
        Self { defers_to_root, ..Self::default() }
    }

    /// Whether a tool's call may matter to an extension, here or in the root.
    pub(crate) fn reviews_calls(&self) -> bool {
        self.defers_to_root || !self.peers.is_empty()
    }

    pub(crate) fn includes(&self, peer: &Arc<Peer>) -> bool {
        self.peers.iter().any(|own| Arc::ptr_eq(own, peer))
    }

    pub(crate) fn commands(&self) -> Vec<offer::CommandEntry> {
        self.peers.iter().flat_map(|peer| peer.offer().commands.clone()).collect()
    }

    /// Each as an entry of models.json.
    pub(crate) fn providers(&self) -> Vec<(String, Value)> {
        self.peers.iter().flat_map(|peer| peer.offer().providers.clone()).collect()
    }

    /// Adds the skills and templates that extensions bring.
    pub(crate) fn add_resources(&self, skills: &mut Sources, templates: &mut Sources) {
        for offer in self.peers.iter().map(|peer| peer.offer()) {
            skills.paths.extend(offer.skill_paths.iter().filter(|path| path.exists()).cloned());
            templates.paths.extend(offer.prompt_paths.iter().filter(|path| path.exists()).cloned());
        }
    }

    pub(crate) fn is_switched_off(&self, tool: &str) -> bool {
        self.state().switched_off.contains(tool)
    }

    pub(crate) fn switch_off(&self, tools: BTreeSet<String>) {
        self.state().switched_off = tools;
    }

    pub(crate) fn system(&self) -> Option<String> {
        self.state().system.clone()
    }

    /// Returns whether that is a change.
    pub(crate) fn set_system(&self, system: Option<String>) -> bool {
        std::mem::replace(&mut self.state().system, system.clone()) != system
    }

    /// Gives up on every answer that the session is waiting for now.
    pub(crate) fn interrupt(&self) {
        std::mem::take(&mut self.state().stop).cancel();
    }

    /// So that one which is stuck does not hold up the session's end.
    pub(crate) fn stop_those_that_hang(&self) {
        for peer in &self.peers {
            let peer = peer.clone();
            tokio::spawn(async move { peer.stop_if_hung().await });
        }
    }

    /// Returns once every process has ended.
    pub(crate) async fn close(&self) {
        for peer in &self.peers {
            peer.close().await;
        }
    }

    fn check_flags(&self, given: &[String]) -> Result<(), Error> {
        let offers: Vec<_> = self.peers.iter().map(|peer| peer.offer()).collect();
        for (name, value) in flag_values(given) {
            let is_among = |names: &[String]| names.iter().any(|own| own == name);
            if !offers.iter().any(|offer| is_among(&offer.flags)) {
                let message = format!("neither pi nor a loaded extension has the flag `--{name}`");
                return Err(self.explain(Error::usage(message, "see pi --help, or load its extension with -e")));
            }
            let is_switch = offers.iter().any(|offer| is_among(&offer.switches));
            if is_switch && value.as_str().is_some_and(|word| word != "true" && word != "false") {
                let message = format!("`--{name}` takes no value, and was given {value}");
                return Err(Error::usage(message, format!("write --{name}=true, or put it after the prompt")));
            }
        }
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn flag_values(flags: &[String]) -> BTreeMap<&str, Value> {
    let pairs = flags.iter().map(|flag| match flag.split_once('=') {
        Some((name, value)) => (name, value.into()),
        None => (flag.as_str(), true.into()),
    });
    pairs.collect()
}

fn describe(paths: &[PathBuf]) -> String {
    match paths {
        [first, rest @ ..] if !rest.is_empty() => format!("{} (with {} more)", first.display(), rest.len()),
        _ => paths.iter().map(|path| path.display().to_string()).collect(),
    }
}

fn not_loaded(name: &str, reason: &str) -> String {
    format!("the extension {name} was not loaded: {reason}")
}
