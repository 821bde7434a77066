//! `pi doctor`: prints what works on this machine, and how to fix what does not.

use std::process::ExitCode;

use coding_agent::Error;
use coding_agent::config::{Config, Folders};
use coding_agent::doctor::{self, Diagnosis, Health};
use tui::keys::Keymap;

use crate::flags::Flags;
use crate::output;

const INDENT: &str = "\n           ";

pub(crate) async fn run(flags: &Flags, folders: Folders) -> Result<ExitCode, Error> {
    let mut notices = Vec::new();
    let keymap = Keymap::load(&folders.agent, &mut notices);
    let ignored = |config: &Config| flags.ignored(config, true);
    let mut found = doctor::examine(folders, flags.trust(), &flags.grant_options(), ignored).await?;
    found.extend(keymap.err().map(|error| Diagnosis::broken("keybindings", error)));
    found.extend(notices.iter().map(|notice| Diagnosis::noticed("keybindings", Health::Doubtful, notice)));
    let report: String = found.iter().map(entry).collect();
    output::print(&format!("pi {}\n{report}", env!("CARGO_PKG_VERSION")))?;
    Ok(if found.iter().any(|each| each.health == Health::Broken) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn entry(Diagnosis { topic, health, text, fix }: &Diagnosis) -> String {
    let mark = match health {
        Health::Sound => "ok",
        Health::Doubtful => "warning",
        Health::Broken => "error",
    };
    let fix = fix.as_ref().map(|fix| format!("{INDENT}fix: {fix}")).unwrap_or_default();
    format!("{mark:9}{topic}: {}{fix}\n", text.replace('\n', INDENT))
}
