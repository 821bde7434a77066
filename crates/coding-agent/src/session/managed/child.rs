//! The worker's own process: takes its briefing, does the work, and goes when its input ends.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::thread;

use tokio::sync::mpsc;

use super::{Briefing, Report, WIND_UP, to_line};
use crate::config::{Config, Folders};
use crate::error::Error;
use crate::extension::Extensions;
use crate::models::ModelRegistry;
use crate::session::employ;
use crate::snapshots::Snapshots;
use crate::store::{SessionLock, SharedStore, Store};
use crate::workers::Common;
use crate::workers::line::{Directive, Handoff, Line};

/// Fails only if there is no parent to report to.
pub async fn serve_parent() -> Result<(), Error> {
    let mut first = String::new();
    _ = io::stdin().read_line(&mut first);
    // The parser's message could quote a key.
    let briefing = serde_json::from_str(&first)
        .map_err(|_| Error::usage("this worker was given no briefing", "only pi starts it; run `pi`"))?;
    let (to_worker, directives) = mpsc::unbounded_channel();
    thread::spawn(|| take_directives(to_worker));
    let line = Line { directives, signal: Box::new(|signal| send(&Report::Signal(signal))) };
    send(&Report::Handoff(work(briefing, line).await.unwrap_or_else(Into::into)));
    Ok(())
}

async fn work(briefing: Briefing, line: Line) -> Result<Handoff, Error> {
    let Briefing {
        agent_folder,
        cwd,
        home,
        is_trusted,
        charter,
        flag_key,
        providers,
        has_extensions,
        header,
        skip_instructions,
        assignment,
    } = briefing;
    let folders = Folders::locate(Some(Path::new(&agent_folder)), Path::new(&cwd))?;
    let mut config = Config::load_with_home(folders, home.as_deref().map(Path::new), Some(is_trusted))?;
    let (grant, grant_options) = charter.compile(&mut config)?;
    let mut registry = ModelRegistry::load(&config)?;
    providers.into_iter().try_for_each(|(name, entry)| registry.bind(name, entry))?;
    registry.report_secrets_to(grant.secrets.clone());
    registry.flag_key = flag_key;
    let (grant, state) = (Arc::new(grant), config.folders.state());
    registry.guard_programs_by(grant.clone());
    let common = Common {
        config: config.into(),
        registry: registry.into(),
        snapshots: Snapshots::new(grant.clone()),
        store: SharedStore::from(Store::open(&state)?).into(),
        extensions: Extensions::of_worker(has_extensions).into(),
        harnesses: Default::default(),
        is_stored: true,
        grant,
        grant_options,
        header,
        skip_instructions,
    };
    // The process that a killed parent left on this transcript may still be winding up.
    let _lock = SessionLock::wait_for(&state, &common.stream(assignment.worker))?;
    if line.directives.is_closed() {
        return Err(Error::failed("it was stopped", "resume the task"));
    }
    Ok(employ::work(&common, assignment, line).await)
}

/// On a thread of its own, so that the process ends even if its work is stuck.
fn take_directives(to_worker: mpsc::UnboundedSender<Directive>) {
    let directives = io::stdin().lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
    directives.for_each(|directive| _ = to_worker.send(directive));
    drop(to_worker);
    thread::sleep(WIND_UP);
    std::process::exit(1);
}

/// A parent that cannot hear it has gone, which shows on the input.
fn send(report: &Report) {
    let mut output = io::stdout().lock();
    _ = to_line(report).map(|line| output.write_all(&line).and_then(|()| output.flush()));
}
