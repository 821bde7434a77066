//! Lists the workspace. What is ignored is listed too, unopened, so that it never later looks new.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Fallible;
use super::sight::Stat;
use crate::git::{Git, Repository};
use crate::grant::{Grant, Workspace, real_path};

const MAX_ENTRIES: usize = 250_000;
/// For a walk whose listing is not stored.
const MAX_FILES: usize = 10_000_000;
/// Where git is looked for when no grant says what commands can write.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr", "/bin", "/opt", "/nix"];
const MAX_THREADS: usize = 4;

/// Each path's stamp. `None` marks a path that is passed over, with all that it holds.
pub(super) type Listing = Vec<(PathBuf, Option<i64>)>;

pub(super) struct Scope {
    pub grant: Arc<Grant>,
    pub root: PathBuf,
    walk: Walk,
}

pub(super) struct Walk {
    root: PathBuf,
    /// With the agent folder. A walk that has none is of files alone, and closes no folder.
    grant: Option<(Arc<Grant>, PathBuf)>,
    limit: usize,
    /// What git tracks although it is ignored, and the folders that lead there. Asked for when first needed.
    tracked: OnceLock<HashSet<PathBuf>>,
}

/// The ignore files that apply in a folder, nearest first.
struct Rules<'a> {
    own: Gitignore,
    outer: Option<&'a Rules<'a>>,
}

impl Scope {
    pub(super) fn of(grant: &Arc<Grant>) -> Option<Self> {
        let (root, agent) = (Workspace::around(grant.cwd()).root?, real_path(&grant.folders.agent).ok()?);
        let walk = Walk { grant: Some((grant.clone(), agent)), limit: MAX_ENTRIES, ..Walk::of_files(root.clone()) };
        Some(Self { grant: grant.clone(), root, walk })
    }

    pub(super) fn list(&self) -> Fallible<Listing> {
        self.walk.list()
    }
}

impl Walk {
    pub(super) fn of_files(root: PathBuf) -> Self {
        Self { root, grant: None, limit: MAX_FILES, tracked: OnceLock::new() }
    }

    pub(super) fn list(&self) -> Fallible<Listing> {
        let mut listing = Listing::new();
        self.descend(&self.root, None, false, &mut listing)?;
        if listing.len() > self.limit {
            return Err(format!("the workspace has over {} files", self.limit).into());
        }
        Ok(listing)
    }

    fn descend(&self, folder: &Path, outer: Option<&Rules>, is_ignored: bool, listing: &mut Listing) -> io::Result<()> {
        let entries = fs::read_dir(folder)?.map(|entry| entry.map(|entry| (entry.file_name(), entry)));
        let entries: Vec<(OsString, DirEntry)> = entries.take(self.limit + 1).collect::<io::Result<_>>()?;
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        let is_root = outer.is_none();
        let repository = (is_root || has(".git")).then(|| Rules::of_repository(folder));
        let outer = repository.as_ref().or(outer);
        let own = has(".gitignore").then(|| Rules { own: read(folder, [folder.join(".gitignore")]), outer });
        let rules = own.as_ref().or(outer);

        let next = AtomicUsize::new(0);
        let visit = |listing: &mut Listing| {
            while let Some((name, entry)) = entries.get(next.fetch_add(1, Relaxed))
                && listing.len() <= self.limit
            {
                let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
                path.extend([folder.as_os_str(), name]);
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                let is_ignored = is_ignored || rules.is_some_and(|rules| rules.ignore(&path, is_folder));
                let is_closed =
                    || self.grant.as_ref().is_some_and(|(grant, agent)| path == *agent || grant.denied.matches(&path));
                let is_covered = name != ".git" && !(is_folder && is_closed()) && (!is_ignored || self.tracks(&path));
                let stamp =
                    is_covered.then(|| entry.metadata().ok()).flatten().map(|metadata| Stat::from(&metadata).stamp);
                let stamp = stamp.filter(|_| !is_folder || self.descend(&path, rules, is_ignored, listing).is_ok());
                listing.push((path, stamp.filter(|_| !is_folder || self.grant.is_some())));
            }
        };
        // Most of the time is the kernel's, so threads share out the root's entries.
        let threads = if is_root { thread::available_parallelism().map_or(1, usize::from) } else { 1 };
        let mut others = vec![Listing::new(); threads.min(MAX_THREADS) - 1];
        thread::scope(|threads| {
            others.iter_mut().for_each(|other| _ = threads.spawn(|| visit(other)));
            visit(listing);
        });
        listing.extend(others.into_iter().flatten());
        Ok(())
    }

    fn tracks(&self, path: &Path) -> bool {
        let ask_git = || {
            let git = match &self.grant {
                Some((grant, _)) => grant.layout().map_or_else(|| Git::find(|_| false), |layout| layout.git.clone()),
                None => Git::find(|path| {
                    path.starts_with(&self.root) || !SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
                }),
            }?;
            let mut command = git.command(&self.root);
            // A partial clone would otherwise fetch, with a program that its configuration names.
            command.env("GIT_ALLOW_PROTOCOL", "").args([
                "ls-files",
                "-z",
                "--cached",
                "--ignored",
                "--exclude-standard",
            ]);
            let names = command.output().ok()?.stdout;
            let names = names.split(|&byte| byte == 0).flat_map(|name| Path::new(OsStr::from_bytes(name)).ancestors());
            Some(names.map(|name| self.root.join(name)).collect())
        };
        self.tracked.get_or_init(|| ask_git().unwrap_or_default()).contains(path)
    }
}

impl Rules<'_> {
    fn of_repository(root: &Path) -> Self {
        let excludes = Repository::around(root).map(|repository| repository.common_dir.join("info/exclude"));
        Self { own: read(root, ignore::gitignore::gitconfig_excludes_path().into_iter().chain(excludes)), outer: None }
    }

    fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        match self.own.matched(path, is_folder) {
            ignore::Match::None => self.outer.is_some_and(|outer| outer.ignore(path, is_folder)),
            decided => decided.is_ignore(),
        }
    }
}

fn read(folder: &Path, files: impl IntoIterator<Item = PathBuf>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    files.into_iter().filter(|file| file.is_file()).for_each(|file| _ = builder.add(file));
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
