//! Diagnostics, written to a file when `PI_LOG` asks for them.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;

use coding_agent::Error;
use coding_agent::config::Folders;
use coding_agent::disk;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// A log that has grown past this is set aside at the next start, in place of the one before it.
const ROTATE_AFTER_BYTES: u64 = 16 << 20;

pub(crate) fn start(folders: &Folders) -> Result<(), Error> {
    let Some(filter) = ai::auth::variable("PI_LOG") else { return Ok(()) };
    let filter: Targets = filter.parse().map_err(|error| {
        Error::usage(
            format!("PI_LOG is not a valid filter: {error}"),
            "use a level such as `debug`, or `pirs_ai=debug,warn`",
        )
    })?;
    let (folder, path) = (folders.agent.join("logs"), folders.agent.join("logs/pi.log"));
    if path.metadata().is_ok_and(|log| log.len() > ROTATE_AFTER_BYTES) {
        _ = fs::rename(&path, path.with_extension("old.log"));
    }
    let file =
        disk::create_private(&folder).and_then(|()| File::options().append(true).create(true).mode(0o600).open(&path));
    let file = file.map_err(|error| {
        Error::usage(format!("cannot write {}: {error}", path.display()), "unset PI_LOG, or check permissions")
    })?;
    tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(file)).with(filter).init();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), cwd = %folders.cwd.display(), "starting");
    Ok(())
}
