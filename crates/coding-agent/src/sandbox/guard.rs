//! Notices changes to protected paths and puts them back. It covers what the kernel cannot refuse: a path that does
//! not exist yet, a git configuration that may change in harmless ways, and everything where there are no mounts.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::config::Folders;
use crate::grant::{Access, Anchored, Layout, open_resolved};
use crate::sandbox::git_config;

/// A larger file is known by its times alone, and one that changes is taken away, not restored.
const MAX_FILE_BYTES: u64 = 8 << 20;
/// File times are coarse, so they prove nothing about a file that was this new when it was read.
const SETTLED_AFTER: Duration = Duration::from_secs(2);
const GIT_CONFIGS: [&str; 2] = ["config", "config.worktree"];
const MAX_SUBMODULE_DEPTH: usize = 12;

#[derive(Default)]
pub(super) struct Guard {
    /// The protected paths that the kernel looks after.
    exempt: Vec<PathBuf>,
    baseline: Scan,
}

pub(super) struct Reverted {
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

impl Guard {
    pub(super) fn record(&mut self, layout: &Layout, is_exempt: impl Fn(&Path) -> bool) {
        self.exempt = layout.protected.iter().filter(|path| is_exempt(path)).cloned().collect();
        self.baseline = self.scan(layout);
    }

    pub(super) fn put_back(&self, layout: &Layout) -> Vec<Reverted> {
        let now = self.scan(layout);
        let node = |scan: &'_ Scan, path: &Path| scan.get(path).map(|(node, _)| node.clone());
        let mut changed: Vec<_> = self
            .baseline
            .keys()
            .chain(now.keys())
            .filter(|path| node(&self.baseline, path) != node(&now, path))
            .collect();
        changed.sort();
        changed.dedup();
        let mut reverted: Vec<Reverted> = Vec::new();
        for path in changed {
            let (before, after) = (node(&self.baseline, path), node(&now, path));
            let is_dealt_with = reverted.last().is_some_and(|folder| path.starts_with(&folder.path));
            let outcome = match wanted(layout, path, before, after.as_ref()) {
                Ok(wanted) if wanted == after => continue,
                Ok(wanted) => restore(layout, path, wanted),
                Err(error) => Err(error),
            };
            // What went with its folder, such as the files of a removed worktree, has nowhere to go back to.
            let has_gone = matches!(&outcome, Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory));
            if !has_gone && (!is_dealt_with || !matches!(outcome, Ok(None))) {
                reverted.push(Reverted { path: path.clone(), outcome });
            }
        }
        reverted
    }

    fn scan(&self, layout: &Layout) -> Scan {
        let (mut scan, mut pending) = (Scan::new(), layout.protected.clone());
        // A `.git` that is a file or a link says where the configuration is.
        pending.extend(layout.workspace.root.iter().map(|root| root.join(".git")).filter(|entry| !is_folder(entry)));
        for git_dir in layout.workspace.git_dir().into_iter().flat_map(|folder| git_dirs(folder, 0)) {
            pending.extend(GIT_CONFIGS.iter().chain(&["commondir", "hooks"]).map(|name| git_dir.join(name)));
        }
        pending.retain(|path| layout.places.is_below_writable(path) && !self.exempt.contains(path));
        pending.retain(|path| {
            layout.protected.contains(path) || layout.places.with(Access::Write).all(|allowed| allowed != path)
        });
        while let Some(path) = pending.pop() {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            if metadata.is_dir() {
                let is_watched = |entry: &PathBuf| {
                    let is_inert =
                        path.ends_with("hooks") && entry.extension().is_some_and(|extension| extension == "sample");
                    !is_inert && layout.places.with(Access::Write).all(|allowed| allowed != entry)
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
        let node = match self.baseline.get(path) {
            Some((known, Some(was))) if *was == stamp(metadata) => Some(known.clone()),
            _ if metadata.is_dir() => Some(Node::Folder),
            _ if metadata.is_symlink() => fs::read_link(path).ok().map(Node::Link),
            _ => (metadata.is_file() && metadata.len() <= MAX_FILE_BYTES).then(read).and_then(Result::ok),
        };
        node.unwrap_or_else(|| Node::Opaque(stamp(metadata)))
    }
}

/// What a path that has changed should hold now.
fn wanted(layout: &Layout, path: &Path, before: Option<Node>, after: Option<&Node>) -> io::Result<Option<Node>> {
    let is_gits_own = !layout.protected.iter().any(|protected| path.starts_with(protected));
    let is_named = |names: &[&str]| is_gits_own && names.iter().any(|name| path.ends_with(name));
    Ok(match (&before, after, &layout.git) {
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
            match git_config::sanitise(git, old, bytes, &shelf(layout)?)? {
                Some(clean) => Some(Node::File { bytes: clean.into(), mode: *mode, links: 1 }),
                None => after.cloned(),
            }
        }
        (Some(Node::Opaque(_)), ..) => None,
        _ => before,
    })
}

/// Moves what is there to the shelf, then puts `wanted` in its place.
fn restore(layout: &Layout, path: &Path, wanted: Option<Node>) -> io::Result<Option<PathBuf>> {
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
            file.write_all(&bytes).and_then(|()| file.set_permissions(Permissions::from_mode(mode)))?;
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
    Folders::create_private(&folder).map(|()| folder)
}

/// A git directory, with those of its worktrees and submodules. A submodule's name may hold slashes.
fn git_dirs(folder: PathBuf, depth: usize) -> Vec<PathBuf> {
    if depth > MAX_SUBMODULE_DEPTH || !is_folder(&folder) {
        return Vec::new();
    }
    let is_git_dir = depth == 0 || folder.join("HEAD").exists();
    let below: Vec<_> = if is_git_dir {
        ["worktrees", "modules"].iter().flat_map(|name| entries(&folder.join(name))).collect()
    } else {
        entries(&folder).collect()
    };
    is_git_dir
        .then_some(folder)
        .into_iter()
        .chain(below.into_iter().flat_map(|folder| git_dirs(folder, depth + 1)))
        .collect()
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
