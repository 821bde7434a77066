//! Holds commands to the grant, with the operating system's help.

mod caches;
mod confinement;
mod enclosure;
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
use crate::grant::{Excuse, Grant, Reverted};
use crate::process::{Processes, keeper, launcher, service, tether};

pub use confinement::Enforcement;
pub(crate) use enclosure::Enclosure;
use zone::{Unavailable, Zone};

/// Plays the part that `argv[0]` names, if it names one. The binary must try this before anything else.
pub async fn run_helper(name: &OsStr) -> Option<io::Result<()>> {
    match name.to_str()? {
        keeper::NAME => Some(keeper::main().await),
        launcher::NAME => Some(launcher::main(confinement::enter).await),
        service::NAME => Some(service::main().await),
        tether::NAME | tether::ONCE => Some(tether::main(std::env::args_os().skip(1), name == tether::NAME).await),
        enclosure::NAME => Some(enclosure::main().await),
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

/// Held for as long as any process of a command may run. An unconfined command's is empty.
#[derive(Clone)]
pub(crate) struct Presence(Vec<Arc<()>>);

#[derive(Default)]
struct State {
    /// By reach.
    zones: [Option<Zone>; 3],
    unenforceable: Option<String>,
    /// What the model has yet to be told.
    notes: Vec<String>,
}

impl Sandbox {
    pub(crate) fn new(grant: Arc<Grant>) -> Self {
        Self { grant, state: Mutex::default() }
    }

    /// Why this machine cannot confine a command, if it cannot.
    pub(crate) async fn unenforceable(&self) -> Option<String> {
        match self.open(self.grant.reach()).await {
            Err(Unavailable::Unenforceable(reason)) => Some(reason),
            _ => None,
        }
    }

    /// The keepers for commands of this reach, under rules that fit the files as they are now.
    pub(crate) async fn processes(&self, reach: Reach) -> Result<Arc<Processes>, Unavailable> {
        let stale = self.state.lock().await.zones[reach as usize].take_if(|zone| zone.needs_renewal(&self.grant));
        // Its jobs need the lock in order to end.
        if let Some(stale) = stale {
            stale.processes.close().await;
        }
        self.open(reach).await
    }

    /// Call before each command starts.
    pub(crate) async fn before_command(&self, reach: Reach) -> Presence {
        let mut state = self.state.lock().await;
        let is_confined = reach != Reach::Full;
        let mut presence = Presence(Vec::new());
        for site in if is_confined { self.grant.sites.clone() } else { self.grant.sites_in_reach() } {
            let mut watch = site.watch();
            state.report(&self.grant, watch.put_back(&site));
            watch.forget_approvals();
            if is_confined {
                // A read-only mount stands guard by itself, and looking at a large folder for each command is not free.
                let zones = || state.zones[..Reach::Full as usize].iter().flatten();
                presence.0.push(watch.begin(&site.layout, |path| zones().all(|zone| zone.holds_fast(path))));
            } else {
                watch.suspend();
            }
        }
        presence
    }

    /// Hold this while waiting for a command, so that another session's does not put back what this one may change.
    pub(crate) fn excuse(&self, reach: Reach) -> Option<Excuse> {
        (reach == Reach::Full).then(|| Excuse::new(self.grant.sites_in_reach()))
    }

    /// Call after a command, a job or what either left behind has ended.
    pub(crate) async fn after_command(&self, presence: Presence) {
        let mut state = self.state.lock().await;
        let sites = if presence.0.is_empty() { self.grant.sites_in_reach() } else { self.grant.sites.clone() };
        // Or the watch would count this command among those that still run.
        drop(presence);
        for site in sites {
            state.report(&self.grant, site.watch().settle(&site));
        }
    }

    /// What was blocked or undone since the model was last told.
    pub(crate) async fn take_notes(&self) -> Vec<String> {
        let mut state = self.state.lock().await;
        let mut notes = std::mem::take(&mut state.notes);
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
        self.after_command(Presence(Vec::new())).await;
    }

    /// Sets a zone up on first use.
    async fn open(&self, reach: Reach) -> Result<Arc<Processes>, Unavailable> {
        let mut state = self.state.lock().await;
        if let Some(reason) = state.unenforceable.clone().filter(|_| reach != Reach::Full) {
            return Err(Unavailable::Unenforceable(reason));
        }
        let slot = &mut state.zones[reach as usize];
        if let Some(zone) = slot {
            return Ok(zone.processes.clone());
        }
        let tell = |notice| self.grant.approvals.tell(notice);
        match Zone::open(&self.grant, reach).await {
            Ok(zone) => {
                for shown in zone.enforcement.exposed.iter().map(|path| self.grant.display(path)) {
                    tell(format!("commands can read {shown}: hiding it needs a mount namespace; see `pi doctor`"));
                }
                Ok(slot.insert(zone).processes.clone())
            }
            Err(Unavailable::Unenforceable(reason)) => {
                tell(format!("the sandbox cannot be enforced here ({reason}), so each command needs approval"));
                Err(Unavailable::Unenforceable(state.unenforceable.insert(reason).clone()))
            }
            Err(error) => Err(error),
        }
    }
}

impl State {
    fn report(&mut self, grant: &Grant, reverted: Vec<Reverted>) {
        for reverted in reverted {
            let shown = grant.display(&reverted.path);
            let outcome = match reverted.outcome {
                Ok(None) => "was put back".into(),
                Ok(Some(copy)) => format!("was put back; the changed version is in {}", copy.display()),
                Err(error) => format!("could not be put back ({error}); look at it before you run git or pi here"),
            };
            grant.approvals.tell(format!("{shown} changed while a command ran, and {outcome}"));
            self.notes.push(format!("The sandbox undid the change to {shown}, which would later run outside it. To ask the user, call again with access \"full\"."));
        }
    }
}
