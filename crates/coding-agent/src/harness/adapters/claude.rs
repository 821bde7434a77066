//! Claude Code, through `claude-agent-acp`.

use super::{Adapter, KEEPS_SESSIONS, Pin, UNKNOWN};

pub(super) const CLAUDE: Adapter = Adapter {
    name: "claude",
    program: Some("claude-agent-acp"),
    pin: Some(Pin { version: "0.117.1", install: "npm install -g @agentclientprotocol/claude-agent-acp@0.117.1" }),
    variables: "ANTHROPIC_* CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN",
    mode: Some("acceptEdits"),
    // A repository's hooks would otherwise run, with the network and the login.
    session_meta: Some(r#"{"claudeCode": {"options": {"settingSources": ["user"]}}}"#),
    in_source: KEEPS_SESSIONS,
    settle: |around| {
        let data = "projects sessions session-env todos file-history debug .credentials.json";
        let controls = "settings.json settings.local.json CLAUDE.md .claude.json agents/ commands/ hooks/ plugins/ \
                        rules/ shell-snapshots/ skills/";
        around.share(&around.folder("CLAUDE_CONFIG_DIR", "~/.claude"), data, controls)?;
        around.suggest("DISABLE_AUTOUPDATER", "1");
        Ok(())
    },
    ..UNKNOWN
};
