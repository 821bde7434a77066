//! Runs git on files that a model wrote. It is told where the repository is, and starts no program that is configured.

use std::ffi::OsStr;
use std::io::{self, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::disk::Lock;
use crate::error::Error;
use crate::git::{self, Git};
use crate::lanes::{Plan, record};

/// With a commit's id after them, these are names of it to git, which then labels a conflict's sides with them.
pub(super) const SIDES: [&str; 2] = ["yours-0-g", "incoming-0-g"];
const SETTINGS: [(&str, &str); 2] = [("submodule.recurse", "false"), ("core.ignoreStat", "false")];
const IDENTITY: [(&str, &str); 2] = [("user.name", "pi"), ("user.email", "pi@localhost")];
const INDEX_PATIENCE: Duration = Duration::from_secs(2);
const INDEX_POLL: Duration = Duration::from_millis(25);

/// Whoever has one holds the lane's lock.
#[derive(Clone)]
pub(super) struct Plumbing {
    git: Git,
    pub git_dir: PathBuf,
    pub work_tree: PathBuf,
    settings: Vec<(String, String)>,
    /// The content filters that are configured, all of which are switched off.
    pub filters: Vec<String>,
    /// It is also git's input, so a git that outlives pi keeps the lane locked.
    lock: Rc<Lock>,
}

impl Plumbing {
    /// For the user's checkout.
    pub(super) fn lock(plan: &Plan) -> Result<Self, Error> {
        let missing = || Error::usage("a worktree needs git", "install git 2.38 or later, outside the workspace");
        let mut plumbing = Self {
            git: plan.home.layout.git.clone().ok_or_else(missing)?,
            git_dir: git::own_dir(&plan.repository.root),
            work_tree: plan.repository.root.clone(),
            settings: Vec::new(),
            filters: Vec::new(),
            lock: record::lock(&plan.private.join(&plan.name).with_extension("lock"))?.into(),
        };
        plumbing.disarm()?;
        Ok(plumbing)
    }

    /// For another worktree of the repository, where the configuration may differ.
    pub(super) fn at(&self, git_dir: &Path, work_tree: &Path) -> Result<Self, Error> {
        let mut other = Self { git_dir: git_dir.into(), work_tree: work_tree.into(), ..self.clone() };
        other.disarm().map(|()| other)
    }

    /// A `.gitattributes` can call on any filter or merge driver, and those may run a script from the worktree.
    fn disarm(&mut self) -> Result<(), Error> {
        self.settings.clear();
        let keys = self.paths(&["config", "--list", "--name-only", "-z"])?;
        let keys: Vec<_> = keys.iter().map(|key| key.to_string_lossy()).collect();
        let unset = IDENTITY.into_iter().filter(|(key, _)| !keys.iter().any(|known| known == key));
        self.settings.extend(unset.chain(SETTINGS).map(|(key, value)| (key.into(), value.into())));
        for key in keys {
            let Some((section, name, field)) = git::parts_of(&key) else { continue };
            let value = match (section, field) {
                ("filter", "clean" | "smudge" | "process" | "required") => {
                    self.filters.push(name.into());
                    String::new()
                }
                ("merge", "driver") => format!("git merge-file -L {} -L base -L {} %A %O %B", SIDES[0], SIDES[1]),
                _ => continue,
            };
            self.settings.push((key.into(), value));
        }
        Ok(())
    }

    /// What it prints, without the line's end.
    pub(super) fn run(&self, args: &[&str]) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.feed(args, &[])?).trim_end().into())
    }

    /// What it prints with `-z`.
    pub(super) fn paths(&self, args: &[&str]) -> Result<Vec<PathBuf>, Error> {
        Ok(split(&self.feed(args, &[])?))
    }

    /// For commands that take `-z --stdin`.
    pub(super) fn for_paths(&self, args: &[&str], paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let input: Vec<_> = paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).collect();
        Ok(split(&self.feed(&[args, &["-z", "--stdin"]].concat(), &input.concat())?))
    }

    /// The id that a name stands for, if any.
    pub(super) fn resolve(&self, name: &str) -> Result<Option<String>, Error> {
        let (is_known, id) = self.ask(&["rev-parse", "--quiet", "--verify", name])?;
        Ok(is_known.then(|| String::from_utf8_lossy(&id).trim_end().into()))
    }

    /// The branch that is checked out, by its full name.
    pub(super) fn head(&self) -> Result<Option<String>, Error> {
        let (is_branch, name) = self.ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(is_branch.then(|| String::from_utf8_lossy(&name).trim_end().into()))
    }

    pub(super) fn changes(&self, from: &str, to: &str) -> Result<Vec<PathBuf>, Error> {
        self.paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to, "--"])
    }

    pub(super) fn commit(&self, tree: &str, parent: &str, message: &str) -> Result<String, Error> {
        let message = format!("{}\n", message.trim().replace('\0', ""));
        let id = self.feed(&["commit-tree", "--no-gpg-sign", "-p", parent, tree], message.as_bytes())?;
        Ok(String::from_utf8_lossy(&id).trim_end().into())
    }

    /// For commands whose status 1 means no.
    pub(super) fn ask(&self, args: &[&str]) -> Result<(bool, Vec<u8>), Error> {
        match self.output(args, &[]) {
            Ok(output) if matches!(output.status.code(), Some(0 | 1)) => Ok((output.status.success(), output.stdout)),
            other => Err(self.failure(args, other)),
        }
    }

    fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>, Error> {
        match self.output(args, input) {
            Ok(output) if output.status.success() => Ok(output.stdout),
            other => Err(self.failure(args, other)),
        }
    }

    /// Any `git status`, such as an editor's, locks the index for a moment, and git does not wait for that lock.
    fn output(&self, args: &[&str], input: &[u8]) -> io::Result<Output> {
        let deadline = Instant::now() + INDEX_PATIENCE;
        loop {
            let output = self.attempt(args, input)?;
            if !is_locked_out(&output) || Instant::now() >= deadline {
                return Ok(output);
            }
            std::thread::sleep(INDEX_POLL);
        }
    }

    fn attempt(&self, args: &[&str], input: &[u8]) -> io::Result<Output> {
        let mut stdin = self.lock.file().try_clone()?;
        stdin.set_len(0).and_then(|()| stdin.write_all_at(input, 0)).and_then(|()| stdin.rewind())?;
        let mut command = self.git.at(&self.git_dir, &self.work_tree);
        // A partial clone would otherwise fetch, with a program that its configuration names.
        command.args(args).env("GIT_ALLOW_PROTOCOL", "").envs(git::as_variables(&self.settings));
        // In a group of its own, Ctrl+C does not stop it halfway through the user's files.
        command.stdin(stdin).stderr(Stdio::piped()).process_group(0).output()
    }

    fn failure(&self, args: &[&str], outcome: io::Result<Output>) -> Error {
        let cause =
            outcome.map_or_else(|error| error.to_string(), |output| String::from_utf8_lossy(&output.stderr).into());
        let cause: String = cause.trim().chars().take(1000).collect();
        let message = format!("`git {}` failed in {}: {cause}", args[0], self.work_tree.display());
        Error::failed(message, "put that right and try again; worktrees need git 2.38 or later")
    }
}

/// Git takes the index's lock before it changes anything. `update-index -q` fails on it without a word.
fn is_locked_out(output: &Output) -> bool {
    let said = String::from_utf8_lossy(&output.stderr);
    output.status.code() == Some(128) && (said.is_empty() || said.contains("index.lock"))
}

pub(super) fn split(output: &[u8]) -> Vec<PathBuf> {
    let fields = output.split(|&byte| byte == 0).filter(|field| !field.is_empty());
    fields.map(|field| OsStr::from_bytes(field).into()).collect()
}

pub(super) fn shown(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| path.to_string_lossy().into()).collect()
}
