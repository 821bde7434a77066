//! Hermes, which speaks the protocol itself.

use super::{Adapter, KEEPS_SESSIONS, Pin, Quirk, UNKNOWN, Workaround};

pub(super) const HERMES: Adapter = Adapter {
    name: "hermes",
    program: Some("hermes"),
    arguments: &["acp"],
    pin: Some(Pin { version: "0.19.0", install: "pipx install 'hermes-agent[acp]==0.19.0'" }),
    variables: "HERMES_HOME",
    takes_any_key: true,
    mode: Some("accept_edits"),
    in_source: KEEPS_SESSIONS,
    quirks: &[Quirk {
        fault: "session/load succeeds for an id that it does not know",
        seen_in: "0.19.0",
        workaround: Workaround::LoadOnlyListed,
        remove_when: "the pinned version passes the continuation probe with --raw",
    }],
    settle: |around| {
        let data = "state.db sessions logs auth verification_evidence sandboxes processes audio_cache image_cache";
        let controls = "config.yaml .env bin/ cron/ hooks/ plugins/ skills/";
        around.share(&around.folder("HERMES_HOME", "~/.hermes"), data, controls)?;
        around.suggest("HERMES_DISABLE_LAZY_INSTALLS", "1");
        Ok(())
    },
    ..UNKNOWN
};
