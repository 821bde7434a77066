//! Finds files on a thread of its own, so that no size of tree and no slow disk holds up a key.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::time::{Duration, Instant};
use std::{fs, mem, thread};

use coding_agent::config::Folders;
use frizbee::{Config, Matcher};
use ignore::{Walk, WalkBuilder};

use crate::desk::Wake;

pub(super) const MAX_FOUND: usize = 100;
/// Bounds the memory that a start in `/` would take.
const MAX_INDEXED: usize = 1_000_000;
/// How much is walked between looks for a newer query.
const STRIDE: usize = 512;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, PartialEq)]
pub(super) enum Query {
    /// Matches anywhere in the project.
    Fuzzy(String),
    /// The entries of one folder that begin so.
    Prefix(String),
}

pub(super) struct Answer {
    pub query: Query,
    /// Best first. A folder ends in a slash.
    pub paths: Vec<String>,
    /// False while the walk may still find more.
    pub is_final: bool,
}

pub(super) enum Request {
    Reindex,
    Find(Query),
}

pub(super) struct Finder {
    requests: Sender<Request>,
    pub answers: Receiver<Answer>,
}

impl Finder {
    /// The thread ends when the finder is dropped.
    pub(super) fn start(root: PathBuf, wake: Wake) -> Self {
        let ((requests, inbox), (outbox, answers)) = (mpsc::channel(), mpsc::channel());
        // Without a thread there are no suggestions, and all else works.
        _ = thread::Builder::new().name("finder".into()).spawn(move || {
            serve(&root, &inbox, |answer| {
                _ = outbox.send(answer);
                wake();
            })
        });
        Self { requests, answers }
    }

    pub(super) fn ask(&self, request: Request) {
        _ = self.requests.send(request);
    }
}

fn serve(root: &Path, inbox: &Receiver<Request>, reply: impl Fn(Answer)) {
    let mut index = Index::default();
    let (mut query, mut answered) = (None, None::<Instant>);
    loop {
        let is_idle = index.walk.is_none() && answered.is_some();
        match if is_idle { inbox.recv().map_err(TryRecvError::from) } else { inbox.try_recv() } {
            Ok(Request::Reindex) => index.restart(root),
            Ok(Request::Find(newer)) => (query, answered) = (Some(newer), None),
            Err(TryRecvError::Disconnected) => return,
            Err(TryRecvError::Empty) => {
                index.advance(root);
                let is_final = index.walk.is_none();
                if is_final || answered.is_none_or(|at| at.elapsed() > PROGRESS_INTERVAL) {
                    match query.clone() {
                        Some(ref query @ Query::Fuzzy(ref text)) => {
                            reply(Answer { query: query.clone(), paths: index.best(text), is_final });
                        }
                        Some(ref query @ Query::Prefix(ref text)) => {
                            reply(Answer { query: query.clone(), paths: list(root, text), is_final: true });
                        }
                        None => {}
                    }
                    answered = Some(Instant::now());
                }
            }
        }
    }
}

#[derive(Default)]
struct Index {
    /// From the last whole walk. It answers while the next is under way.
    paths: Vec<String>,
    walk: Option<Walk>,
    walked: Vec<String>,
}

impl Index {
    fn restart(&mut self, root: &Path) {
        // Inside a repository git must be required, or a `.gitignore` above the repository would apply to it.
        let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
        let mut builder = WalkBuilder::new(root);
        builder.hidden(false).require_git(in_repository).filter_entry(|entry| entry.file_name() != ".git");
        self.walk.get_or_insert_with(|| builder.build());
    }

    fn advance(&mut self, root: &Path) {
        let Some(walk) = &mut self.walk else { return };
        let entries: Vec<_> = walk.take(STRIDE).collect();
        self.walked.extend(entries.iter().flatten().filter(|entry| entry.depth() > 0).filter_map(|entry| {
            let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
            Some([entry.path().strip_prefix(root).ok()?.to_str()?, slash].concat())
        }));
        if entries.len() < STRIDE || self.walked.len() >= MAX_INDEXED {
            (self.paths, self.walk) = (mem::take(&mut self.walked), None);
        }
    }

    fn best(&self, text: &str) -> Vec<String> {
        let paths = if self.paths.is_empty() { &self.walked } else { &self.paths };
        let matches = Matcher::new(text, &Config::default()).match_list(paths);
        let mut ranked: Vec<_> = (matches.iter().map(|found| (found.score, &paths[found.index as usize])))
            // A folder that was just entered is not offered again.
            .filter(|(_, path)| !(text.ends_with('/') && *path == text))
            .map(|(score, path)| {
                let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or(path);
                let names_it = name.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
                let depth = path.trim_end_matches('/').matches('/').count();
                (Reverse((path == text, names_it, score)), path.starts_with('.'), depth, path.len(), path)
            })
            .collect();
        if ranked.len() > MAX_FOUND {
            ranked.select_nth_unstable(MAX_FOUND);
            ranked.truncate(MAX_FOUND);
        }
        ranked.sort_unstable();
        ranked.into_iter().map(|(.., path)| path.clone()).collect()
    }
}

fn list(root: &Path, text: &str) -> Vec<String> {
    let (folder, start) = text.split_at(text.rfind('/').map_or(0, |slash| slash + 1));
    let entries = fs::read_dir(root.join(Folders::expand_home(folder))).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.starts_with(start) && !(start.is_empty() && name.starts_with('.')))
        .map(|name| format!("{folder}{name}"))
        .collect();
    found.sort_unstable();
    let slash = |path: &str| if root.join(Folders::expand_home(path)).is_dir() { "/" } else { "" };
    found.iter().take(MAX_FOUND).map(|path| [path, slash(path)].concat()).collect()
}
