//! Which changes to a repository's configuration are harmless: those that name no program, file or address.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::git::Git;

/// `*` stands for a subsection or a name.
const HARMLESS: &str = "\
    branch.*.* user.name user.email pull.rebase pull.ff push.default push.autosetupremote commit.gpgsign tag.gpgsign \
    init.defaultbranch color.* advice.* gc.auto remote.*.fetch submodule.active submodule.*.active \
    core.repositoryformatversion core.filemode core.logallrefupdates core.ignorecase core.precomposeunicode core.symlinks \
    rerere.* merge.conflictstyle merge.ff rebase.autostash rebase.autosquash fetch.prune remote.*.tagopt core.quotepath \
    core.autocrlf core.eol core.sparsecheckout core.sparsecheckoutcone index.sparse \
    extensions.objectformat extensions.refstorage extensions.worktreeconfig lfs.repositoryformatversion";
/// These say where a repository is and came from. Setting one for the first time redirects nothing.
const HARMLESS_AT_FIRST: &str = "core.bare remote.*.url submodule.*.url";
/// A submodule's configuration names its folder.
const HARMLESS_IN_NEW_SUBMODULE: &str = "core.worktree";

type Entries = BTreeMap<String, Vec<String>>;

/// `None` if all that changed is harmless. Otherwise `before`, with only the harmless changes made to it.
pub(super) fn sanitise(
    git: &Git,
    before: Option<&[u8]>,
    after: &[u8],
    is_submodules: bool,
    scratch: &Path,
) -> io::Result<Option<Vec<u8>>> {
    let (kept, changed) = (file_with(before.unwrap_or_default(), scratch)?, file_with(after, scratch)?);
    let (Some(old), Some(new)) = (entries(git, kept.path()), entries(git, changed.path())) else {
        return Ok(Some(before.unwrap_or_default().into()));
    };
    let mut keys: Vec<_> = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)).collect();
    keys.sort();
    keys.dedup();
    let values = |key: &str| new.get(key).map_or(&[][..], Vec::as_slice);
    let (harmless, harmful): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| {
        // A branch may track an address in place of a remote's name.
        let is_address = key.starts_with("branch.")
            && key.ends_with("remote")
            && values(key).iter().any(|value| value.contains([':', '/']));
        is_among(HARMLESS, key) && !is_address
            || is_among(HARMLESS_AT_FIRST, key) && (!old.contains_key(*key) || values(key).is_empty())
            || is_among(HARMLESS_IN_NEW_SUBMODULE, key) && is_submodules && before.is_none()
    });
    if harmful.is_empty() {
        return Ok(None);
    }
    let file = kept.path().to_string_lossy();
    for key in harmless {
        git.config_quietly(&["--file", &file, "--unset-all", "--", key]);
        values(key).iter().for_each(|value| git.config_quietly(&["--file", &file, "--add", "--", key, value]));
    }
    std::fs::read(kept.path()).map(Some)
}

fn file_with(bytes: &[u8], folder: &Path) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes).map(|()| file)
}

fn entries(git: &Git, file: &Path) -> Option<Entries> {
    let mut entries = Entries::new();
    for field in git.config(Path::new("/"), &["--file", &file.to_string_lossy(), "--no-includes", "--list"])? {
        let (key, value) = field.split_once('\n').unwrap_or((&field, "true"));
        entries.entry(key.into()).or_default().push(value.into());
    }
    Some(entries)
}

fn is_among(patterns: &str, key: &str) -> bool {
    patterns.split_whitespace().any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => key.starts_with(start) && (end.ends_with('*') || key.ends_with(end)),
        None => pattern == key,
    })
}
