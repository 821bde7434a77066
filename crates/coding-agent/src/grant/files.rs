//! The grant's check of each path that a file tool is given.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use crate::api::{ApprovalRequest, Rule};
use crate::config::Folders;
use crate::grant::approvals::flag;
use crate::grant::{Access, Grant, real_path};

/// What git runs or obeys, by its name anywhere in a git directory.
const GIT_CONTROLS: [&str; 5] = ["hooks", "config", "config.worktree", "commondir", "gitdir"];
const ENV_TEMPLATES: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];

/// Proof that a path was resolved and may be read. Only [`Grant::readable`] makes one.
#[derive(Debug)]
pub(crate) struct ReadablePath(PathBuf);

/// Proof that a path was resolved and may be written. Only [`Grant::writable`] makes one.
#[derive(Debug)]
pub(crate) struct WritablePath(PathBuf);

impl Grant {
    pub(crate) async fn readable(&self, path: &str, cancel: &CancellationToken) -> Result<ReadablePath, String> {
        let (named, path) = (Path::new(path), self.resolve(path)?);
        if self.needs_consent(&path) || self.needs_consent_as(named, &path) {
            let shown = self.display(&path);
            let request = ApprovalRequest {
                action: format!("read {shown}"),
                detail: path.display().to_string(),
                reason: "Files like this often hold secrets.".into(),
                flag: flag("--allow-read", &shown),
                rules: vec![Rule::Read { path: path.clone() }],
            };
            self.approvals.ask(request, cancel).await?;
        }
        Ok(ReadablePath(path))
    }

    /// `diff` gives the change to the resolved path, and is called only if the user has to be asked.
    pub(crate) async fn writable(
        &self,
        path: &str,
        cancel: &CancellationToken,
        diff: impl FnOnce(&Path) -> String,
    ) -> Result<WritablePath, String> {
        let path = self.resolve(path)?;
        if self.mandate().is_some_and(|mandate| mandate.forbids(&path)) {
            return Err(format!("Denied: {} is not this run's to change.", self.display(&path)));
        }
        let approve = |path: PathBuf| {
            self.sites_in_reach().iter().for_each(|site| site.watch().approve(&path));
            Ok(WritablePath(path))
        };
        let Some(reason) = self.why_not_writable(&path) else {
            // A worker's commands may be watched although this session's are not.
            return if self.is_confined() { Ok(WritablePath(path)) } else { approve(path) };
        };
        let rule = Rule::Write { path: path.clone() };
        if !self.approvals.has(|known| *known == rule) {
            let shown = self.display(&path);
            let (action, flag) = (format!("write {shown}"), flag("--allow-write", &shown));
            self.approvals
                .ask(
                    ApprovalRequest { action, detail: diff(&path), reason: reason.into(), flag, rules: vec![rule] },
                    cancel,
                )
                .await?;
        }
        approve(path)
    }

    /// Tells, cheaply enough for each entry of a walk below `root`, whether the entry is hidden from the model.
    pub(crate) fn hider<'a>(&'a self, root: &Path) -> impl Fn(&Path) -> bool + Sync + use<'a> {
        let may_hide = self.layout().is_some_and(|layout| {
            let mut hidden = layout.places.with(Access::None).chain([Path::new("/proc")]);
            hidden.any(|place| place.starts_with(root))
        });
        move |path| if may_hide { self.is_hidden(path) } else { self.is_confined() && self.denied.matches(path) }
    }

    /// Whether a file's content must wait for the user's word.
    pub(crate) fn needs_consent(&self, path: &Path) -> bool {
        self.needs_consent_as(path, path)
    }

    /// `named` is the file itself, or a link to it.
    fn needs_consent_as(&self, named: &Path, path: &Path) -> bool {
        is_env_file(named) && self.is_confined() && path.is_file() && !self.approvals.allow_reading(path)
    }

    /// Whether pi must keep no copy of a file, whatever the sandbox mode and whatever the model may read.
    pub(crate) fn may_hold_secrets(&self, path: &Path) -> bool {
        is_env_file(path) || self.survey().places.access(path) == Access::None || self.denied.matches(path)
    }

    pub(crate) fn is_hidden(&self, path: &Path) -> bool {
        // A process's folder gives away its environment and memory.
        let process =
            path.strip_prefix("/proc").ok().and_then(|rest| rest.iter().next()?.to_str()?.parse::<u32>().ok());
        self.layout().is_some_and(|layout| {
            process.is_some() || layout.places.access(path) == Access::None || self.denied.matches(path)
        })
    }

    pub(crate) fn why_not_writable(&self, path: &Path) -> Option<&'static str> {
        let layout = self.layout()?;
        let is_protected = || layout.protected.iter().any(|protected| path.starts_with(protected));
        // Only the part below the writable place counts, since the user may have allowed one inside such a folder.
        let place = layout.places.with(Access::Write).filter(|place| path.starts_with(place)).last();
        // The git directory of a submodule, or of a bare repository's worktree, goes by another name.
        let start = Path::new(if place == layout.workspace.git_dir().as_deref() { ".git" } else { "" });
        let below = place.and_then(|place| path.strip_prefix(place).ok());
        let is_control = || below.is_some_and(|below| is_configuration(&start.join(below)));
        match layout.places.access(path) {
            _ if is_protected() || is_control() => Some("What is written there would later run outside the sandbox."),
            Access::Write => None,
            _ => Some("It is outside the workspace."),
        }
    }

    /// Refuses what is hidden, which no approval can reveal.
    pub(super) fn resolve(&self, path: &str) -> Result<PathBuf, String> {
        let cwd = self.cwd();
        let mut given = cwd.join(Folders::expand_home(path));
        // Users mention files as `@name`, and models copy that. A real `@types` folder still wins.
        if let Some(mentioned) = path.strip_prefix('@')
            && !cwd.join(path.split('/').next().unwrap_or(path)).exists()
            && cwd.join(Folders::expand_home(mentioned)).exists()
        {
            given = cwd.join(Folders::expand_home(mentioned));
        }
        let resolved = real_path(&given).map_err(|error| format!("Cannot resolve {path}: {error}."))?;
        let shown = || self.display(&resolved);
        if self.is_confined() && (self.denied.matches(&given) || self.denied.matches(&resolved)) {
            return Err(format!("Denied: the user keeps {} from you, with `sandbox.deny`.", shown()));
        }
        if self.is_hidden(&resolved) {
            self.approvals.tell(format!(
                "kept {} from the model; `{}` would allow it",
                shown(),
                flag("--allow-read", &shown())
            ));
            return Err(format!("Denied: {} may hold credentials, so the sandbox keeps it from you.", shown()));
        }
        Ok(resolved)
    }
}

pub(crate) fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_template = || name.split('.').any(|part| ENV_TEMPLATES.contains(&part));
    (name == ".envrc" || name.ends_with(".env") || name.starts_with(".env.")) && !is_template()
}

/// Whether a path is pi's or git's configuration, in any project.
pub(super) fn is_configuration(path: &Path) -> bool {
    let is = |part: &OsStr, name: &str| part.eq_ignore_ascii_case(name);
    let mut in_git = path.iter().skip_while(|part| !is(part, ".git")).skip(1);
    path.iter().any(|part| is(part, ".pi"))
        || path.file_name().is_some_and(|name| is(name, ".git"))
        || in_git.any(|part| GIT_CONTROLS.iter().any(|name| is(part, name)))
}

impl ReadablePath {
    pub(crate) fn into_path(self) -> PathBuf {
        self.0
    }
}

impl WritablePath {
    pub(crate) fn into_path(self) -> PathBuf {
        self.0
    }
}
