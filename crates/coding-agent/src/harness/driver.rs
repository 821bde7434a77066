//! A harness at work in one folder: finds, makes and loads its sessions, in processes that it starts as needed.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::adapters::{Sandbox, Workaround};
use super::bridge::Bridge;
use super::launch::{Berth, Startup};
use super::{Capabilities, Capability, Fault, ForeignTurn, Harness};
use crate::error::Error;
use crate::grant::Grant;

const PROTOCOL_VERSION: u64 = 1;
const PATIENCE: Duration = Duration::from_secs(120);
const MAX_PAGES: usize = 100;

pub(crate) struct Driver {
    startup: Startup,
    /// The parameters that each session is made or loaded with.
    opening: Value,
    mode: Option<String>,
    workarounds: Vec<Workaround>,
    /// For any answer but a turn's.
    patience: Duration,
    /// The last is the one that takes requests.
    bridges: Vec<Arc<Bridge>>,
    is_last_in_use: bool,
    places: Vec<OwnedSemaphorePermit>,
    pub(super) greeting: Greeting,
    /// Those that were verified for the version that greeted.
    pub capabilities: Capabilities,
}

#[derive(Default)]
pub(super) struct Greeting {
    pub version: Option<String>,
    pub advertised: Vec<Capability>,
}

/// A conversation that the harness keeps, between two turns.
pub(crate) struct ForeignSession {
    /// The harness's own, which stays the same across its processes.
    pub id: String,
    pub(super) bridge: Arc<Bridge>,
}

impl Driver {
    /// Waits until fewer of the harness's sessions are at work than it has been seen to bear, and starts it.
    pub(crate) async fn employ(harness: &Harness, grant: Arc<Grant>) -> Result<Self, Fault> {
        let count = harness.capabilities().max_concurrent;
        let place = harness.place_among(count).await;
        let mut driver = Self::start(harness, &Berth { grant, is_raw: false, is_unconfined: false }, PATIENCE).await?;
        driver.places.push(place);
        // Only its greeting shows an upgrade on another machine.
        if driver.capabilities.max_concurrent < count {
            driver.places.push(harness.place_among(1).await);
        }
        Ok(driver)
    }

    pub(super) async fn start(harness: &Harness, berth: &Berth, patience: Duration) -> Result<Self, Fault> {
        let Harness { adapter, settings, .. } = harness;
        let cwd = settings.remote_folder.clone().unwrap_or_else(|| berth.grant.cwd().to_string_lossy().into());
        let mut opening = json!({"cwd": cwd, "mcpServers": []});
        if let Some(meta) = adapter.session_meta {
            opening["_meta"] = serde_json::from_str(meta).expect("an adapter's own JSON");
        }
        // Where the mode is the sandbox, the grant decides it.
        let mode = settings.mode.clone().or(adapter.mode.map(Into::into)).filter(|_| adapter.sandbox != Sandbox::Own);
        let quirks = adapter.quirks.iter().filter(|_| !berth.is_raw);
        let mut driver = Self {
            startup: Startup::prepare(harness, berth).await.map_err(Fault::Unusable)?,
            opening,
            mode,
            workarounds: quirks.map(|quirk| quirk.workaround).collect(),
            bridges: Vec::new(),
            is_last_in_use: false,
            places: Vec::new(),
            greeting: Greeting::default(),
            capabilities: harness.capabilities(),
            patience,
        };
        if let Err(fault) = driver.connect().await {
            driver.close().await;
            return Err(fault);
        }
        driver.capabilities = harness.capabilities_of(driver.greeting.version.as_deref());
        Ok(driver)
    }

    /// The ids of its sessions in this folder.
    pub(super) async fn discover(&mut self) -> Result<Vec<String>, Fault> {
        let (bridge, mut ids, mut params) = (self.bridge().await?, Vec::new(), json!({"cwd": self.opening["cwd"]}));
        for _ in 0..MAX_PAGES {
            let page = self.ask(&bridge, "session/list", params.clone()).await?;
            let sessions = page["sessions"].as_array().into_iter().flatten();
            ids.extend(sessions.filter_map(|session| session["sessionId"].as_str().map(String::from)));
            match page["nextCursor"].as_str() {
                Some(next) if params["cursor"] != next => params["cursor"] = next.into(),
                _ => break,
            }
        }
        Ok(ids)
    }

    pub(crate) async fn create(&mut self) -> Result<ForeignSession, Fault> {
        let bridge = self.bridge_for_a_session().await?;
        let made = self.ask(&bridge, "session/new", self.opening.clone()).await?;
        let id = made["sessionId"].as_str().ok_or_else(|| Fault::Refused("the new session has no id".into()))?;
        self.session(id, bridge).await
    }

    /// That very conversation, where it has been seen to keep them.
    pub(crate) async fn resume(&mut self, id: &str) -> Result<ForeignSession, Fault> {
        match self.capabilities.has(Capability::Continuation) {
            true => self.load(id).await,
            false => Err(Fault::SessionLost("this version has not been verified to continue a session".into())),
        }
    }

    pub(super) async fn load(&mut self, id: &str) -> Result<ForeignSession, Fault> {
        if self.workarounds.contains(&Workaround::LoadOnlyListed) && !self.discover().await?.contains(&id.into()) {
            return Err(Fault::SessionLost(format!("it does not list {id}")));
        }
        let (bridge, mut params) = (self.bridge_for_a_session().await?, self.opening.clone());
        params["sessionId"] = id.into();
        match self.ask(&bridge, "session/load", params).await {
            Ok(loaded) if loaded["sessionId"].as_str().is_some_and(|other| other != id) => {
                Err(Fault::SessionLost(format!("it gave another session in place of {id}")))
            }
            Ok(_) => self.session(id, bridge).await,
            Err(Fault::Refused(reason)) => Err(Fault::SessionLost(format!("it cannot load {id}: {reason}"))),
            Err(fault) => Err(fault),
        }
    }

    /// Returns once its processes have ended, and all that they started.
    pub(crate) async fn close(self) {
        futures_util::future::join_all(self.bridges.iter().map(|bridge| bridge.close())).await;
        self.startup.close().await;
    }

    async fn session(&self, id: &str, bridge: Arc<Bridge>) -> Result<ForeignSession, Fault> {
        if let Some(mode) = &self.mode {
            self.ask(&bridge, "session/set_mode", json!({"sessionId": id, "modeId": mode})).await?;
        }
        Ok(ForeignSession { id: id.into(), bridge })
    }

    async fn bridge_for_a_session(&mut self) -> Result<Arc<Bridge>, Fault> {
        let bridge = match self.is_last_in_use && self.workarounds.contains(&Workaround::ProcessPerSession) {
            true => self.connect().await,
            false => self.bridge().await,
        };
        self.is_last_in_use = true;
        bridge
    }

    async fn bridge(&mut self) -> Result<Arc<Bridge>, Fault> {
        match self.bridges.last().filter(|bridge| bridge.is_alive()) {
            Some(bridge) => Ok(bridge.clone()),
            None => self.connect().await,
        }
    }

    async fn connect(&mut self) -> Result<Arc<Bridge>, Fault> {
        let bridge =
            Bridge::over(self.startup.start().map_err(|error| Fault::Died(format!("it cannot start: {error}")))?);
        self.bridges.retain(|bridge| bridge.is_alive());
        self.bridges.push(bridge.clone());
        self.is_last_in_use = false;
        // With neither files nor terminals on offer, all that it does happens inside its own confinement.
        let client = json!({"name": "pi", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": client});
        let answer = self.ask(&bridge, "initialize", hello).await?;
        if answer["protocolVersion"] != PROTOCOL_VERSION {
            let message = format!("it speaks version {} of the protocol, and pi speaks 1", answer["protocolVersion"]);
            return Err(Fault::Unusable(Error::usage(message, "install a version of it that does too")));
        }
        let offers = &answer["agentCapabilities"];
        let claims = [
            (Capability::Discovery, offers["sessionCapabilities"]["list"].is_object()),
            (Capability::Continuation, offers["loadSession"] == true),
        ];
        self.greeting = Greeting {
            version: answer["agentInfo"]["version"].as_str().map(Into::into),
            advertised: claims.into_iter().filter_map(|(capability, is_made)| is_made.then_some(capability)).collect(),
        };
        Ok(bridge)
    }

    async fn ask(&self, bridge: &Bridge, method: &'static str, params: Value) -> Result<Value, Fault> {
        timeout(self.patience, bridge.request(method, params)).await.unwrap_or(Err(Fault::Silent(method)))
    }
}

impl ForeignSession {
    pub(crate) fn prompt(self, text: &str) -> ForeignTurn {
        let heard = self.bridge.begin_turn(&self.id, Self::prompt_of(&self.id, text));
        ForeignTurn::new(self, heard)
    }

    pub(super) fn prompt_of(id: &str, text: &str) -> Value {
        json!({"sessionId": id, "prompt": [{"type": "text", "text": text}]})
    }
}
