//! Finds a folder's repository, and runs git so that nothing a model wrote gets to run with it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::process::search_path;

/// Each of these would let a repository's own files name a program to run.
const SWITCHED_OFF: [&str; 2] = ["core.fsmonitor=false", "core.hooksPath=/dev/null"];

/// Set when pi is started from a hook or an alias. They would lead git elsewhere.
pub(crate) const REDIRECTIONS: [&str; 5] =
    ["GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE", "GIT_CONFIG_PARAMETERS"];
/// What git leaves in its directory while each is under way.
const OPERATIONS: [(&str, &str); 6] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];

#[derive(Debug, Clone)]
pub(crate) struct Repository {
    pub root: PathBuf,
    /// Where objects, hooks and configuration are: `.git`, or the main worktree's or the superproject's.
    pub common_dir: PathBuf,
}

impl Repository {
    /// The nearest one at or above `folder`.
    pub(crate) fn around(folder: &Path) -> Option<Self> {
        // Other agents' sandboxes leave a `.git` with nothing in it, even in /tmp.
        let is_real =
            |entry: PathBuf| entry.symlink_metadata().is_ok_and(|found| !found.is_dir() || entry.join("HEAD").exists());
        let root = folder.ancestors().find(|folder| is_real(folder.join(".git")))?;
        let entry = root.join(".git");
        let common_dir = if entry.symlink_metadata().ok()?.is_dir() { entry } else { linked_dir(root)? };
        Some(Self { root: root.into(), common_dir })
    }
}

/// The branch that is checked out around `folder`, or the start of the commit's id. It runs no program.
pub fn current_branch(folder: &Path) -> Option<String> {
    let head = read(own_dir(&Repository::around(folder)?.root).join("HEAD"))?;
    let name =
        head.trim().strip_prefix("ref: refs/heads/").map_or_else(|| head.chars().take(7).collect(), String::from);
    // With reftables the file holds only this stand-in.
    Some(name).filter(|name| name != ".invalid")
}

/// Where a checkout's HEAD and index are.
pub(crate) fn own_dir(root: &Path) -> PathBuf {
    let linked = read(root.join(".git")).and_then(|link| Some(root.join(link.strip_prefix("gitdir:")?.trim())));
    linked.unwrap_or_else(|| root.join(".git"))
}

pub(crate) fn operation_under_way(own_dir: &Path) -> Option<&'static str> {
    OPERATIONS.iter().find(|(sign, _)| own_dir.join(sign).exists()).map(|(_, operation)| *operation)
}

/// The section, subsection and name of a key that has all three.
pub(crate) fn parts_of(key: &str) -> Option<(&str, &str, &str)> {
    let (section, rest) = key.split_once('.')?;
    rest.rsplit_once('.').map(|(subsection, name)| (section, subsection, name))
}

/// The variables that give git these settings, over those of any file.
pub(crate) fn as_variables(settings: &[(String, String)]) -> Vec<(String, String)> {
    let pairs = settings.iter().enumerate().flat_map(|(index, (key, value))| {
        [(format!("GIT_CONFIG_KEY_{index}"), key.clone()), (format!("GIT_CONFIG_VALUE_{index}"), value.clone())]
    });
    pairs.chain([("GIT_CONFIG_COUNT".into(), settings.len().to_string())]).collect()
}

/// Follows a `.git` file. It could name any folder, so it is believed only if that folder names it in return.
fn linked_dir(root: &Path) -> Option<PathBuf> {
    let follow = |folder: &Path, target: &str| folder.join(target.trim()).canonicalize().ok();
    let own_dir = follow(root, read(root.join(".git"))?.strip_prefix("gitdir:")?)?;
    if let Some(back) = read(own_dir.join("gitdir")) {
        let worktrees = own_dir.parent().filter(|parent| parent.ends_with("worktrees"))?;
        return (follow(&own_dir, &back)? == root.join(".git")).then(|| worktrees.parent().map(Into::into))?;
    }
    let config = read(own_dir.join("config"))?;
    let back = config.lines().find_map(|line| line.trim().strip_prefix("worktree = "))?;
    (follow(&own_dir, back)? == root && own_dir.join("objects").is_dir()).then_some(own_dir)
}

/// Only a regular file, since a pipe in its place would never end.
pub(crate) fn read(path: PathBuf) -> Option<String> {
    path.is_file().then(|| fs::read_to_string(path).ok()).flatten()
}

/// The git program, if there is one that a sandboxed command could not have put there.
#[derive(Debug, Clone)]
pub(crate) struct Git(PathBuf);

impl Git {
    pub(crate) fn find(is_writable: impl Fn(&Path) -> bool) -> Option<Self> {
        Some(Self(search_path::find("git", is_writable)?.canonicalize().ok()?))
    }

    pub(crate) fn command(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.0);
        command.args(SWITCHED_OFF.iter().flat_map(|setting| ["-c", setting]));
        command.current_dir(folder).stdin(Stdio::null()).stderr(Stdio::null());
        command
    }

    /// Is told where the repository is, and so goes by nothing in the work tree or in pi's environment.
    pub(crate) fn at(&self, git_dir: &Path, work_tree: &Path) -> Command {
        let mut command = self.command(work_tree);
        command.arg("--git-dir").arg(git_dir).arg("--work-tree").arg(work_tree);
        REDIRECTIONS.iter().for_each(|name| _ = command.env_remove(name));
        command
    }

    /// Runs `git config` away from any repository, for its effect on a file that the arguments name.
    pub(crate) fn config_quietly(&self, args: &[&str]) {
        _ = self.command(Path::new("/")).arg("config").args(args).output();
    }

    /// The fields that `git config --null` prints with these arguments. `None` if it fails.
    pub(crate) fn config(&self, folder: &Path, args: &[&str]) -> Option<Vec<String>> {
        let output = self.command(folder).args(["config", "--null"]).args(args).output().ok()?;
        let fields = || String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(Into::into).collect();
        output.status.success().then(fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stand_in_of_a_reftable_is_no_branch() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join(".git")).unwrap();
        for (name, shown) in [("main", Some("main")), (".invalid", None)] {
            fs::write(folder.path().join(".git/HEAD"), format!("ref: refs/heads/{name}\n")).unwrap();
            assert_eq!(current_branch(folder.path()).as_deref(), shown);
        }
    }
}
