//! Holds commands to the grant, with the operating system's help.

mod caches;
mod confinement;
mod git_config;
mod guard;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod zone;

use std::ffi::OsStr;
use std::io;
use std::sync::Arc;

use tokio::sync::Mutex;

use crate::api::Reach;
use crate::grant::Grant;
use crate::process::{Processes, keeper, launcher};

pub use confinement::Enforcement;
use guard::Guard;
pub(crate) use zone::Unavailable;
use zone::Zone;

/// Plays the part that `argv[0]` names, if it names one. The binary must try this before anything else.
pub async fn run_helper(name: &OsStr) -> Option<io::Result<()>> {
    match name.to_str()? {
        keeper::NAME => Some(keeper::main().await),
        launcher::NAME => Some(launcher::main(confinement::enter).await),
        _ => None,
    }
}

/// Really enters the sandbox, and reports what it could enforce. The error says why it could enforce nothing.
pub async fn probe(grant: &Grant) -> Result<Enforcement, String> {
    let zone = Zone::open(grant, grant.reach()).await.map_err(|error| error.to_string())?;
    zone.processes.close().await;
    Ok(zone.enforcement)
}

pub(crate) struct Sandbox {
    grant: Arc<Grant>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By reach.
    zones: [Option<Zone>; 3],
    unenforceable: Option<String>,
    guard: Guard,
    /// The count of approved exceptions that the guard's baseline takes in, while confined processes may be running.
    watching_since: Option<u64>,
}

impl Sandbox {
    pub(crate) fn new(grant: Arc<Grant>) -> Self {
        Self { grant, state: Mutex::default() }
    }

    /// The keepers for commands of this reach, set up on first use.
    pub(crate) async fn processes(&self, reach: Reach) -> Result<Arc<Processes>, Unavailable> {
        let mut state = self.state.lock().await;
        if let Some(reason) = state.unenforceable.clone().filter(|_| reach != Reach::Full) {
            return Err(Unavailable::Unenforceable(reason));
        }
        let slot = &mut state.zones[reach as usize];
        if let Some(stale) = slot.take_if(|zone| zone.needs_renewal(&self.grant)) {
            stale.processes.close().await;
        }
        if let Some(zone) = slot {
            return Ok(zone.processes.clone());
        }
        match Zone::open(&self.grant, reach).await {
            Ok(zone) => {
                zone.enforcement.exposed.iter().for_each(|path| {
                    let shown = self.grant.display(path);
                    self.grant
                        .approvals
                        .tell(format!("commands can read {shown}: hiding it needs a mount namespace; see `pi doctor`"));
                });
                Ok(slot.insert(zone).processes.clone())
            }
            Err(Unavailable::Unenforceable(reason)) => {
                self.grant
                    .approvals
                    .tell(format!("the sandbox cannot be enforced here ({reason}), so each command needs approval"));
                Err(Unavailable::Unenforceable(state.unenforceable.insert(reason).clone()))
            }
            Err(error) => Err(error),
        }
    }

    /// Call before each command starts. Returns what the model should know of what happened in the background.
    pub(crate) async fn before_command(&self, reach: Reach) -> Vec<String> {
        let mut state = self.state.lock().await;
        let notes = state.put_back(&self.grant);
        state.watch(&self.grant);
        if reach == Reach::Full {
            // What it changes, it was allowed to.
            self.grant.approvals.note_exception();
        }
        notes
    }

    /// Call after each command or job has ended. Returns what the model should know of what was blocked.
    pub(crate) async fn after_command(&self) -> Vec<String> {
        let mut state = self.state.lock().await;
        let mut notes = state.put_back(&self.grant);
        state.watching_since = None;
        if state.zones[..Reach::Full as usize].iter().flatten().any(|zone| zone.processes.is_busy()) {
            state.watch(&self.grant);
        }
        let blocked = state.zones[Reach::Sandbox as usize].as_ref().map(|zone| zone.blocked.take()).unwrap_or_default();
        if !blocked.is_empty() {
            let blocked = blocked.join(", ");
            self.grant.approvals.tell(format!("the sandbox blocked {blocked}; `--allow-network` would allow it"));
            notes.push(format!("The sandbox blocked {blocked}: the network is closed. To ask the user, call again with access \"network\"."));
        }
        notes
    }

    /// Returns once every process has ended, and what they left in protected places is put back.
    pub(crate) async fn close(&self) {
        let open: Vec<_> = self.state.lock().await.zones.iter().flatten().map(|zone| zone.processes.clone()).collect();
        for processes in open {
            processes.close().await;
        }
        self.after_command().await;
    }
}

impl State {
    fn watch(&mut self, grant: &Grant) {
        // A read-only mount stands guard by itself, and looking at a large folder twice for each command is not free.
        let confined = || self.zones[..Reach::Full as usize].iter().flatten();
        if let Some(layout) = grant.layout().filter(|_| confined().next().is_some()) {
            self.guard.record(layout, |path| confined().all(|zone| zone.holds_fast(path)));
            self.watching_since = Some(grant.approvals.exceptions());
        }
    }

    fn put_back(&mut self, grant: &Grant) -> Vec<String> {
        let Some(layout) = grant.layout().filter(|_| self.watching_since == Some(grant.approvals.exceptions())) else {
            return Vec::new();
        };
        let notes = self.guard.put_back(layout).into_iter().map(|reverted| {
            let shown = grant.display(&reverted.path);
            let outcome = match reverted.outcome {
                Ok(None) => "was put back".into(),
                Ok(Some(copy)) => format!("was put back; the changed version is in {}", copy.display()),
                Err(error) => format!("could not be put back ({error}); look at it before you run git or pi here"),
            };
            grant.approvals.tell(format!("{shown} changed while a command ran, and {outcome}"));
            format!("The sandbox undid the change to {shown}, which would later run outside it. To ask the user, call again with access \"full\".")
        });
        notes.collect()
    }
}
