//! Codex, through `codex-acp`. Its own sandbox confines it, and it asks before it goes beyond that.

use serde_json::{Value, json};

use super::{Adapter, KEEPS_SESSIONS, Pin, Sandbox, Surroundings, UNKNOWN};
use crate::error::Error;

pub(super) const CODEX: Adapter = Adapter {
    name: "codex",
    program: Some("codex-acp"),
    pin: Some(Pin { version: "2.14.1", install: "npm install -g @agentclientprotocol/codex-acp@2.14.1" }),
    variables: "CODEX_HOME CODEX_API_KEY OPENAI_API_KEY OPENAI_BASE_URL",
    sandbox: Sandbox::Own,
    in_source: KEEPS_SESSIONS,
    settle,
    ..UNKNOWN
};

fn settle(around: &mut Surroundings) -> Result<(), Error> {
    // In its default mode a model answers the requests that are meant for the user.
    around.set("INITIAL_AGENT_MODE", if around.is_read_only() { "read-only" } else { "workspace-write" });
    let own = around.get("CODEX_CONFIG").map(|given| serde_json::from_slice::<Value>(given.as_encoded_bytes()));
    let mut config = own
        .transpose()
        .map_err(|error| {
            Error::usage(format!("CODEX_CONFIG is not JSON: {error}"), "correct it under `harnesses` in settings.json")
        })?
        .unwrap_or_default();
    // The bridge trusts its folder, and would start the MCP servers of a `.codex` there outside any sandbox.
    for folder in around.grant.cwd().ancestors().map(|folder| folder.to_string_lossy()) {
        ai::json::merge(&mut config, json!({"projects": {folder: {"trust_level": "untrusted"}}}));
    }
    around.set("CODEX_CONFIG", config.to_string());
    Ok(())
}
