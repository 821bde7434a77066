//! `pi doctor`: what the sandbox enforces on this machine, found by entering it.

use std::process::ExitCode;

use coding_agent::config::Config;
use coding_agent::grant::{Approvals, Grant, GrantOptions};
use coding_agent::{Error, sandbox};

use crate::output;

pub(crate) async fn run(config: &Config, options: &GrantOptions) -> Result<ExitCode, Error> {
    let mut lines = config.notices.clone();
    let grant = Grant::compile(config, options, Approvals::default(), &mut lines)?;
    lines.iter_mut().for_each(|notice| notice.insert_str(0, "note: "));
    if !grant.is_confined() {
        lines.push("sandbox: off; commands and file tools have your full authority".into());
        return output::print(&lines.join("\n")).map(|()| ExitCode::SUCCESS);
    }
    lines.push(format!("sandbox: {}", grant.mode().name()));
    lines.extend(grant.writable_places().iter().map(|place| format!("  writable: {}", place.display())));
    let network = if grant.reach() == coding_agent::api::Reach::Sandbox { "loopback only" } else { "open" };
    lines.push(format!("  network: {network}"));
    let probed = sandbox::probe(&grant).await;
    match &probed {
        Ok(enforcement) => {
            lines.push(format!("  enforced by: {}", enforcement.mechanisms.join(", ")));
            lines.extend(enforcement.gaps.iter().map(|gap| format!("  limit: {gap}")));
            lines.extend(
                enforcement.exposed.iter().map(|path| format!("  limit: Commands can read {}.", path.display())),
            );
        }
        Err(reason) => {
            lines.push(format!("  not enforced on commands: {reason}"));
            lines.push(
                "  Each command needs approval. Use Linux 5.13 or later with Landlock, or pass --sandbox off.".into(),
            );
        }
    }
    output::print(&lines.join("\n"))?;
    Ok(if probed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
