//! The agents that are compared: how each is pointed at the scripted model, and how its model runs a command.

use std::path::{Path, PathBuf};

use pirs_testkit::stage::bash;
use pirs_testkit::{Reply, Rig, Wire};
use serde_json::json;

pub(crate) struct Agent {
    pub kind: Kind,
    program: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Pi,
    Upstream,
    Codex,
    OpenCode,
}

impl Agent {
    /// Ours, and then those of the peers that are installed.
    pub(crate) fn all(ours: &Path, peers: Option<&Path>) -> Vec<Self> {
        let named = [(Kind::Upstream, "pi"), (Kind::Codex, "codex"), (Kind::OpenCode, "opencode")];
        let installed =
            named.into_iter().filter_map(|(kind, name)| Some((kind, peers?.join(name).canonicalize().ok()?)));
        [(Kind::Pi, ours.into())].into_iter().chain(installed).map(|(kind, program)| Self { kind, program }).collect()
    }

    /// The peers have no sandbox here, and ask nothing.
    pub(crate) fn rig(&self) -> Rig {
        let mut rig = Rig::new(&self.program.to_string_lossy(), Wire::Completions);
        let url = rig.server.base_url(Wire::Completions);
        match self.kind {
            Kind::Pi => {}
            Kind::Upstream => rig.env("PI_OFFLINE", "1"),
            Kind::Codex => {
                let model = "model = 'm'\nmodel_provider = 'test'\nmodel_context_window = 1000000";
                let access = "approval_policy = 'never'\nsandbox_mode = 'danger-full-access'";
                let quiet = "[analytics]\nenabled = false\n[features]\nplugins = false\napps = false";
                let provider = format!("[model_providers.test]\nname = 'test'\nbase_url = '{url}'");
                rig.put(rig.home.join(".codex/config.toml"), [model, access, quiet, &provider].join("\n"));
            }
            Kind::OpenCode => {
                let models = json!({"m": {"limit": {"context": 1_000_000, "output": 100_000}}});
                let provider =
                    json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": models});
                let agents = json!({"title": {"disable": true}});
                let config =
                    json!({"provider": {"test": provider}, "model": "test/m", "permission": "allow", "agent": agents});
                rig.put(rig.home.join(".config/opencode/opencode.json"), config.to_string());
                let switches = ["OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_PURE", "npm_config_offline"];
                switches.into_iter().for_each(|name| rig.env(name, "true"));
            }
        }
        rig
    }

    pub(crate) fn command(&self, line: &str) -> Reply {
        match self.kind {
            Kind::Codex => Reply::call("exec_command", json!({"cmd": line, "login": false})),
            _ => bash(line),
        }
    }
}
