//! This pi, as `pi acp`. Its own sandbox confines it.

use super::{Adapter, KEEPS_SESSIONS, Sandbox, UNKNOWN};
use crate::api::Reach;

pub(super) const SELF: Adapter = Adapter {
    name: "self",
    arguments: &["acp"],
    variables: "AWS_* AZURE_* GOOGLE_* CLOUDSDK_CONFIG",
    takes_any_key: true,
    sandbox: Sandbox::Own,
    in_source: KEEPS_SESSIONS,
    settle: |around| {
        let grant = around.grant;
        let mut flags = vec!["--guest", "--no-approve", "--sandbox", grant.mode().name()];
        flags.extend((grant.reach() == Reach::Network).then_some("--allow-network"));
        around.arguments.extend(flags.into_iter().map(Into::into));
        around.suggest("PI_CODING_AGENT_DIR", &grant.folders.agent);
        around.set("PI_SESSION_ROLE", "worker");
        Ok(())
    },
    ..UNKNOWN
};
