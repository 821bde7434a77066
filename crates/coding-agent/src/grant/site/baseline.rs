//! Notices changes to protected paths and puts them back. It covers what the kernel cannot refuse: a path that does
//! not exist yet, a git configuration that may change in harmless ways, and everything where there are no mounts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::disk;
use crate::grant::site::git_config;
use crate::grant::{Access, Anchored, Layout, open_resolved};

/// A larger file is known by its times alone, and one that changes is taken away, not restored.
const MAX_FILE_BYTES: u64 = 8 << 20;
/// File times are coarse, so they prove nothing about a file that was this new when it was read.
const SETTLED_AFTER: Duration = Duration::from_secs(2);
const GIT_CONFIGS: [&str; 2] = ["config", "config.worktree"];
const MAX_SUBMODULE_DEPTH: usize = 12;

#[derive(Default)]
pub(super) struct Baseline {
    /// The protected paths that the kernel looks after.
    exempt: Vec<PathBuf>,
    known: Scan,
}

pub(crate) struct Reverted {
    pub path: PathBuf,
    /// Where the changed version was kept, if there was one.
    pub outcome: io::Result<Option<PathBuf>>,
}

type Scan = BTreeMap<PathBuf, (Node, Option<Stamp>)>;
/// Inode and change time.
type Stamp = (u64, i64, i64);

#[derive(Clone, PartialEq)]
enum Node {
    Folder,
    /// A second hard link would be a way to change it unseen.
    File {
        bytes: Arc<[u8]>,
        mode: u32,
        links: u64,
    },
    Link(PathBuf),
    Opaque(Stamp),
}

impl Baseline {
    pub(super) fn record(&mut self, layout: &Layout, is_exempt: impl Fn(&Path) -> bool) {
        self.exempt = layout.protected.iter().filter(|path| is_exempt(path)).cloned().collect();
        self.known = self.scan(layout);
    }

    /// Takes in the exempt paths that the kernel does not keep a newcomer's commands from.
    pub(super) fn widen(&mut self, layout: &Layout, is_exempt: impl Fn(&Path) -> bool) {
        let added: Vec<_> = self.exempt.extract_if(.., |path| !is_exempt(path)).collect();
        if !added.is_empty() {
            let scan = self.scan(layout).into_iter();
            self.known.extend(scan.filter(|(path, _)| added.iter().any(|place| path.starts_with(place))));
        }
    }

    /// Changes that may stay become part of the baseline.
    pub(super) fn put_back(&mut self, layout: &Layout, approved: &[&Path]) -> Vec<Reverted> {
        let mut now = self.scan(layout);
        let node = |scan: &'_ Scan, path: &Path| scan.get(path).map(|(node, _)| node.clone());
        let paths = self.known.keys().chain(now.keys());
        let changed: BTreeSet<_> = paths.filter(|path| node(&self.known, path) != node(&now, path)).cloned().collect();
        let mut reverted: Vec<Reverted> = Vec::new();
        for path in changed {
            let (before, after) = (node(&self.known, &path), node(&now, &path));
            let wanted = wanted(layout, approved, &path, before, after.as_ref());
            if wanted == after {
                continue;
            }
            let outcome = restore(layout, &path, wanted.as_ref());
            // What went with its folder, such as the files of a removed worktree, has nowhere to go back to.
            let fault = outcome.as_ref().err().map(io::Error::kind);
            let has_gone = matches!(fault, Some(io::ErrorKind::NotFound | io::ErrorKind::NotADirectory));
            match wanted.filter(|_| !has_gone) {
                Some(node) => now.insert(path.clone(), (node, None)),
                None => now.remove(&path),
            };
            let is_dealt_with = reverted.last().is_some_and(|folder| path.starts_with(&folder.path));
            if !has_gone && (!is_dealt_with || !matches!(outcome, Ok(None))) {
                reverted.push(Reverted { path, outcome });
            }
        }
        self.known = now;
        reverted
    }

    fn scan(&self, layout: &Layout) -> Scan {
        let (mut scan, places) = (Scan::new(), &layout.places);
        let mut pending: Vec<_> = layout.protected.iter().filter(|path| !self.exempt.contains(path)).cloned().collect();
        // A link in place of a folder on the way, or a `.git` that is a file, would lead git somewhere unwatched.
        let git_dir = layout.workspace.git_dir();
        let entry = layout.workspace.root.as_ref().map(|root| root.join(".git"));
        let ways = pending.iter().flat_map(|path| path.ancestors().skip(1)).chain(entry.as_deref());
        let ways: BTreeSet<_> =
            ways.filter(|way| places.is_below_writable(way) && Some(*way) != git_dir.as_deref()).collect();
        let mut controls: Vec<_> = ways.into_iter().filter(|way| !is_folder(way)).map(Into::into).collect();
        let is_exposed = |folder: &&PathBuf| places.is(folder, Access::Write) || places.is_below_writable(folder);
        git_dir.iter().filter(is_exposed).for_each(|folder| find_controls(folder, 0, &mut controls));
        let is_allowed = |path: &Path| Some(path) != git_dir.as_deref() && places.is(path, Access::Write);
        controls.retain(|path| places.is_below_writable(path) && !is_allowed(path) && !layout.protected.contains(path));
        pending.extend(controls);
        while let Some(path) = pending.pop() {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            if metadata.is_dir() {
                let is_watched = |entry: &PathBuf| {
                    let is_inert =
                        path.ends_with("hooks") && entry.extension().is_some_and(|extension| extension == "sample");
                    !is_inert && !is_allowed(entry)
                };
                pending.extend(entries(&path).filter(is_watched));
            }
            let node = self.read(&path, &metadata);
            let is_settled = metadata.ctime() + (SETTLED_AFTER.as_secs() as i64) < (ai::now_ms() / 1000) as i64;
            scan.insert(path, (node, is_settled.then(|| stamp(&metadata))));
        }
        scan
    }

    fn read(&self, path: &Path, metadata: &Metadata) -> Node {
        let read = || -> io::Result<Node> {
            let mut bytes = Vec::new();
            open_resolved(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
            Ok(Node::File { bytes: bytes.into(), mode: metadata.mode(), links: metadata.nlink() })
        };
        let node = match self.known.get(path) {
            Some((known, Some(was))) if *was == stamp(metadata) => Some(known.clone()),
            _ if metadata.is_dir() => Some(Node::Folder),
            _ if metadata.is_symlink() => fs::read_link(path).ok().map(Node::Link),
            _ => (metadata.is_file() && metadata.len() <= MAX_FILE_BYTES).then(read).and_then(Result::ok),
        };
        node.unwrap_or_else(|| Node::Opaque(stamp(metadata)))
    }
}

/// What a path that has changed should hold now.
fn wanted(
    layout: &Layout,
    approved: &[&Path],
    path: &Path,
    before: Option<Node>,
    after: Option<&Node>,
) -> Option<Node> {
    let is_gits_own = !layout.protected.iter().any(|protected| path.starts_with(protected));
    let is_named = |names: &[&str]| is_gits_own && names.iter().any(|name| path.ends_with(name));
    let is_approved = |file: &&Path| *file == path || after == Some(&Node::Folder) && file.starts_with(path);
    match (&before, after, &layout.git) {
        _ if approved.iter().any(is_approved) => after.cloned(),
        // `git init` and `git worktree add` make these.
        (None, Some(Node::Folder), _) if path.ends_with("hooks") => after.cloned(),
        (None, Some(Node::File { bytes, .. }), _)
            if is_named(&["commondir"]) && **bytes == *b"../..\n" && in_worktrees(path) =>
        {
            after.cloned()
        }
        (None | Some(Node::File { .. }), Some(Node::File { bytes, mode, links: 1 }), Some(git))
            if is_named(&GIT_CONFIGS) =>
        {
            let old = if let Some(Node::File { bytes, .. }) = &before { Some(&**bytes) } else { None };
            let in_git_dir = layout.workspace.git_dir().and_then(|folder| path.strip_prefix(folder).ok());
            let is_submodules = in_git_dir.is_some_and(|rest| rest.starts_with("modules") && rest.ends_with("config"));
            match shelf(layout).and_then(|scratch| git_config::sanitise(git, old, bytes, is_submodules, &scratch)) {
                Ok(Some(clean)) => Some(Node::File { bytes: clean.into(), mode: *mode, links: 1 }),
                Ok(None) => after.cloned(),
                Err(_) => before,
            }
        }
        (Some(Node::Opaque(_)), ..) => None,
        _ => before,
    }
}

/// Moves what is there to the shelf, then puts `wanted` in its place.
fn restore(layout: &Layout, path: &Path, wanted: Option<&Node>) -> io::Result<Option<PathBuf>> {
    let place = Anchored::new(path, false)?;
    let mut copy = None;
    if place.symlink_metadata().is_ok() {
        let folder = tempfile::Builder::new().prefix(&format!("{}-", ai::now_ms())).tempdir_in(shelf(layout)?)?.keep();
        let kept = copy.insert(folder.join(path.file_name().unwrap_or_default()));
        // A command may have made the folder read-only, to keep its work in place.
        let parent = place.parent().unwrap_or(&place);
        _ = parent
            .metadata()
            .and_then(|found| fs::set_permissions(parent, Permissions::from_mode(found.mode() | 0o700)));
        if fs::rename(&*place, &*kept).is_err() {
            copy_tree(&place, kept)?;
            if is_folder(&place) { fs::remove_dir_all(&*place) } else { fs::remove_file(&*place) }?;
        }
    }
    match wanted {
        Some(Node::Folder) => fs::create_dir(&*place)?,
        Some(Node::Link(target)) => symlink(target, &*place)?,
        Some(Node::File { bytes, mode, .. }) => {
            let mut file = File::create_new(&*place)?;
            file.write_all(bytes).and_then(|()| file.set_permissions(Permissions::from_mode(*mode)))?;
        }
        Some(Node::Opaque(_)) | None => {}
    }
    Ok(copy)
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    match from.symlink_metadata()?.file_type() {
        kind if kind.is_symlink() => symlink(fs::read_link(from)?, to),
        kind if kind.is_file() => fs::copy(from, to).map(drop),
        kind if kind.is_dir() => {
            fs::create_dir(to)?;
            entries(from).try_for_each(|entry| copy_tree(&entry, &to.join(entry.file_name().unwrap_or_default())))
        }
        _ => Ok(()),
    }
}

/// Where reverted changes are kept, out of commands' reach.
fn shelf(layout: &Layout) -> io::Result<PathBuf> {
    let folder = layout.private.with_file_name("reverted");
    disk::create_private(&folder).map(|()| folder)
}

/// What git obeys in a git directory and in those of its worktrees and submodules, and what stands in for any of them.
fn find_controls(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    let Ok(metadata) = folder.symlink_metadata() else { return };
    if !metadata.is_dir() {
        return found.extend((depth == 0 || metadata.is_symlink()).then(|| folder.into()));
    }
    // A submodule's name may hold slashes, so its directory can lie further down.
    let below = if depth == 0 || depth > 1 && folder.join("HEAD").exists() {
        found.extend(GIT_CONFIGS.iter().chain(&["commondir", "hooks"]).map(|name| folder.join(name)));
        vec![folder.join("worktrees"), folder.join("modules")]
    } else {
        entries(folder).collect()
    };
    if depth < MAX_SUBMODULE_DEPTH {
        below.iter().for_each(|folder| find_controls(folder, depth + 1, found));
    }
}

fn in_worktrees(path: &Path) -> bool {
    path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("worktrees"))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}
