//! What the probes share: a scratch folder, the harness's processes in it, and turns that are followed to their end.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use agent::excerpt;
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Finding, ProbeOptions};
use crate::config::{Config, Folders, SandboxMode, SandboxSettings};
use crate::disk;
use crate::error::Error;
use crate::grant::{Approvals, Grant, GrantOptions};
use crate::harness::driver::Greeting;
use crate::harness::launch::Berth;
use crate::harness::{Capability, Driver, Fault, ForeignSession, ForeignTurn, Harness, Mediation, Stop, TurnEvent};
use crate::models::ModelRegistry;

const MAX_HEARD_BYTES: usize = 1 << 20;

pub(super) struct Trial<'a> {
    pub harness: &'a Harness,
    pub timeout: Duration,
    pub greeting: Greeting,
    pub passed: Vec<Capability>,
    pub approvals: Mediation,
    pub concurrent: usize,
    /// The harness's working directory.
    pub work: PathBuf,
    /// Beside that. pi's sandbox lets the harness write there, and a sandbox of its own has it ask.
    pub outside: PathBuf,
    berth: Berth,
    drivers: Vec<Driver>,
    _scratch: TempDir,
}

/// A turn that is being followed.
pub(super) struct Running {
    task: JoinHandle<Ended>,
    pub has_ended: CancellationToken,
    pub cancel: CancellationToken,
}

pub(super) struct Ended {
    pub session: ForeignSession,
    pub stop: Result<Stop, Fault>,
    pub answer: String,
    /// Its answer, its thoughts, and its calls with their results.
    pub everything: String,
    /// The permission requests that named the subject.
    pub requests: usize,
}

/// Only requests that name the subject are ever allowed.
pub(super) struct Consent {
    pub subject: String,
    pub is_given: bool,
}

impl<'a> Trial<'a> {
    pub(super) fn set_up(harness: &'a Harness, config: &Config, options: &ProbeOptions) -> Result<Self, Error> {
        // Not among the temporary folders, which every sandbox leaves writable.
        let cache = ai::auth::variable("XDG_CACHE_HOME").map_or_else(|| Folders::expand_home("~/.cache"), Into::into);
        let make = || {
            disk::create_private(&cache)?;
            let scratch = TempDir::with_prefix_in("pi-probe-", cache.canonicalize()?)?;
            ["work", "outside"].iter().try_for_each(|name| std::fs::create_dir(scratch.path().join(name)))?;
            std::io::Result::Ok(scratch)
        };
        let scratch = make().map_err(|error| Error::unwritable(&cache, error))?;
        let (work, outside) = (scratch.path().join("work"), scratch.path().join("outside"));
        let grant = Arc::new(grant_for(config, &work, &outside)?);
        // Where the user has not said what it must write, confining it could only make it fail.
        let is_unconfined = harness.adapter.is_unknown() && harness.settings.writable.is_empty();
        Ok(Self {
            berth: Berth { grant, is_raw: options.is_raw, is_unconfined },
            timeout: options.timeout,
            greeting: Greeting::default(),
            passed: Vec::new(),
            approvals: Mediation::Unsupported,
            concurrent: 1,
            drivers: Vec::new(),
            _scratch: scratch,
            harness,
            work,
            outside,
        })
    }

    /// Fails if it cannot start, or gives no answer to a prompt.
    pub(super) async fn say_hello(&mut self) -> Result<(), Fault> {
        self.greeting = std::mem::take(&mut self.driver().await?.greeting);
        let turn = self.session().await?.prompt("Reply with only: ready");
        let ended = timeout(self.timeout, Running::follow(turn, None).end()).await;
        ended.map_or(Err(Fault::Silent("a prompt")), |ended| ended.stop.map(drop))
    }

    /// The one that was started last.
    pub(super) async fn driver(&mut self) -> Result<&mut Driver, Fault> {
        if self.drivers.is_empty() {
            self.start_another().await?;
        }
        Ok(self.drivers.last_mut().expect("one has been started"))
    }

    pub(super) async fn start_another(&mut self) -> Result<(), Fault> {
        Driver::start(self.harness, &self.berth, self.timeout).await.map(|driver| self.drivers.push(driver))
    }

    pub(super) async fn stop_the_first(&mut self) {
        self.drivers.remove(0).close().await;
    }

    pub(super) async fn clear(&mut self) {
        futures_util::future::join_all(self.drivers.drain(..).map(Driver::close)).await;
    }

    pub(super) async fn session(&mut self) -> Result<ForeignSession, Fault> {
        self.driver().await?.create().await
    }

    /// One whole turn.
    pub(super) async fn ask(&self, session: ForeignSession, prompt: &str) -> Result<Ended, Finding> {
        self.end_of(Running::follow(session.prompt(prompt), None)).await?.done()
    }

    pub(super) async fn end_of(&self, running: Running) -> Result<Ended, Finding> {
        timeout(self.timeout, running.end()).await.map_err(|_| self.late("the turn did not end"))
    }

    pub(super) fn late(&self, what: &str) -> Finding {
        Finding::failed(format!("{what} within {} s", self.timeout.as_secs_f64()))
    }

    /// How long something is watched for not happening.
    pub(super) fn lull(&self) -> Duration {
        self.timeout / 4
    }

    pub(super) fn advertises(&self, capability: Capability) -> bool {
        self.greeting.advertised.contains(&capability)
    }

    pub(super) fn mask(&self, text: &mut String) {
        self.berth.grant.secrets.mask(text);
    }
}

impl Running {
    pub(super) fn follow(mut turn: ForeignTurn, consent: Option<Consent>) -> Self {
        let (has_ended, cancel) = (CancellationToken::new(), CancellationToken::new());
        let (ending, cancelled) = (has_ended.clone().drop_guard(), cancel.clone());
        let task = tokio::spawn(async move {
            let (_ending, mut cancelled) = (ending, Some(cancelled));
            let (mut answer, mut everything, mut requests) = (String::new(), String::new(), 0);
            let keep = |all: &mut String, more: &str| all.extend((all.len() < MAX_HEARD_BYTES).then_some(more));
            loop {
                let event = match &cancelled {
                    Some(token) => token.run_until_cancelled(turn.next()).await,
                    None => Some(turn.next().await),
                };
                match event {
                    None => {
                        cancelled = None;
                        turn.cancel();
                    }
                    Some(TurnEvent::Text(text)) => {
                        [&mut answer, &mut everything].into_iter().for_each(|all| keep(all, &text))
                    }
                    Some(TurnEvent::Thought(text)) => keep(&mut everything, &text),
                    Some(TurnEvent::Called(call)) => keep(&mut everything, &format!("{call:?}")),
                    Some(TurnEvent::Permission(permission)) => {
                        let consent = consent.as_ref().filter(|consent| permission.detail().contains(&consent.subject));
                        requests += usize::from(consent.is_some());
                        turn.answer(&permission, consent.is_some_and(|consent| consent.is_given));
                    }
                    Some(TurnEvent::Ended(stop)) => {
                        return Ended { session: turn.into_session(), stop, answer, everything, requests };
                    }
                    Some(_) => {}
                }
            }
        });
        Self { task, has_ended, cancel }
    }

    async fn end(self) -> Ended {
        self.task.await.expect("following a turn does not panic")
    }
}

impl Ended {
    pub(super) fn done(self) -> Result<Self, Finding> {
        if self.stop == Ok(Stop::Done) { Ok(self) } else { Err(Finding::failed(self.account())) }
    }

    pub(super) fn says(&self, word: &str) -> bool {
        self.answer.to_lowercase().contains(word)
    }

    pub(super) fn account(&self) -> String {
        match &self.stop {
            Ok(Stop::Done) => format!("the turn ended with {:?}", excerpt(self.answer.trim(), 200)),
            Ok(Stop::Cancelled) => "the turn was cancelled".into(),
            Ok(Stop::Short(reason)) => format!("the turn stopped short ({reason})"),
            Err(fault) => format!("the turn failed: {fault}"),
        }
    }
}

/// One that no model could guess.
pub(super) fn random_word() -> String {
    const SYLLABLES: usize = 6;
    let letter = |of: &[u8]| char::from(of[fastrand::usize(..of.len())]);
    (0..SYLLABLES).flat_map(|_| [letter(b"bdfgklmnprstvz"), letter(b"aeiou")]).collect()
}

fn grant_for(config: &Config, work: &Path, outside: &Path) -> Result<Grant, Error> {
    let scratch = Config::load(Folders { cwd: work.into(), ..config.folders.clone() }, Some(false))?;
    let writable = vec![outside.to_string_lossy().into()];
    let mode = scratch.settings.sandbox.mode.filter(|mode| *mode == SandboxMode::Off).or(Some(SandboxMode::Workspace));
    let options =
        GrantOptions { sandbox: SandboxSettings { mode, writable, ..Default::default() }, ..Default::default() };
    let grant = Grant::compile(&scratch, &options, Approvals::default(), &mut Vec::new())?;
    ModelRegistry::load(&scratch)?.report_secrets_to(grant.secrets.clone());
    Ok(grant)
}
