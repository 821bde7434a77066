//! Finds out how a model can call tools, by having it try.

use ai::{Dialect, FailureKind, Model, ToolProtocol, Usage};
use serde::Serialize;

use crate::config::Settings;
use crate::error::Error;
use crate::models::{ModelRegistry, ProbedProtocol};

#[derive(Debug, Serialize)]
pub struct Probe {
    pub verdict: ProbedProtocol,
    pub steps: Vec<ProbeStep>,
    pub usage: Usage,
}

#[derive(Debug, Serialize)]
pub struct ProbeStep {
    pub protocol: &'static str,
    pub passed: bool,
    /// What the server said, if it would not take native tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
}

impl ModelRegistry {
    /// Tries native calls and then each dialect, and keeps the first that works twice out of twice. A server that
    /// fails says nothing of its model, so then nothing is kept.
    pub async fn probe(&self, model: &Model, settings: &Settings, tell: impl Fn(&ProbeStep)) -> Result<Probe, Error> {
        let mut trials = self.trials(model, settings).await?;
        let (mut verdict, mut steps) = (ProbedProtocol::None, Vec::new());
        for dialect in [None].into_iter().chain(Dialect::ALL.map(Some)) {
            trials.target.tool_protocol = dialect.map_or(ToolProtocol::Native, ToolProtocol::Text);
            let outcome = match trials.call(0).await {
                Ok(true) => trials.call(1).await,
                failed => failed,
            };
            let (passed, refusal) = match outcome {
                Ok(passed) => (passed, None),
                // llama.cpp refuses tools with a 500, so the status alone does not tell.
                Err(failure)
                    if dialect.is_none()
                        && (failure.kind == FailureKind::Refused || failure.message.contains("tool")) =>
                {
                    (false, Some(failure.message))
                }
                Err(failure) => return Err(failure.into()),
            };
            let step = ProbeStep { protocol: trials.target.tool_protocol.name(), passed, refusal };
            tell(&step);
            steps.push(step);
            if passed {
                verdict = dialect.map_or(ProbedProtocol::Native, ProbedProtocol::Text);
                break;
            }
        }
        self.host_state.change(model, move |record| record.verdict = Some(verdict)).await?;
        Ok(Probe { verdict, steps, usage: trials.usage })
    }
}
