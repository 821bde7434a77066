//! Works out a session's places from its workspace, the agent folder and the settings.

use std::path::{Path, PathBuf};

use crate::config::{Folders, SandboxMode};
use crate::git::{Git, Repository};
use crate::grant::{Access, Places, credentials, lanes_folder, real_path};

/// Files of the agent folder that may hold keys. Each is hidden wherever a link takes it.
const AGENT_SECRETS: [&str; 6] =
    ["auth.json", "models.json", "mcp.json", "mcp-auth.json", "settings.json", "unattended.json"];
/// What in the agent folder can widen the sandbox, or is obeyed by later sessions.
const AGENT_CONTROLS: [&str; 10] = [
    "unattended.json",
    "harness-probes.json",
    "settings.json",
    "models.json",
    "mcp.json",
    "mcp-auth.json",
    "trust.json",
    "extensions",
    "profiles",
    "memory",
];
/// Folders of the agent folder that models are meant to read or run.
const AGENT_RESOURCES: [&str; 5] = ["skills", "prompts", "bin", "git", "npm"];
const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// Where a session works.
#[derive(Debug, Clone)]
pub(crate) struct Workspace {
    /// The repository's root, or else the working directory. `None` where that would take in the home folder.
    pub root: Option<PathBuf>,
    pub repository: Option<Repository>,
}

#[derive(Clone)]
pub(crate) struct Layout {
    pub places: Places,
    pub workspace: Workspace,
    /// What lies in writable folders but would later run, or be obeyed, outside the sandbox.
    pub protected: Vec<PathBuf>,
    /// For caches that commands write.
    pub private: PathBuf,
    pub temporary: PathBuf,
    pub git: Option<Git>,
}

/// The one place that a worker may write in.
#[derive(Clone)]
pub(super) enum Plot {
    Folder(PathBuf),
    /// A worktree of the root's repository.
    Lane(PathBuf),
}

impl Plot {
    pub(super) fn path(&self) -> &Path {
        let (Self::Folder(path) | Self::Lane(path)) = self;
        path
    }
}

impl Workspace {
    pub(crate) fn around(cwd: &Path) -> Self {
        let repository = Repository::around(cwd).filter(|repository| is_narrow(&repository.root));
        let root = repository.as_ref().map_or(cwd, |repository| &repository.root);
        Self { root: is_narrow(root).then(|| root.into()), repository }
    }

    /// What pi or git would later run or obey.
    fn controls(&self, git: Option<&Git>) -> Vec<PathBuf> {
        let configured = git.zip(self.repository.as_ref()).map(|(git, repository)| configured_by_path(git, repository));
        let own = self.root.iter().map(|root| root.join(".pi"));
        own.chain(self.git_dir().map(|folder| folder.join("hooks"))).chain(configured.into_iter().flatten()).collect()
    }

    /// Where git keeps its configuration, or would if a repository were made here.
    pub(crate) fn git_dir(&self) -> Option<PathBuf> {
        self.repository
            .as_ref()
            .map(|repository| repository.common_dir.clone())
            .or_else(|| Some(self.root.as_ref()?.join(".git")))
    }
}

impl Layout {
    pub(super) fn survey(folders: &Folders, mode: SandboxMode, readable: &[PathBuf], writable: &[PathBuf]) -> Self {
        let mut places = Places::default();
        places.add(Path::new("/"), Access::Read);
        let agent = real_path(&folders.agent).unwrap_or_else(|_| folders.agent.clone());
        let state = real_path(&folders.state()).unwrap_or_else(|_| folders.state());
        let private = state.join("cache");
        let workspace = Workspace::around(&folders.cwd);
        let is_writing = mode != SandboxMode::ReadOnly;
        let shared = if is_writing { temporary_folders(&[&agent]) } else { Vec::new() };
        let temporary = shared.first().cloned().unwrap_or_else(|| private.join("tmp"));
        if is_writing {
            let git_dir = workspace.repository.as_ref().map(|repository| &repository.common_dir);
            shared.iter().chain(&workspace.root).chain(git_dir).for_each(|folder| places.add(folder, Access::Write));
        }
        credentials::stores(home().as_deref()).iter().for_each(|store| places.add(store, Access::None));
        places.add(&agent, Access::None);
        AGENT_SECRETS.iter().for_each(|name| places.add(&agent.join(name), Access::None));
        let resources = AGENT_RESOURCES
            .map(|name| agent.join(name))
            .into_iter()
            .chain([state.join("output"), lanes_folder(folders)]);
        for folder in resources.filter_map(|folder| real_path(&folder).ok()).chain(readable.iter().cloned()) {
            if places.access(&folder) == Access::None {
                places.add(&folder, Access::Read);
            }
        }
        places.add(&private, Access::Write);
        if is_writing {
            writable.iter().for_each(|path| places.add(path, Access::Write));
        }

        let git = Git::find(|path| places.access(path) == Access::Write);
        let protected = [vec![folders.project()], workspace.controls(git.as_ref())].concat();
        Self { places, workspace, protected, private, temporary, git }.protecting(folders)
    }

    /// This layout with nothing writable but `plot`, temporary folders and caches; with no plot, only the caches.
    pub(super) fn narrowed(&self, folders: &Folders, plot: Option<&Plot>) -> Self {
        let (mut places, private, git) = (self.places.clone(), self.private.clone(), self.git.clone());
        places.retain(|path, access| access != Access::Write || path == private);
        let (mut workspace, mut protected) = (self.workspace.clone(), Vec::new());
        let home = self.workspace.root.as_deref();
        match plot {
            Some(Plot::Lane(lane)) => {
                let below = self.protected.iter().filter_map(|path| path.strip_prefix(home?).ok());
                protected.extend(below.filter(|path| !path.starts_with(".git")).map(|path| lane.join(path)));
                protected.extend([".git", ".pi"].map(|name| lane.join(name)));
                workspace.root = Some(lane.clone());
                workspace.repository.iter_mut().for_each(|repository| repository.root = lane.clone());
            }
            Some(Plot::Folder(folder)) if home.is_some_and(|home| folder.starts_with(home)) => {
                protected.clone_from(&self.protected);
            }
            Some(Plot::Folder(folder)) => {
                workspace = Workspace::around(folder);
                protected = [vec![folder.join(".pi")], workspace.controls(git.as_ref())].concat();
            }
            None => {}
        }
        let repositories = [&self.workspace, &workspace].into_iter().flat_map(|each| &each.repository);
        let git_dirs: Vec<_> = repositories.map(|repository| repository.common_dir.as_path()).collect();
        let mut temporary = private.join("tmp");
        if let Some(plot) = plot {
            let kept: Vec<_> = git_dirs.iter().copied().chain(home).chain([private.as_path()]).collect();
            let shared = temporary_folders(&kept);
            temporary = shared.first().cloned().unwrap_or(temporary);
            shared.iter().for_each(|folder| places.add(folder, Access::Write));
            places.add(plot.path(), Access::Write);
            git_dirs.iter().for_each(|folder| places.add(folder, Access::Read));
        }
        // What the root's layout protects is read-only already, and has to be judged afresh.
        places.retain(|path, access| access != Access::Read || !protected.iter().any(|each| each == path));
        Self { places, workspace, protected, private, temporary, git }.protecting(folders)
    }

    /// Keeps those of `protected` that could be written, and makes them read-only.
    fn protecting(mut self, folders: &Folders) -> Self {
        let Self { places, protected, .. } = &mut self;
        // Both a link and what it leads to.
        protected.extend(protected.clone().iter().filter_map(|path| real_path(path).ok()));
        protected.retain(|path| places.access(path) == Access::Write && !places.is(path, Access::Write));
        protected.sort();
        protected.dedup();
        protected.iter().for_each(|path| places.add(path, Access::Read));
        // Without mounts, a hidden place inside a writable one can be written too.
        let controls = AGENT_CONTROLS
            .map(|name| folders.agent.join(name))
            .into_iter()
            .chain(["approvals.json", "memory"].map(|name| folders.state().join(name)));
        protected.extend(
            controls
                .flat_map(|path| real_path(&path))
                .filter(|path| places.access(path) == Access::None && places.is_below_writable(path)),
        );
        self
    }
}

/// Whether a folder is small enough to work in: it does not take in the home folder.
pub(super) fn is_narrow(folder: &Path) -> bool {
    folder.parent().is_some() && !home().is_some_and(|home| home.starts_with(folder))
}

/// Those that hold neither the home folder nor any of `kept`.
fn temporary_folders(kept: &[&Path]) -> Vec<PathBuf> {
    let all = [std::env::temp_dir()].into_iter().chain(TEMPORARY.map(Into::into));
    let is_apart = |folder: &PathBuf| is_narrow(folder) && !kept.iter().any(|path| path.starts_with(folder));
    all.filter_map(|folder| folder.canonicalize().ok()).filter(is_apart).collect()
}

/// The hooks folder that git's configuration names, and the files that it includes.
fn configured_by_path(git: &Git, repository: &Repository) -> Vec<PathBuf> {
    let pattern = r"^(core\.hookspath|include\.path|includeif\..*\.path)$";
    let fields =
        git.config(&repository.root, &["--show-origin", "--type=path", "--get-regexp", pattern]).unwrap_or_default();
    let paths = fields.chunks_exact(2).filter_map(|entry| {
        let (origin, (key, path)) = (entry[0].strip_prefix("file:")?, entry[1].split_once('\n')?);
        let base = if key == "core.hookspath" { Path::new("") } else { Path::new(origin).parent()? };
        Some(repository.root.join(base).join(path))
    });
    // The last part may be a link, which needs protecting too.
    paths.filter_map(|path| Some(real_path(path.parent()?).ok()?.join(path.file_name()?))).collect()
}

fn home() -> Option<PathBuf> {
    std::env::home_dir()?.canonicalize().ok()
}
