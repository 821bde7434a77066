//! The harnesses that can be named: the built-in ones, and the user's.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use xxhash_rust::xxh3::xxh3_64;

use super::adapters::{self, Adapter, Quirk, Sandbox};
use super::certificate::Certificate;
use super::{Capabilities, Capability, Mediation, Support, launch};
use crate::config::{Config, Folders, HarnessSettings, spelling};
use crate::error::Error;
use crate::grant::Grant;
use crate::process::search_path;

/// Clones share the count of each harness's sessions that are at work.
#[derive(Clone, Default)]
pub struct Harnesses(Arc<Mutex<Places>>);

/// By name and limit.
type Places = HashMap<(String, usize), Arc<Semaphore>>;

pub struct Harness {
    pub name: String,
    pub(super) adapter: &'static Adapter,
    pub(super) settings: HarnessSettings,
    certificate: Option<Certificate>,
    all: Harnesses,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HarnessListing {
    pub name: String,
    pub command: Vec<String>,
    pub installed: bool,
    pub install: Option<&'static str>,
    pub pinned_version: Option<&'static str>,
    pub is_probed: bool,
    pub probed_version: Option<String>,
    #[serde(flatten)]
    pub capabilities: Capabilities,
    quirks: &'static [Quirk],
}

impl Harnesses {
    pub fn names(config: &Config) -> BTreeSet<&str> {
        let own = config.settings.harnesses.keys().map(String::as_str);
        adapters::BUILT_IN.iter().map(|adapter| adapter.name).chain(own).collect()
    }

    pub fn get(&self, config: &Config, name: &str) -> Result<Harness, Error> {
        let settings = config.settings.harnesses.get(name).cloned();
        let adapter = match (adapters::named(name), &settings) {
            (Some(adapter), _) => adapter,
            (None, Some(HarnessSettings { command: Some(command), .. })) => adapters::of_program(command),
            (None, Some(_)) => {
                return Err(Error::usage(format!("`harnesses.{name}` has no `command`"), "add it in settings.json"));
            }
            (None, None) => {
                let hint = spelling::suggest(name, Self::names(config)).unwrap_or_default();
                return Err(Error::usage(format!("there is no harness named `{name}`"), hint));
            }
        };
        let mut harness = Harness {
            name: name.into(),
            settings: settings.unwrap_or_default(),
            all: self.clone(),
            certificate: None,
            adapter,
        };
        let stamp = harness.stamp();
        harness.certificate = Certificate::load(&config.folders, name).filter(|known| known.stamp == stamp);
        Ok(harness)
    }
}

impl Harness {
    pub fn listing(&self) -> HarnessListing {
        let (program, arguments) = self.words();
        HarnessListing {
            name: self.name.clone(),
            installed: search_path::find(&program, |_| false).is_some(),
            command: [program].into_iter().chain(arguments).collect(),
            install: self.adapter.pin.map(|pin| pin.install),
            pinned_version: self.adapter.pin.map(|pin| pin.version),
            is_probed: self.certificate.is_some(),
            probed_version: self.certificate.as_ref().and_then(|known| known.version.clone()),
            capabilities: self.capabilities(),
            quirks: self.adapter.quirks,
        }
    }

    /// A program that is only named is not taken from where a model can write.
    pub(crate) fn program(&self, grant: &Grant) -> Result<PathBuf, Error> {
        let (name, (program, _)) = (&self.name, self.words());
        search_path::find(&program, |path| !program.contains('/') && launch::is_planted(grant, path)).ok_or_else(|| {
            let elsewhere = format!("give its absolute path as `harnesses.{name}.command` in settings.json");
            let hint =
                self.adapter.pin.map_or(elsewhere.clone(), |pin| format!("run `{}`, or {elsewhere}", pin.install));
            Error::usage(format!("harness {name} is not installed: there is no program `{program}`"), hint)
        })
    }

    pub fn capabilities(&self) -> Capabilities {
        self.capabilities_by(self.certificate.as_ref())
    }

    /// Those of a running one, which has said what version it is.
    pub(super) fn capabilities_of(&self, version: Option<&str>) -> Capabilities {
        self.capabilities_by(self.certificate.as_ref().filter(|known| known.version.as_deref() == version))
    }

    pub(super) async fn place_among(&self, count: usize) -> OwnedSemaphorePermit {
        let places = {
            let mut known = self.all.0.lock().unwrap_or_else(PoisonError::into_inner);
            known.entry((self.name.clone(), count)).or_insert_with(|| Semaphore::new(count).into()).clone()
        };
        places.acquire_owned().await.expect("it is never closed")
    }

    /// Whether its files are on another machine.
    pub(crate) fn is_remote(&self) -> bool {
        self.settings.remote_folder.is_some() || self.adapter.sandbox == Sandbox::Elsewhere
    }

    pub(crate) fn is_confined_by_pi(&self) -> bool {
        self.adapter.sandbox == Sandbox::Ours && self.can_be_read_only()
    }

    /// Whether pi can keep it from writing at all.
    pub(crate) fn can_be_read_only(&self) -> bool {
        !self.is_remote() && !self.settings.own_sandbox
    }

    /// The program, and its arguments.
    pub(super) fn words(&self) -> (String, Vec<String>) {
        let word = |word: &String| Folders::expand_word(word).to_string_lossy().into_owned();
        let own = || std::env::current_exe().unwrap_or_default().to_string_lossy().into();
        let program = self.settings.command.as_ref().map(word).or(self.adapter.program.map(Into::into));
        let usual = || self.adapter.arguments.iter().map(|word| (*word).into()).collect();
        (
            program.unwrap_or_else(own),
            self.settings.args.as_ref().map_or_else(usual, |args| args.iter().map(word).collect()),
        )
    }

    /// Changes when the entry does, or a program or script that it names.
    pub(super) fn stamp(&self) -> String {
        let (program, arguments) = self.words();
        let named = arguments.iter().chain(self.settings.env.values()).map(PathBuf::from);
        let files = search_path::find(&program, |_| false).into_iter().chain(named.filter(|path| path.is_absolute()));
        let files = files.chain((self.adapter.drives)()).flat_map(|path| path.metadata()).filter(|file| file.is_file());
        let files: Vec<_> = files.map(|file| (file.size(), file.mtime(), file.mtime_nsec())).collect();
        format!("{:016x}", xxh3_64(json!([self.settings, files]).to_string().as_bytes()))
    }

    fn capabilities_by(&self, certificate: Option<&Certificate>) -> Capabilities {
        let support = |capability| match certificate {
            Some(known) if known.passed.contains(&capability) => Support::Verified,
            Some(known) if known.advertised.contains(&capability) => Support::Advertised,
            None if self.adapter.in_source.contains(&capability) => Support::SourceSupported,
            _ => Support::Unsupported,
        };
        let side_by_side = [Capability::Concurrency, Capability::SafeMaterialization, Capability::StreamIsolation];
        let is_safe = side_by_side.into_iter().all(|capability| support(capability) == Support::Verified);
        Capabilities {
            support: Capability::ALL.map(|capability| (capability, support(capability))).into(),
            approvals: certificate.map_or(Mediation::Unsupported, |known| known.approvals),
            max_concurrent: certificate.filter(|_| is_safe).map_or(1, |known| known.concurrent.max(1)),
        }
    }
}
