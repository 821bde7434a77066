//! What holds a session that nobody watches, on top of its tools and its sandbox.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::profile::Kind;
use crate::grant::{Access, Grant, Places, Secrets};

/// Each is a mount of its own.
const MAX_MOUNTS: usize = 500;

/// Under one, nothing that the user has approved before counts, and commands get only harmless variables.
#[derive(Debug, Clone, Default)]
pub struct Mandate {
    /// The subcommands of git that `run_process` may run, each with only its harmless options.
    pub(crate) git: Vec<String>,
    /// The programs that it may run with any arguments.
    pub(crate) programs: Vec<String>,
    /// No file tool writes at or below these.
    pub(crate) off_limits: Vec<PathBuf>,
    /// Nor at these, which commands cannot change either.
    pub(crate) read_only: Vec<PathBuf>,
    /// For every command.
    pub(crate) variables: Vec<(String, String)>,
    /// For the git of `git`, so that it starts no other program.
    pub(crate) git_variables: Vec<(String, String)>,
    pub(crate) secrets: Arc<Secrets>,
}

impl Grant {
    pub(super) fn under_mandate(mut self, mandate: &Arc<Mandate>) -> Self {
        const TOOL: &str = "run_process";
        let executables = mandate.executables();
        if !executables.is_empty() && self.profile().is_none_or(|profile| profile.admits(Kind::Tools, &[TOOL])) {
            self.tools.push(TOOL.into());
            self.named_tools.push(TOOL.into());
        }
        self.execution.allowed_executables = executables;
        self.secrets = mandate.secrets.clone();
        self.mandate = Some(mandate.clone());
        let mandate = mandate.clone();
        self.with_layout(move |mut layout| {
            mandate.narrow(&mut layout.places);
            layout
        })
    }
}

impl Mandate {
    pub(super) fn forbids(&self, path: &Path) -> bool {
        self.off_limits.iter().chain(&self.read_only).any(|place| path.starts_with(place))
    }

    fn narrow(&self, places: &mut Places) {
        let is_itself = |path: &&PathBuf| path.canonicalize().is_ok_and(|real| real == **path);
        for path in self.read_only.iter().filter(is_itself).take(MAX_MOUNTS) {
            if places.access(path) == Access::Write {
                places.add(path, Access::Read);
            }
        }
    }

    fn executables(&self) -> Vec<String> {
        let git = self.holds_git().then(|| "git".into());
        self.programs.iter().cloned().chain(git).collect()
    }

    pub(crate) fn holds_git(&self) -> bool {
        !self.git.is_empty() && !self.programs.iter().any(|program| program == "git")
    }
}
