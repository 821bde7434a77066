//! Gives a request for an added model a `llama-server` that is ready.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ai::{Model, Target, auth};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::config::Folders;
use crate::error::Error;
use crate::grant::Grant;
use crate::models::ModelRegistry;
use crate::models::gguf::{Library, PROVIDER, UNSTARTED};
use crate::models::tokens::{base64_url, random};
use crate::process::search_path;
use crate::process::service::{Service, Start};

const PROGRAM: &str = "llama-server";
const PROGRAM_VARIABLE: &str = "PI_LLAMA_SERVER";
const LOAD_LIMIT: Duration = Duration::from_secs(10 * 60);
/// The server has no way to announce that it is ready, so it is asked.
const HEALTH_INTERVAL: Duration = Duration::from_millis(100);
const HEALTH_TIMEOUT: Duration = Duration::from_secs(2);
const PORTS_TRIED: usize = 3;
const LOG_BYTES_SHOWN: u64 = 2000;

pub(in crate::models) struct Servers {
    pub library: Library,
    folders: Folders,
    grant: Option<Arc<Grant>>,
    in_use: Mutex<BTreeMap<String, Lease>>,
}

struct Lease {
    /// With the server's address. Whoever holds a clone is still using it.
    model: Arc<Model>,
    key: String,
    _membership: File,
}

#[derive(Serialize, Deserialize)]
struct Address {
    port: u16,
    key: String,
}

impl ModelRegistry {
    /// A server runs outside the sandbox, so its program must not be one that the session's commands can write.
    pub(crate) fn guard_programs_by(&mut self, grant: Arc<Grant>) {
        self.servers.grant = Some(grant);
    }

    pub(in crate::models) fn starting_notice(&self, model: &Model) -> Option<String> {
        let is_cold = is_served(model) && !self.servers.library.is_running(&model.id);
        is_cold.then(|| format!("starting {PROGRAM} for {}, and waiting for it to load", model.id))
    }

    /// Starts or joins the server of an added model. Any other target stays as it is.
    pub(in crate::models) async fn with_server(&self, mut target: Target) -> Result<Target, Error> {
        let (servers, model) = (&self.servers, target.model.clone());
        servers.in_use().retain(|name, lease| *name == model.id || Arc::strong_count(&lease.model) > 1);
        if !is_served(&model) {
            return Ok(target);
        }
        let service = servers.library.service(&model.id);
        let known = servers.in_use().get(&model.id).map(|lease| (lease.model.clone(), lease.key.clone()));
        let running = address(&service).await;
        let (served, key) = match known.filter(|(_, key)| running.is_some_and(|address| address.key == *key)) {
            Some(known) => known,
            None => self.lease(&model, &service).await?,
        };
        let current = Model { base_url: served.base_url.clone(), ..Model::clone(&model) };
        target.model = if *served == current { served } else { current.into() };
        servers.in_use().entry(model.id.clone()).and_modify(|lease| lease.model = target.model.clone());
        target.credentials.key = Some(key);
        Ok(target)
    }

    async fn lease(&self, model: &Model, service: &Service) -> Result<(Arc<Model>, String), Error> {
        let membership =
            aside(service, Service::join).await.map_err(|error| Error::unwritable(&service.folder, error))?;
        let failure = |what: &str| {
            let (log, name) = (service.log(), &model.id);
            let hint = format!(
                "a model may need a newer llama.cpp, or more memory than is free (add it again with a smaller \
                 --context); the whole log is {}",
                log.display()
            );
            Error::failed(format!("{PROGRAM} {what} while loading {name}. Its log ends:\n{}", tail(&log)), hint)
        };
        let ready = tokio::time::timeout(LOAD_LIMIT, self.bring_up(model, service)).await;
        let Address { port, key } = ready.map_err(|_| failure("took too long"))??.ok_or_else(|| failure("stopped"))?;
        self.secrets.add(&key);
        let served = Arc::new(Model { base_url: format!("http://127.0.0.1:{port}/v1"), ..model.clone() });
        let lease = Lease { model: served.clone(), key: key.clone(), _membership: membership };
        self.servers.in_use().insert(model.id.clone(), lease);
        Ok((served, key))
    }

    /// Another program can take a port between its choice here and the server's start.
    async fn bring_up(&self, model: &Model, service: &Service) -> Result<Option<Address>, Error> {
        for _ in 0..PORTS_TRIED {
            if address(service).await.is_some() {
                return Ok(self.once_ready(service).await);
            }
            let (pi, start) = (self.servers.folders.program.clone(), self.servers.command(model)?);
            let port = start.address.port;
            let started = aside(service, move |service| service.start(&pi, start)).await;
            started.map_err(|error| Error::unwritable(&service.folder, error))?;
            let ready = self.once_ready(service).await;
            if ready.is_some() || TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok() {
                return Ok(ready);
            }
        }
        Ok(None)
    }

    /// `None` if the server ends first.
    async fn once_ready(&self, service: &Service) -> Option<Address> {
        loop {
            let address = address(service).await?;
            let health = Url::parse(&format!("http://127.0.0.1:{}/health", address.port)).ok()?;
            let answer = self.transport.get(health).ok()?.timeout(HEALTH_TIMEOUT).send().await;
            if answer.is_ok_and(|answer| answer.status().is_success()) {
                return Some(address);
            }
            tokio::time::sleep(HEALTH_INTERVAL).await;
        }
    }

    /// The `llama-server` that would be started.
    pub fn server_program(&self) -> Result<PathBuf, Error> {
        self.servers.program()
    }
}

impl Servers {
    pub(in crate::models) fn new(folders: &Folders) -> Self {
        Self { library: Library::new(folders), folders: folders.clone(), grant: None, in_use: Mutex::default() }
    }

    fn in_use(&self) -> MutexGuard<'_, BTreeMap<String, Lease>> {
        self.in_use.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(in crate::models) fn file_of(&self, name: &str) -> Result<PathBuf, Error> {
        let file = self.library.file(&self.library.find(name)?);
        if !file.is_file() {
            let hint = format!("put it back, or run `pi models remove {name}` and add it again");
            return Err(Error::usage(format!("the file of {name}, {}, is gone", file.display()), hint));
        }
        Ok(file)
    }

    fn command(&self, model: &Model) -> Result<Start<Address>, Error> {
        let name = &model.id;
        let file = self.file_of(name)?;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|free| free.local_addr()).map_err(|error| {
            Error::failed(format!("there is no port for {PROGRAM}: {error}"), "check that loopback is up")
        })?;
        let (port, key) = (port.port(), base64_url(random::<24>()));
        // With one slot every request has the whole window, and the others wait their turn.
        let flags = format!(
            "--alias {name} --host 127.0.0.1 --port {port} --ctx-size {} --parallel 1 --jinja",
            model.context_window
        );
        let mut words: Vec<OsString> = vec![self.program()?.into(), "--model".into(), file.into()];
        words.extend(flags.split(' ').map(OsString::from));
        // Other users can read a command line, so the key is in a variable. So are both names of the switch for
        // the web page: a release refuses a flag that it does not know, but not a variable.
        let env =
            vec![("LLAMA_API_KEY", key.clone()), ("LLAMA_ARG_NO_UI", "1".into()), ("LLAMA_ARG_NO_WEBUI", "1".into())];
        Ok(Start { words, env, address: Address { port, key } })
    }

    fn program(&self) -> Result<PathBuf, Error> {
        if let Some(named) = auth::variable(PROGRAM_VARIABLE) {
            let path = self.folders.cwd.join(Folders::expand_home(&named));
            let missing =
                || Error::usage(format!("{PROGRAM_VARIABLE} names no program: {named}"), "correct or unset it");
            return search_path::find(&path.to_string_lossy(), |_| false).ok_or_else(missing);
        }
        let cwd = &self.folders.cwd;
        let is_writable = |path: &Path| match &self.grant {
            Some(grant) => grant.is_open_to_models(path),
            None => path.starts_with(cwd) && !std::env::home_dir().is_some_and(|home| home.starts_with(cwd)),
        };
        search_path::find(PROGRAM, is_writable).ok_or_else(|| {
            Error::usage(
                format!("{PROGRAM} is not on PATH, outside the folders that a model can write to"),
                format!("install llama.cpp, as with `brew install llama.cpp`, or set {PROGRAM_VARIABLE} to its path"),
            )
        })
    }
}

impl std::fmt::Debug for Servers {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Servers").finish_non_exhaustive()
    }
}

fn is_served(model: &Model) -> bool {
    model.provider == PROVIDER && model.base_url == UNSTARTED
}

async fn address(service: &Service) -> Option<Address> {
    aside(service, Service::address).await
}

async fn aside<T: Send + 'static>(service: &Service, work: impl FnOnce(&Service) -> T + Send + 'static) -> T {
    let service = service.clone();
    tokio::task::spawn_blocking(move || work(&service)).await.expect("a panic ends the process")
}

fn tail(log: &Path) -> String {
    let (mut bytes, mut start) = (Vec::new(), 0);
    _ = File::open(log).and_then(|mut file| {
        start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LOG_BYTES_SHOWN)))?;
        file.take(LOG_BYTES_SHOWN).read_to_end(&mut bytes)
    });
    String::from_utf8_lossy(&bytes).lines().skip(usize::from(start > 0)).collect::<Vec<_>>().join("\n")
}
