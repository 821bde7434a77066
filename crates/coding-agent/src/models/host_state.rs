//! What has been found out about models on this machine. It is a cache: damage to it never stops a start.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use ai::{Dialect, Model};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::{Folders, files};
use crate::disk::{Draft, Lock};
use crate::error::Error;
use crate::grant::Role;
use crate::models::Fitness;

const VERSION: u64 = 1;
/// Containers that share a home folder may each have a new name.
const MAX_HOSTS: usize = 16;
const MAX_MODELS: usize = 128;
/// The lock is held for a moment, so only a suspended process keeps it this long.
const LOCK_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub struct HostStateStore {
    path: PathBuf,
    role: Role,
    /// Read once, so that what other processes learn never changes a session under way.
    known: Mutex<Option<Records>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelRecord {
    pub verdict: Option<ProbedProtocol>,
    pub fitness: Option<Fitness>,
    /// By the kind's name.
    pub repairs: BTreeMap<String, Habit>,
    pub tools: BTreeMap<String, Score>,
}

/// How a probe got a model to call tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProbedProtocol {
    Native,
    None,
    #[serde(untagged)]
    Text(Dialect),
}

/// How often a model has needed one kind of repair.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Habit {
    pub count: u32,
    /// In milliseconds since the epoch.
    pub last: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub passed: u32,
    pub tried: u32,
}

/// By model. They stay JSON until one is wanted, so that a damaged one costs only itself.
type Records = BTreeMap<String, Value>;

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    version: u64,
    hosts: BTreeMap<String, Records>,
}

impl HostStateStore {
    pub fn new(folders: &Folders, role: Role) -> Self {
        Self { path: folders.agent.join("state/host-state.json"), role, known: Mutex::default() }
    }

    pub fn record_of(&self, model: &Model) -> ModelRecord {
        self.with_known(|known| record_in(known, &model.to_string()))
    }

    /// `None` until `pi models fitness` has measured it here.
    pub(crate) fn fitness_of(&self, model: &Model) -> Option<Fitness> {
        self.record_of(model).fitness
    }

    /// Makes a change to the record as this process knows it, and to the record as it is on disk by now.
    pub async fn change(&self, model: &Model, change: impl Fn(&mut ModelRecord) + Send + 'static) -> Result<(), Error> {
        self.require_writable()?;
        let (path, model) = (self.path.clone(), model.to_string());
        self.with_known(|known| apply(known, &model, &change));
        let saving = tokio::task::spawn_blocking(move || save(&path, &model, &change));
        match tokio::time::timeout(LOCK_WAIT, saving).await {
            Ok(saved) => {
                saved.map_err(io::Error::other).flatten().map_err(|error| Error::unwritable(&self.path, error))
            }
            Err(_) => Err(Error::failed(
                format!("another pi process is holding {}", self.path.display()),
                "resume or end the one that is suspended, and try again",
            )),
        }
    }

    /// For asking before tokens are spent on something that could not be kept.
    pub(super) fn require_writable(&self) -> Result<(), Error> {
        match self.role {
            Role::Root => Ok(()),
            Role::Worker => {
                Err(Error::usage("a worker may not change what is known of models", "run this from your own shell"))
            }
        }
    }

    fn with_known<T>(&self, read_or_change: impl FnOnce(&mut Records) -> T) -> T {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let ours = || read(&self.path).ok().filter(|all| !all.hosts.is_empty())?.hosts.remove(&host_name());
        read_or_change(known.get_or_insert_with(|| ours().unwrap_or_default()))
    }
}

impl Score {
    pub fn count(&mut self, has_passed: bool) {
        self.add(Self { passed: has_passed.into(), tried: 1 });
    }

    pub fn add(&mut self, more: Self) {
        *self = Self { passed: self.passed.saturating_add(more.passed), tried: self.tried.saturating_add(more.tried) };
    }

    /// The pass mark is two thirds.
    pub fn passes(self) -> bool {
        self.tried > 0 && u64::from(self.passed) * 3 >= u64::from(self.tried) * 2
    }
}

fn host_name() -> String {
    sysinfo::System::host_name().unwrap_or_default()
}

fn record_in(records: &Records, model: &str) -> ModelRecord {
    records.get(model).and_then(|record| ModelRecord::deserialize(record).ok()).unwrap_or_default()
}

fn apply(records: &mut Records, model: &str, change: &impl Fn(&mut ModelRecord)) {
    let mut record = record_in(records, model);
    change(&mut record);
    let mut record = json!(record);
    record["updated"] = ai::now_ms().into();
    records.insert(model.into(), record);
}

/// A file that is missing or damaged reads as empty. The only error is a later release's file.
fn read(path: &Path) -> io::Result<Contents> {
    let text = path.is_file().then(|| files::read_text(path).ok()).flatten().flatten();
    let value: Value = text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    if value["version"].as_u64() > Some(VERSION) {
        return Err(io::Error::other("it belongs to a newer pi; upgrade, or delete it"));
    }
    Ok(serde_json::from_value(value).unwrap_or_default())
}

/// With no fsync: a file that a loss of power tears is only a damaged cache.
fn save(path: &Path, model: &str, change: &impl Fn(&mut ModelRecord)) -> io::Result<()> {
    let _lock = Lock::wait_for(&path.with_extension("lock"))?;
    let mut hosts = read(path)?.hosts;
    let records = hosts.entry(host_name()).or_default();
    apply(records, model, change);
    let updated = |record: &Value| record["updated"].as_u64();
    drop_stalest(records, MAX_MODELS, updated);
    drop_stalest(&mut hosts, MAX_HOSTS, |records| records.values().filter_map(updated).max());
    Draft::of(path, &serde_json::to_vec(&Contents { version: VERSION, hosts })?)?.commit_unsynced()
}

fn drop_stalest<T>(entries: &mut BTreeMap<String, T>, limit: usize, updated: impl Fn(&T) -> Option<u64>) {
    while entries.len() > limit {
        let stalest = entries.iter().min_by_key(|(_, entry)| updated(entry)).map(|(key, _)| key.clone());
        entries.remove(&stalest.unwrap_or_default());
    }
}
