//! The TypeScript pi, through `pi-acp`.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Adapter, KEEPS_SESSIONS, Pin, Quirk, Surroundings, UNKNOWN, Workaround};
use crate::config::{Folders, jsonc};
use crate::disk::{self, Lock};
use crate::error::Error;
use crate::process::search_path;

const COMMAND: &str = "PI_ACP_PI_COMMAND";
const AGENT_FOLDER: &str = "PI_CODING_AGENT_DIR";
/// The rest could make it install or load things.
const KEPT_SETTINGS: [&str; 6] =
    ["defaultProvider", "defaultModel", "defaultThinkingLevel", "compaction", "retry", "httpProxy"];

pub(super) const PI: Adapter = Adapter {
    name: "pi",
    program: Some("pi-acp"),
    pin: Some(Pin { version: "0.0.34", install: "npm install -g pi-acp@0.0.34" }),
    variables: "AWS_* AZURE_* GOOGLE_* PI_ACP_PI_COMMAND",
    takes_any_key: true,
    in_source: KEEPS_SESSIONS,
    quirks: &[Quirk {
        fault: "session/new and session/load close every other session, and a running turn is never answered",
        seen_in: "0.0.34",
        workaround: Workaround::ProcessPerSession,
        remove_when: "the pinned version passes the safe-materialization probe with --raw",
    }],
    drives: || other_pi(&|_| false),
    settle,
    ..UNKNOWN
};

fn settle(around: &mut Surroundings) -> Result<(), Error> {
    if around.get(COMMAND).is_none() {
        let hint = format!(
            "install @earendil-works/pi-coding-agent@1.11.0, and give its `pi` as `harnesses.pi.env.{COMMAND}`"
        );
        let found = other_pi(&|folder| around.grant.is_open_to_models(folder));
        around.set(COMMAND, found.ok_or_else(|| Error::usage("the TypeScript pi is not on PATH", hint))?);
    }
    around.suggest("PI_TELEMETRY", "0");
    around.suggest("PI_SKIP_VERSION_CHECK", "1");
    around.belongings.writable.push(Folders::expand_home("~/.pi/pi-acp"));
    if let Some(folder) = around.get(AGENT_FOLDER) {
        around.belongings.writable.push(folder.into());
        return Ok(());
    }
    // It must write in its agent folder, and the user's holds what pi runs outside the sandbox.
    let agent = &around.grant.folders.agent;
    let sessions = agent.join("harnesses/pi-sessions");
    let (copy, lock) = copy_of(agent, &sessions)?;
    around.set(AGENT_FOLDER, copy.path());
    around.belongings.writable.extend([copy.path().into(), sessions]);
    around.scratch = Some((copy, lock));
    Ok(())
}

/// This program has the same name.
fn other_pi(is_planted: &dyn Fn(&Path) -> bool) -> Option<PathBuf> {
    let own = std::env::current_exe().ok();
    let is_other = |path: &PathBuf| path.canonicalize().is_ok_and(|real| Some(real) != own);
    search_path::folders(is_planted).into_iter().map(|folder| folder.join("pi")).find(is_other)
}

fn copy_of(agent: &Path, sessions: &Path) -> Result<(TempDir, Lock), Error> {
    let read = |name: &str| jsonc::read_value(&agent.join(name));
    let (mut settings, mut keys, models) = (read("settings.json")?, read("auth.json")?, read("models.json")?);
    settings.as_object_mut().into_iter().for_each(|all| all.retain(|key, _| KEPT_SETTINGS.contains(&key.as_str())));
    ai::json::merge(&mut settings, json!({"quietStartup": true, "sessionDir": sessions.to_string_lossy()}));
    // Refreshing a copy of a login would end the original.
    let logins = keys.as_object_mut().into_iter().flat_map(|all| all.values_mut()).filter_map(Value::as_object_mut);
    logins.for_each(|login| _ = login.get_mut("refresh").map(|token| *token = "".into()));
    let write = || {
        disk::create_private(sessions)?;
        let copies = sessions.with_file_name("pi-copies");
        let _all = disk::create_private(&copies).and_then(|()| Lock::wait_for_folder(&copies))?;
        // A pi that was killed has left its own, with the keys in it.
        let is_unused = |path: &PathBuf| File::open(path).is_ok_and(|folder| folder.try_lock().is_ok());
        copies
            .read_dir()?
            .flatten()
            .map(|entry| entry.path())
            .filter(is_unused)
            .try_for_each(std::fs::remove_dir_all)?;
        let copy = TempDir::new_in(&copies)?;
        let lock = Lock::wait_for_folder(copy.path())?;
        let files = [("settings.json", settings), ("auth.json", keys), ("models.json", models)];
        for (name, content) in files.into_iter().filter(|(_, content)| *content != json!({})) {
            std::fs::write(copy.path().join(name), content.to_string())?;
        }
        std::io::Result::Ok((copy, lock))
    };
    write().map_err(|error| Error::unwritable(agent, error))
}
