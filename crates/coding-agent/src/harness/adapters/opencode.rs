//! OpenCode, which speaks the protocol itself.

use super::{Adapter, KEEPS_SESSIONS, Pin, Surroundings, UNKNOWN};
use crate::disk;
use crate::error::Error;

pub(super) const OPENCODE: Adapter = Adapter {
    name: "opencode",
    program: Some("opencode"),
    arguments: &["acp", "--pure"],
    pin: Some(Pin { version: "1.19.5", install: "npm install -g opencode-ai@1.19.5" }),
    variables: "OPENCODE_API_KEY OPENCODE_CONFIG",
    takes_any_key: true,
    in_source: KEEPS_SESSIONS,
    settle,
    ..UNKNOWN
};

fn settle(around: &mut Surroundings) -> Result<(), Error> {
    let own = |variable, usual| around.folder(variable, usual).join("opencode");
    let (config, data) = (own("XDG_CONFIG_HOME", "~/.config"), own("XDG_DATA_HOME", "~/.local/share"));
    let state = own("XDG_STATE_HOME", "~/.local/state");
    // Its plugins load from there, so it may not write there. It stops if it can neither find nor make this file.
    let ignored = config.join(".gitignore");
    if !ignored.exists() {
        let made = disk::create_private(&config).and_then(|()| std::fs::write(&ignored, "node_modules\n"));
        made.map_err(|error| Error::unwritable(&ignored, error))?;
    }
    around.belongings.writable.extend([data, state]);
    // In spite of `--pure`, it would start a repository's MCP servers.
    around.suggest("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
    around.suggest("OPENCODE_DISABLE_AUTOUPDATE", "1");
    around.suggest("OPENCODE_DISABLE_LSP_DOWNLOAD", "1");
    // It also serves HTTP on loopback, which sandboxed commands can reach.
    let mut password = [0; 16];
    aws_lc_rs::rand::fill(&mut password).expect("the system has random numbers");
    around.set("OPENCODE_SERVER_PASSWORD", format!("{:032x}", u128::from_le_bytes(password)));
    Ok(())
}
