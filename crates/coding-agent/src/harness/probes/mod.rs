//! Finds out what a harness really does. Each probe passes on something seen outside the harness's own words about
//! itself: a random word that comes back, a command that is alive, a file that is there.

mod hold;
mod isolation;
mod permissions;
mod sessions;
mod trial;
mod turns;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::certificate::Certificate;
use super::{Capability, Fault, Harness, Mediation};
use crate::config::Config;
use crate::error::Error;
use trial::Trial;

pub struct ProbeOptions {
    /// For each thing that is waited for.
    pub timeout: Duration,
    /// Whether to leave the adapter's workarounds out. Such a probe verifies nothing.
    pub is_raw: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProbeReport {
    pub harness: String,
    pub version: Option<String>,
    pub raw: bool,
    pub approvals: Mediation,
    /// The most turns that were seen to run at once.
    pub concurrent: usize,
    pub probes: BTreeMap<Capability, Finding>,
    /// Why nothing could be probed.
    #[serde(skip)]
    pub error: Option<Error>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub result: ProbeResult,
    pub evidence: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProbeResult {
    Pass,
    Fail,
    /// It makes no claim to this.
    Unsupported,
    /// Something that this probe needs is missing.
    Skipped,
}

/// The evidence for a pass, or any other finding.
type Probed = Result<String, Finding>;

/// Stores what passed, unless the probe is raw or the harness could not be reached.
pub async fn probe(
    harness: &Harness,
    config: &Config,
    options: &ProbeOptions,
    mut progress: impl FnMut(Capability, &Finding),
) -> Result<ProbeReport, Error> {
    let stamp = harness.stamp();
    let mut trial = Trial::set_up(harness, config, options)?;
    let mut error = trial.say_hello().await.err().map(|fault| fault.explained(&harness.name));
    if let Some(error) = &mut error {
        trial.mask(&mut error.message);
        if harness.is_remote() && harness.settings.remote_folder.is_none() {
            error.hint =
                format!("name the folder that it works in there, as `harnesses.{}.remoteFolder`", harness.name).into();
        }
    }
    let mut probes = BTreeMap::new();
    for capability in Capability::ALL {
        let probed = match &error {
            Some(_) => Err(Finding::skipped("it did not start, or did not answer")),
            None => run(capability, &mut trial).await,
        };
        trial.clear().await;
        let mut finding = probed.map_or_else(|other| other, |evidence| Finding { result: ProbeResult::Pass, evidence });
        trial.mask(&mut finding.evidence);
        trial.passed.extend((finding.result == ProbeResult::Pass).then_some(capability));
        progress(capability, &finding);
        probes.insert(capability, finding);
    }
    let Trial { greeting, passed, approvals, concurrent, .. } = trial;
    let version = greeting.version;
    if error.is_none() && !options.is_raw {
        let advertised = greeting.advertised;
        Certificate { stamp, version: version.clone(), advertised, passed, approvals, concurrent }
            .save(&config.folders, &harness.name)?;
    }
    Ok(ProbeReport {
        harness: harness.name.clone(),
        raw: options.is_raw,
        version,
        approvals,
        concurrent,
        probes,
        error,
    })
}

async fn run(capability: Capability, trial: &mut Trial<'_>) -> Probed {
    match capability {
        Capability::Discovery => sessions::discovery(trial).await,
        Capability::Continuation => sessions::continuation(trial).await,
        _ if trial.harness.is_remote() => Err(Finding::skipped("its commands run where pi cannot see them")),
        Capability::SafeMaterialization => sessions::safe_materialization(trial).await,
        Capability::LongTurn => turns::long_turn(trial).await,
        Capability::Serialization => turns::serialization(trial).await,
        Capability::Concurrency => turns::concurrency(trial).await,
        Capability::ExactCancel => isolation::exact_cancel(trial).await,
        Capability::StreamIsolation => isolation::streams(trial).await,
        Capability::Permissions => permissions::probe(trial).await,
        Capability::FailureIsolation => isolation::failures(trial).await,
    }
}

impl Finding {
    fn failed(evidence: impl Into<String>) -> Self {
        Self { result: ProbeResult::Fail, evidence: evidence.into() }
    }

    fn unsupported(evidence: &str) -> Self {
        Self { result: ProbeResult::Unsupported, evidence: evidence.into() }
    }

    fn skipped(evidence: &str) -> Self {
        Self { result: ProbeResult::Skipped, evidence: evidence.into() }
    }

    /// Says when it came about.
    fn after(self, occasion: &str) -> Self {
        Self { evidence: format!("after {occasion}, {}", self.evidence), ..self }
    }
}

impl From<Fault> for Finding {
    fn from(fault: Fault) -> Self {
        Self::failed(fault.to_string())
    }
}

fn require(is_so: bool, otherwise: impl Into<String>) -> Result<(), Finding> {
    if is_so { Ok(()) } else { Err(Finding::failed(otherwise)) }
}
