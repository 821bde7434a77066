//! Follows one prompt's calls, and decides when the workspace has to be scanned.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::OwnedMutexGuard;

use super::sight::{MAX_FILE_BYTES, Sight, Version};
use super::store::{Author, SnapshotStore, Step};
use super::timeline::Timeline;
use super::walk::Scope;
use super::{Fallible, FileDiff, expiry, patch, scan};
use crate::grant::Grant;

/// A run that ends sooner never opens the store.
const FIRST_SCAN_DELAY: Duration = Duration::from_millis(50);
/// Calls that follow each other more closely than this have no scan between them.
const PAUSE: Duration = Duration::from_millis(10);

/// What a call may change.
#[derive(Clone)]
pub(super) enum Footprint {
    Workspace,
    Files(Vec<PathBuf>),
}

/// Names a record.
#[derive(Clone, PartialEq)]
pub(super) struct Heading {
    pub session: String,
    pub prompt: String,
}

/// What a root and its workers share.
#[derive(Default)]
pub(super) struct Ledger {
    /// The record that changes now go to.
    pub heading: Mutex<Option<Heading>>,
    pub has_workers: AtomicBool,
    /// Whether a worker has made a call since the root last summed up.
    pub has_news: AtomicBool,
    /// The kinds of trouble that the user has been told of.
    warnings: Mutex<HashSet<&'static str>>,
}

pub(super) struct Recording {
    pub heading: Heading,
    recorder: Arc<tokio::sync::Mutex<Recorder>>,
    calls: AtomicUsize,
}

struct Recorder {
    grant: Arc<Grant>,
    ledger: Arc<Ledger>,
    heading: Heading,
    scope: OnceLock<Option<Scope>>,
    opened: Option<(SnapshotStore, i64)>,
    /// There from the first scan until one fails.
    timeline: Option<Timeline>,
    last_scan: LastScan,
    /// The end of the last scan or command.
    quiet_since: Instant,
    has_unscanned_command: bool,
    watched: Option<Watched>,
    paused: Option<Footprint>,
}

#[derive(Clone, Copy, PartialEq)]
enum LastScan {
    None,
    Took(Duration),
    /// Or there is no workspace. No other is tried, and no more commands are noted.
    Failed,
}

enum Watched {
    Command,
    Files(Vec<PathBuf>, Vec<(PathBuf, Sight)>),
}

impl Recording {
    pub(super) fn new(grant: Arc<Grant>, ledger: Arc<Ledger>, heading: Heading) -> Arc<Self> {
        let recorder = Recorder {
            grant,
            ledger,
            heading: heading.clone(),
            scope: OnceLock::new(),
            opened: None,
            timeline: None,
            last_scan: LastScan::None,
            quiet_since: Instant::now(),
            has_unscanned_command: false,
            watched: None,
            paused: None,
        };
        Arc::new(Self { heading, recorder: Arc::new(recorder.into()), calls: AtomicUsize::new(0) })
    }

    /// Uses the wait for the model's first reply.
    pub(super) fn scan_ahead(self: &Arc<Self>) {
        self.when_idle(FIRST_SCAN_DELAY, |recorder| {
            expiry::prune(&recorder.open()?.0)?;
            recorder.scan()
        });
    }

    pub(super) async fn enter(&self, footprint: Footprint) {
        self.calls.fetch_add(1, Relaxed);
        let mut recorder = self.lock().await;
        match footprint {
            Footprint::Workspace if !recorder.is_stale() => recorder.attempt(Recorder::enter_command),
            Footprint::Workspace => {
                off_thread(recorder, |recorder| recorder.scan().and_then(|()| recorder.enter_command())).await
            }
            Footprint::Files(paths) => off_thread(recorder, |recorder| recorder.enter_files(paths)).await,
        }
    }

    pub(super) fn beat(&self) {
        self.recorder.try_lock().iter().flat_map(|recorder| &recorder.timeline).for_each(Timeline::beat);
    }

    /// A file tool that failed has changed nothing, so any difference is someone else's.
    pub(super) async fn leave(self: &Arc<Self>, has_succeeded: bool) {
        let mut recorder = self.lock().await;
        recorder.paused = None;
        match recorder.watched.take() {
            Some(Watched::Command) => {
                recorder.attempt(Recorder::leave_command);
                // Soon, before the user changes the same files.
                self.when_idle(PAUSE, Recorder::catch_up);
            }
            Some(Watched::Files(_, before)) if has_succeeded => {
                off_thread(recorder, |recorder| recorder.leave_files(before)).await
            }
            _ => {}
        }
    }

    pub(super) async fn pause(&self) {
        let mut recorder = self.lock().await;
        match recorder.watched.take() {
            Some(Watched::Command) => {
                recorder.attempt(Recorder::leave_command);
                recorder.paused = Some(Footprint::Workspace);
            }
            Some(Watched::Files(paths, _)) => recorder.paused = Some(Footprint::Files(paths)),
            None => {}
        }
    }

    pub(super) async fn resume(&self) {
        let paused = self.lock().await.paused.take();
        if let Some(footprint) = paused {
            self.enter(footprint).await;
        }
    }

    /// Returns whether it saw any call.
    pub(super) async fn finish(self: &Arc<Self>) -> bool {
        if self.calls.load(Relaxed) == 0 {
            return false;
        }
        self.leave(false).await;
        off_thread(self.lock().await, Recorder::finish).await;
        true
    }

    /// Of the whole record, whoever added to it.
    pub(super) async fn diffs(&self, may_open: bool) -> Vec<FileDiff> {
        let diffs = move |recorder: &mut Recorder| {
            if may_open {
                recorder.open()?;
            }
            let Some((store, record)) = &recorder.opened else { return Ok(Vec::new()) };
            patch::diffs(store, &recorder.grant, &[*record])
        };
        off_thread(self.lock().await, diffs).await
    }

    /// Does `work` after `delay`, unless a call or the prompt's end comes first.
    fn when_idle(self: &Arc<Self>, delay: Duration, work: fn(&mut Recorder) -> Fallible<()>) {
        let (recording, calls) = (Arc::downgrade(self), self.calls.load(Relaxed));
        tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            if let Some(recording) = recording.upgrade().filter(|recording| recording.calls.load(Relaxed) == calls) {
                off_thread(recording.lock().await, work).await;
            }
        });
    }

    async fn lock(&self) -> OwnedMutexGuard<Recorder> {
        self.recorder.clone().lock_owned().await
    }
}

async fn off_thread<T: Default + Send + 'static>(
    mut recorder: OwnedMutexGuard<Recorder>,
    work: impl FnOnce(&mut Recorder) -> Fallible<T> + Send + 'static,
) -> T {
    tokio::task::spawn_blocking(move || recorder.attempt(work)).await.unwrap_or_default()
}

impl Recorder {
    fn attempt<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> Fallible<T>) -> T {
        work(self).unwrap_or_else(|error| {
            self.warn("undo will miss some changes", error.to_string());
            T::default()
        })
    }

    fn warn(&self, kind: &'static str, detail: String) {
        if self.ledger.warnings.lock().unwrap_or_else(PoisonError::into_inner).insert(kind) {
            self.grant.approvals.tell(format!("{kind}: {detail}"));
        }
    }

    fn warn_of_size(&self, too_large: &[PathBuf]) {
        if let [first, others @ ..] = too_large {
            let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            self.warn("too large for undo to cover", self.grant.display(first) + &others);
        }
    }

    fn open(&mut self) -> Fallible<&(SnapshotStore, i64)> {
        match &mut self.opened {
            Some(opened) => Ok(opened),
            unopened => {
                let store = SnapshotStore::open(&self.grant.folders.state())?;
                let Heading { session, prompt } = &self.heading;
                let record = store.atomically(&store.lock()?, || store.open_record(session, prompt))?;
                Ok(unopened.insert((store, record)))
            }
        }
    }

    /// Whether the user has had time to change a file. If a command changed it too, file times could not part the two.
    fn is_stale(&self) -> bool {
        match self.last_scan {
            LastScan::None => true,
            LastScan::Took(cost) => self.quiet_since.elapsed() > cost.max(PAUSE),
            LastScan::Failed => false,
        }
    }

    fn scan(&mut self) -> Fallible<()> {
        // It counts as failed until it has come to its end.
        if std::mem::replace(&mut self.last_scan, LastScan::Failed) == LastScan::Failed {
            return Ok(());
        }
        let timeline = self.timeline.take();
        self.open()?;
        let (Some((store, record)), Some(scope)) = (&self.opened, self.scope.get_or_init(|| Scope::of(&self.grant)))
        else {
            return Ok(());
        };
        let timeline = match timeline {
            Some(timeline) => timeline,
            None => store.lock().and_then(|_lock| Ok(Timeline::create(store, *record)?))?,
        };
        let scanned = scan::run(store, scope)?;
        self.warn_of_size(&scanned.too_large);
        (self.timeline, self.last_scan) = (Some(timeline), LastScan::Took(scanned.cost));
        (self.quiet_since, self.has_unscanned_command) = (Instant::now(), false);
        Ok(())
    }

    fn catch_up(&mut self) -> Fallible<()> {
        if self.has_unscanned_command { self.scan() } else { Ok(()) }
    }

    fn enter_command(&mut self) -> Fallible<()> {
        self.watched = Some(Watched::Command);
        self.mark()
    }

    fn leave_command(&mut self) -> Fallible<()> {
        (self.quiet_since, self.has_unscanned_command) = (Instant::now(), true);
        self.mark()
    }

    fn mark(&mut self) -> Fallible<()> {
        // After a missed mark, starts would be read as ends.
        self.timeline = self.timeline.take().map(|timeline| timeline.mark().map(|()| timeline)).transpose()?;
        Ok(())
    }

    fn enter_files(&mut self, paths: Vec<PathBuf>) -> Fallible<()> {
        // The tool is about to overwrite the times that tell what the last commands did.
        if self.ledger.has_workers.load(Relaxed) {
            self.has_unscanned_command |= self.attempt(|recorder| scan::is_due(&recorder.open()?.0));
        }
        self.attempt(Self::catch_up);
        let mut before = Vec::new();
        for path in paths.iter().flat_map(|path| path.ancestors().take_while(|above| !above.is_dir())) {
            before.extend(Sight::take(&self.grant, path, MAX_FILE_BYTES).map(|sight| (path.into(), sight)));
        }
        self.watched = Some(Watched::Files(paths, before));
        Ok(())
    }

    fn leave_files(&mut self, before: Vec<(PathBuf, Sight)>) -> Fallible<()> {
        let (grant, mut too_large) = (self.grant.clone(), Vec::new());
        let (store, record) = self.open()?;
        store.atomically(&store.lock()?, || {
            for (path, old) in before {
                let new = Sight::take(&grant, &path, MAX_FILE_BYTES)?;
                if old.version == Version::ABSENT && new.version == Version::ABSENT {
                    continue;
                }
                store.keep(&old)?;
                store.keep(&new)?;
                store.add_step(
                    *record,
                    Author::Agent,
                    &path,
                    &Step { old: old.version, new: new.version, doubt: None },
                )?;
                store.depict(&path, Some((new.version, new.stat)))?;
                too_large.extend((old.stat.len.max(new.stat.len) > MAX_FILE_BYTES).then_some(path));
            }
            Ok(())
        })?;
        self.warn_of_size(&too_large);
        Ok(())
    }

    fn finish(&mut self) -> Fallible<()> {
        self.attempt(Self::catch_up);
        let (Some((store, _)), Some(timeline)) = (&self.opened, self.timeline.take()) else { return Ok(()) };
        store.lock().map(|_lock| timeline.remove())
    }
}
