//! Extensions: programs of the user's that add tools, commands and providers, and have a say in what a session does.
//!
//! Each speaks JSON-RPC on its standard streams. All that are written in TypeScript or JavaScript share one such
//! program, the host in `host/`.

mod discovery;
mod events;
pub(crate) mod hooks;
mod load;
mod node;
mod offer;
mod peer;
mod review;
mod tool;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::error::Error;
use crate::grant::ToolSelection;
use crate::resources::Sources;

pub use discovery::may_have_extensions;
pub(crate) use discovery::scripts;
pub(crate) use events::Preparation;
pub(crate) use load::Occasion;
pub(crate) use node::{GET_NODE, find_node};
pub(crate) use offer::Offer;
pub(crate) use peer::{ExtensionFault, Incoming, Peer, Responder};
pub(crate) use review::Reviewed;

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
    /// For an error that may come of an extension's absence, since no notice is shown after it.
    pub(crate) fn explain(&self, error: Error) -> Error {
        Error {
            hint: self.failures.iter().fold(error.hint, |hint, failure| hint.then(format!("; {failure}"))),
            ..error
        }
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

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
