//! The repository that a run works in, as the host's git sees it. That git starts nothing that a model could choose.

mod baseline;
mod push;
mod verify;
mod withdraw;

use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::error::Error;
use crate::git::{self, Git};

pub(super) use baseline::Baseline;
pub(super) use push::Pushed;
pub(super) use verify::PROTECTED;
pub(super) use withdraw::Leftovers;

/// Of every run's committer.
const DOMAIN: &str = "@pi.invalid";
/// Each would start a program, or leave one running.
const SETTINGS: [(&str, &str); 10] = [
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("commit.gpgSign", "false"),
    ("log.showSignature", "false"),
    ("gpg.program", "/dev/null"),
    ("gpg.ssh.program", "/dev/null"),
    ("gpg.x509.program", "/dev/null"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("submodule.recurse", "false"),
];
/// These run none of the repository's files, and without them a file would be committed whole or in the clear.
const KEPT_FILTERS: [&str; 2] = ["lfs", "git-crypt"];

pub(super) struct Checkout {
    git: Git,
    pub root: PathBuf,
    git_dir: PathBuf,
    /// The keys of git's configuration, as it was before the run.
    keys: Vec<String>,
    identity: String,
}

impl Checkout {
    /// `identity` is the name that the run commits under.
    pub(super) fn open(root: &Path, identity: String) -> Result<Self, Error> {
        let missing = || Error::usage("a run needs git", "install git 2.38 or later, outside the repository");
        let git = Git::find(|path| path.starts_with(root)).ok_or_else(missing)?;
        let mut checkout = Self { git, root: root.into(), git_dir: git::own_dir(root), keys: Vec::new(), identity };
        checkout.keys = checkout.fields(&["config", "--list", "--name-only", "-z"])?;
        Ok(checkout)
    }

    /// For every command of the run: who commits, with no key to sign with.
    pub(super) fn identity_variables(&self) -> Vec<(String, String)> {
        let has_author = ["user.name", "user.email"].iter().all(|key| self.keys.iter().any(|known| known == key));
        let roles = ["COMMITTER"].into_iter().chain((!has_author).then_some("AUTHOR"));
        let of =
            |role| [(format!("GIT_{role}_NAME"), self.identity.clone()), (format!("GIT_{role}_EMAIL"), self.email())];
        roles.flat_map(of).chain(git::as_variables(&[("commit.gpgSign".into(), "false".into())])).collect()
    }

    /// For a git that may start no program. If it `is_adding`, it fails on a file whose filter is switched off.
    pub(super) fn disarming_variables(&self, is_adding: bool) -> Vec<(String, String)> {
        let mut settings: Vec<(String, String)> = SETTINGS.map(|(key, value)| (key.into(), value.into())).into();
        for (section, name, field) in self.keys.iter().filter_map(|key| git::parts_of(key)) {
            match (section, field) {
                ("filter", "clean" | "smudge" | "process") if !KEPT_FILTERS.contains(&name) => {
                    settings.push((format!("filter.{name}.{field}"), String::new()));
                    settings.push((format!("filter.{name}.required"), is_adding.to_string()));
                }
                ("hook", "command") => settings.push((format!("hook.{name}.enabled"), "false".into())),
                _ => {}
            }
        }
        let fixed = [
            ("GIT_EDITOR", ":"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_ALLOW_PROTOCOL", ""),
            // Either could make one commit pass for another.
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_GRAFT_FILE", "/dev/null/none"),
        ];
        let fixed = fixed.map(|(name, value)| (name.into(), value.into()));
        [self.identity_variables(), git::as_variables(&settings), fixed.into()].concat()
    }

    pub(super) fn head(&self) -> Result<String, Error> {
        let none = || Error::usage(format!("{} has no commit yet", self.root.display()), "make a first commit");
        self.ask(&["rev-parse", "--quiet", "--verify", "HEAD^{commit}"])?.ok_or_else(none)
    }

    /// Whether a commit is in the history of what is checked out.
    pub(super) fn has(&self, commit: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", commit, "HEAD"]).is_ok()
    }

    fn email(&self) -> String {
        format!("{}{DOMAIN}", self.identity)
    }

    /// By its full name. `None` if HEAD is detached.
    fn branch(&self) -> Result<Option<String>, Error> {
        self.ask(&["symbolic-ref", "--quiet", "HEAD"])
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.git.at(&self.git_dir, &self.root);
        command.args(args).envs(self.disarming_variables(false)).env("GIT_LITERAL_PATHSPECS", "1");
        // In a group of its own, Ctrl+C does not stop it halfway through the user's files.
        command.stderr(Stdio::piped()).process_group(0);
        command
    }

    fn run(&self, args: &[&str]) -> Result<String, Error> {
        self.finish(self.command(args), args[0], &[])
    }

    /// What it prints with `-z`.
    fn fields(&self, args: &[&str]) -> Result<Vec<String>, Error> {
        Ok(self.run(args)?.split('\0').filter(|field| !field.is_empty()).map(Into::into).collect())
    }

    /// For commands whose status 1 means that there is none.
    fn ask(&self, args: &[&str]) -> Result<Option<String>, Error> {
        match self.command(args).output() {
            Ok(output) if output.status.code() == Some(1) => Ok(None),
            output => self.printed(args[0], output).map(Some),
        }
    }

    /// `paths` are its input, as `-z` wants them.
    fn finish(&self, mut command: Command, verb: &str, paths: &[String]) -> Result<String, Error> {
        let mut run = || {
            if !paths.is_empty() {
                let mut input = tempfile::tempfile()?;
                input.write_all((paths.join("\0") + "\0").as_bytes()).and_then(|()| input.rewind())?;
                command.stdin(input);
            }
            command.output()
        };
        self.printed(verb, run())
    }

    fn printed(&self, verb: &str, output: std::io::Result<std::process::Output>) -> Result<String, Error> {
        let cause = match output {
            Ok(output) if output.status.success() => {
                return Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into());
            }
            Ok(output) => agent::excerpt(String::from_utf8_lossy(&output.stderr).trim(), 1000).into(),
            Err(error) => error.to_string(),
        };
        Err(Error::failed(
            format!("`git {verb}` failed in {}: {cause}", self.root.display()),
            "put that right, and run again",
        ))
    }
}
