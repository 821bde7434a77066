//! The sandbox around a program that stays, and that pi talks to over its standard streams. Its network is open.

use std::ffi::OsStr;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::process::Command;

use crate::api::Reach;
use crate::grant::Grant;
use crate::process::tether;
use crate::sandbox::confinement::{self, Confinement};
use crate::sandbox::{Presence, Sandbox, caches};

/// The `argv[0]` of a tether that first enters the confinement in its first argument.
pub(super) const NAME: &str = "pi-enclosure";

pub(crate) struct Enclosure {
    sandbox: Sandbox,
    confinement: String,
    caches: Vec<(&'static str, PathBuf)>,
    presence: Presence,
}

impl Enclosure {
    /// The error says why this machine can confine nothing.
    pub(crate) async fn open(grant: Arc<Grant>) -> Result<Self, String> {
        let caches = caches::redirect(grant.survey(), true);
        let sandbox = Sandbox::new(grant);
        // A zone finds out by trying what can be enforced, and tells the watch what it need not watch.
        sandbox.open(Reach::Network).await.map_err(|error| error.to_string())?;
        let confinement = sandbox.state.lock().await.zones[Reach::Network as usize].as_ref().map(|zone| zone.rules());
        let confinement = serde_json::to_string(&confinement).map_err(|error| error.to_string())?;
        let presence = sandbox.before_command(Reach::Network).await;
        Ok(Self { sandbox, confinement, caches, presence })
    }

    /// Like [`tether::command`].
    pub(crate) fn command(&self, program: &OsStr) -> Command {
        let mut command = tether::command(&self.sandbox.grant.folders.program, &self.confinement);
        command.arg0(NAME).arg(program);
        command
    }

    /// The variables that lead toolchains to caches which can be written.
    pub(crate) fn caches(&self) -> &[(&'static str, PathBuf)] {
        &self.caches
    }

    /// For when its programs have ended. Puts back what they changed in protected places.
    pub(crate) async fn close(self) {
        self.sandbox.after_command(self.presence).await;
        self.sandbox.close().await;
    }
}

pub(super) async fn main() -> io::Result<()> {
    let mut words = std::env::args_os().skip(1);
    let confinement: Confinement = serde_json::from_slice(words.next().unwrap_or_default().as_encoded_bytes())?;
    let folder = std::env::current_dir()?;
    if let Err(refusal) = confinement::restrict(&confinement) {
        eprintln!("cannot enter the sandbox: {refusal:?}");
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    // The folder that it started in lies under the new mounts.
    std::env::set_current_dir(folder)?;
    tether::main(words, true).await
}
