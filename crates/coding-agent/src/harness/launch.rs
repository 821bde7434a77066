//! Starts a harness's process: with only the variables that it needs, and with its writes confined once.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::process::{Child, Command};

use super::Harness;
use super::adapters::{Sandbox, Surroundings};
use crate::config::Folders;
use crate::disk;
use crate::error::Error;
use crate::grant::{Belongings, Grant};
use crate::models::masking::{is_secret_variable, resolve_variables};
use crate::process::{search_path, tether, variables};
use crate::sandbox::Enclosure;

/// Where a harness works, and what it may write there.
pub(super) struct Berth {
    pub grant: Arc<Grant>,
    /// Whether to leave its adapter's workarounds out.
    pub is_raw: bool,
    /// Whether to leave pi's sandbox out although the grant has one.
    pub is_unconfined: bool,
}

pub(super) struct Startup {
    program: PathBuf,
    arguments: Vec<OsString>,
    variables: BTreeMap<OsString, OsString>,
    grant: Arc<Grant>,
    enclosure: Option<Enclosure>,
    _scratch: Option<(tempfile::TempDir, disk::Lock)>,
}

impl Startup {
    pub(super) async fn prepare(harness: &Harness, berth: &Berth) -> Result<Self, Error> {
        let (Harness { name, adapter, settings, .. }, grant) = (harness, &berth.grant);
        let (program, (_, arguments)) = (harness.program(grant)?, harness.words());
        let mut around = Surroundings {
            variables: environment(harness, grant).await?,
            arguments: arguments.into_iter().map(Into::into).collect(),
            belongings: Belongings::default(),
            scratch: None,
            grant,
        };
        (adapter.settle)(&mut around)?;
        let Surroundings { mut variables, mut belongings, arguments, scratch, .. } = around;
        let texts = variables.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        texts.filter(|(name, _)| is_secret_variable(name)).for_each(|(_, value)| grant.secrets.add(value));
        let of_mandate = grant.mandate().into_iter().flat_map(|mandate| &mandate.variables);
        variables.extend(of_mandate.map(|(name, value)| (name.into(), value.into())));
        belongings.writable.extend(settings.writable.iter().map(Folders::expand_home));

        let mut enclosure = None;
        if grant.is_confined() && adapter.sandbox == Sandbox::Ours && !settings.own_sandbox && !berth.is_unconfined {
            // Only a place that exists can be opened to it.
            belongings.writable.iter().filter(|path| !path.exists()).for_each(|path| _ = disk::create_private(path));
            let opened = Enclosure::open(grant.lodging(&belongings).into()).await.map_err(|reason| {
                Error::usage(format!("harness {name} cannot be confined here: {reason}"), "see `pi doctor`")
            })?;
            variables.extend(opened.caches().iter().map(|(name, path)| (name.into(), path.into())));
            enclosure = Some(opened);
        }
        Ok(Self { program, arguments, variables, grant: grant.clone(), enclosure, _scratch: scratch })
    }

    pub(super) fn start(&self) -> std::io::Result<Child> {
        let mut command: Command = match &self.enclosure {
            Some(enclosure) => enclosure.command(self.program.as_os_str()),
            None => tether::command(&self.grant.folders.program, &self.program),
        };
        command.args(&self.arguments).env_clear().envs(&self.variables);
        command.current_dir(self.grant.cwd()).spawn()
    }

    /// For when all that it started has ended.
    pub(super) async fn close(self) {
        if let Some(enclosure) = self.enclosure {
            enclosure.close().await;
        }
    }
}

/// A harness has the network and its keys, so no model may have chosen what it runs.
pub(super) fn is_planted(grant: &Grant, path: &Path) -> bool {
    grant.is_confined() && grant.is_open_to_models(path)
}

async fn environment(harness: &Harness, grant: &Grant) -> Result<BTreeMap<OsString, OsString>, Error> {
    let Harness { name, adapter, settings, .. } = harness;
    let keys = if adapter.takes_any_key { grant.secrets.model_key_variables() } else { Vec::new() };
    let inherited = variables::harmless(adapter.variables.split_whitespace().chain(keys.iter().map(String::as_str)));
    let path = std::env::join_paths(search_path::folders(|folder| is_planted(grant, folder))).unwrap_or_default();
    let own = resolve_variables(&settings.env, &grant.secrets).await.map_err(|reason| {
        Error::usage(format!("harness {name}: {reason}"), format!("correct `harnesses.{name}.env` in settings.json"))
    })?;
    let own = own.into_iter().map(|(name, value)| (name.into(), value.into()));
    Ok(inherited.into_iter().chain([("PATH".into(), path)]).chain(own).collect())
}
