//! Starts a harness's process: with only the variables that it needs, and with its writes confined once.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::process::{Child, Command};

use super::Harness;
use super::providers::{Sandbox, Surroundings};
use crate::config::Folders;
use crate::error::Error;
use crate::grant::{Belongings, Grant};
use crate::models::keys::{is_secret_header, resolve_variables};
use crate::process::{search_path, tether};
use crate::sandbox::Enclosure;

/// What any program gets of pi's environment. A last `*` stands for any ending.
const COMMON_VARIABLES: &str = "\
    HOME USER LOGNAME SHELL TERM TZ TMPDIR LANG LANGUAGE LC_* XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME \
    XDG_CACHE_HOME HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS CARGO_HOME RUSTUP_HOME GOPATH JAVA_HOME VIRTUAL_ENV";

/// Where a harness works, and what it may write there.
pub(super) struct Berth {
    pub grant: Arc<Grant>,
    /// Whether to leave its adapter's workarounds out.
    pub is_raw: bool,
    /// Whether to leave pi's sandbox out although the grant has one.
    pub is_unconfined: bool,
}

pub(super) struct Launcher {
    program: PathBuf,
    arguments: Vec<OsString>,
    variables: BTreeMap<OsString, OsString>,
    grant: Arc<Grant>,
    enclosure: Option<Enclosure>,
    _scratch: Option<tempfile::TempDir>,
}

impl Launcher {
    pub(super) async fn prepare(harness: &Harness, berth: &Berth) -> Result<Self, Error> {
        let (Harness { name, provider, settings, .. }, grant) = (harness, &berth.grant);
        let (program, arguments) = harness.words();
        let is_named_by_path = program.contains('/');
        let program =
            search_path::find(&program, |path| !is_named_by_path && is_planted(grant, path)).ok_or_else(|| {
                let elsewhere = format!("give its absolute path as `harnesses.{name}.command` in settings.json");
                let hint =
                    provider.pin.map_or(elsewhere.clone(), |pin| format!("run `{}`, or {elsewhere}", pin.install));
                Error::usage(format!("harness {name} is not installed: there is no program `{program}`"), hint)
            })?;
        let mut around = Surroundings {
            variables: variables(harness, grant).await?,
            arguments: arguments.into_iter().map(Into::into).collect(),
            belongings: Belongings::default(),
            scratch: None,
            grant,
        };
        (provider.settle)(&mut around)?;
        let Surroundings { mut variables, mut belongings, arguments, scratch, .. } = around;
        belongings.writable.extend(settings.writable.iter().map(Folders::expand_home));

        let mut enclosure = None;
        if grant.is_confined() && provider.sandbox == Sandbox::Ours && !settings.own_sandbox && !berth.is_unconfined {
            // Only a place that exists can be opened to it.
            belongings.writable.iter().filter(|path| !path.exists()).for_each(|path| _ = Folders::create_private(path));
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
fn is_planted(grant: &Grant, path: &Path) -> bool {
    grant.is_confined() && grant.is_open_to_models(path)
}

async fn variables(harness: &Harness, grant: &Grant) -> Result<BTreeMap<OsString, OsString>, Error> {
    let Harness { name, provider, settings, .. } = harness;
    let keys = if provider.takes_any_key { grant.secrets.variables() } else { Vec::new() };
    let listed = [COMMON_VARIABLES, provider.variables].into_iter().flat_map(str::split_whitespace);
    let allowed: Vec<_> = listed.chain(keys.iter().map(String::as_str)).collect();
    let is_allowed = |name: &str| {
        allowed.iter().any(|each| each.strip_suffix('*').map_or(name == *each, |start| name.starts_with(start)))
    };
    let inherited: Vec<_> = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_allowed)).collect();
    let path = std::env::join_paths(search_path::folders(|folder| is_planted(grant, folder))).unwrap_or_default();
    let own = resolve_variables(&settings.env, &grant.secrets).await.map_err(|reason| {
        Error::usage(format!("harness {name}: {reason}"), format!("correct `harnesses.{name}.env` in settings.json"))
    })?;
    own.iter().filter(|(name, _)| is_secret_header(name)).for_each(|(_, value)| grant.secrets.add(value));
    let own = own.into_iter().map(|(name, value)| (name.into(), value.into()));
    Ok(inherited.into_iter().chain([("PATH".into(), path)]).chain(own).collect())
}
