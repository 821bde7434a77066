//! Starts a generation's extensions side by side, and hears what each offers.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::api::FrontEnd;
use crate::config::Config;
use crate::error::Error;
use crate::extension::{Extensions, Incoming, Offer, Peer, describe, discovery, node, not_loaded};
use crate::grant::{Grant, ToolSelection};
use crate::resources::{Sources, is_program};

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

/// The process of one program, or of some scripts.
struct Starting {
    paths: Vec<PathBuf>,
    /// The outer error says why it did not start at all.
    greeting: Result<JoinHandle<Result<Arc<Peer>, String>>, String>,
}

impl Occasion<'_> {
    fn start(&self, paths: Vec<PathBuf>) -> Starting {
        let Self { config, grant, .. } = self;
        let seconds = config.settings.extension_timeout_seconds.filter(|seconds| *seconds > 0);
        let limit = Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).min(u32::MAX.into()));
        let params = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "version": env!("CARGO_PKG_VERSION"),
            "cwd": config.folders.cwd.to_string_lossy(),
            "agentDir": config.folders.agent.to_string_lossy(),
            "projectTrusted": config.project_is_trusted,
            "mode": self.front_end,
            "hasUI": self.can_ask,
            "flags": flag_values(self.flags),
            "timeoutMs": limit.as_millis() as u64,
            "paths": paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        });
        let program = match &paths[..] {
            [declaration] if is_program(declaration) => discovery::program(declaration, grant),
            scripts => node::program(grant, scripts),
        };
        let peer = program.and_then(|program| Peer::start(program, limit, self.outbox.clone()));
        let greeting = peer.map(|peer| tokio::spawn(Offer::ask(peer, params, limit * paths.len() as u32)));
        Starting { paths, greeting }
    }
}

impl Extensions {
    /// Starts those that the grant admits, and no others. One that fails costs only itself.
    pub(crate) async fn load(occasion: Occasion<'_>, notices: &mut Vec<String>) -> Result<Self, Error> {
        let Occasion { config, grant, sources, flags, selection, outbox, .. } = occasion;
        let found = discovery::find(config, sources, grant, notices)?;
        let (programs, scripts): (Vec<_>, Vec<_>) = found.into_iter().partition(|path| is_program(path));
        let groups = programs.into_iter().map(|path| vec![path]).chain((!scripts.is_empty()).then_some(scripts));
        let mut starting: VecDeque<_> = groups.map(|paths| occasion.start(paths)).collect();

        let mut extensions = Self { selection: selection.clone(), outbox: Some(outbox.clone()), ..Self::default() };
        while let Some(Starting { paths, greeting }) = starting.pop_front() {
            let greeted = match greeting {
                Ok(greeting) => greeting.await.expect("a greeting is never aborted"),
                Err(reason) => {
                    extensions.failures.push(not_loaded(&describe(&paths), &reason));
                    continue;
                }
            };
            match greeted {
                Ok(peer) => {
                    extensions.failures.extend(peer.offer().failures());
                    extensions.peers.push(peer);
                }
                // One script has taken the host down. Apart, the others load and the failure has a name.
                Err(_) if (2..=MAX_HOSTS).contains(&paths.len()) => {
                    starting.extend(paths.into_iter().map(|path| occasion.start(vec![path])));
                }
                Err(failure) => extensions.failures.push(failure),
            }
        }
        extensions.check_flags(flags)?;
        Ok(extensions)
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
}

fn flag_values(flags: &[String]) -> BTreeMap<&str, Value> {
    let pairs = flags.iter().map(|flag| match flag.split_once('=') {
        Some((name, value)) => (name, value.into()),
        None => (flag.as_str(), true.into()),
    });
    pairs.collect()
}
