//! A worker's grant: what was stored for it, held to what its root may do now.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::{Folders, SandboxMode};
use crate::grant::layout::{Plot, is_narrow};
use crate::grant::site::survey;
use crate::grant::{Access, Approvals, CHANGING_TOOLS, Grant, ROOT_TOOLS, Role, Workspace, files, real_path};

/// Each gives a worker nothing that the tool before it does not give the root.
const IMPLIED_TOOLS: [(&str, &[&str]); 2] = [("read", &["grep", "find", "ls"]), ("bash", &["run_process", "python"])];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WorkerGrant {
    pub tools: Vec<String>,
    pub read_only: bool,
    /// Resolved. `None` stands for the root's workspace and working directory.
    pub folder: Option<PathBuf>,
    pub execution: ExecutionPolicy,
    pub approved: Authority,
}

/// What the user approved beyond the root's grant.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Authority {
    pub tools: Vec<String>,
    pub folder: Option<PathBuf>,
}

/// What `run_process` may start, and with what.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ExecutionPolicy {
    pub allowed_executables: Vec<String>,
    pub allowed_environment_variables: Vec<String>,
    pub max_output_bytes: Option<usize>,
}

impl Authority {
    pub fn is_empty(&self) -> bool {
        self.tools.is_empty() && self.folder.is_none()
    }
}

impl Grant {
    /// The tools that a worker can have without the user's approval.
    pub fn tools_for_workers(&self) -> Vec<String> {
        let has = |name: &str| self.tools.iter().any(|tool| tool == name);
        let own = self.tools.iter().map(String::as_str).filter(|tool| !ROOT_TOOLS.contains(tool) && *tool != "ask");
        let implied = IMPLIED_TOOLS.iter().filter(|(by, _)| has(by)).flat_map(|(_, tools)| tools.iter().copied());
        own.chain(implied.filter(|tool| !has(tool))).map(Into::into).collect()
    }

    /// The folder that a model names for a worker, and whether writing there needs approval.
    pub fn worker_folder(&self, path: &str) -> Result<(PathBuf, bool), String> {
        let folder = self.resolve(path)?;
        let needs_approval = self.judge_folder(&folder)?;
        Ok((folder, needs_approval))
    }

    /// `lane` is the root of a worktree, and replaces the stored folder. A folder that this root may no longer give
    /// leaves the worker read-only.
    pub fn for_worker(&self, stored: &WorkerGrant, lane: Option<&Path>, mut approvals: Approvals) -> Self {
        let folder = stored.folder.as_deref().filter(|_| lane.is_none());
        let may_write = |folder: &Path| {
            let is_approved = stored.approved.folder.as_ref().is_some_and(|approved| folder.starts_with(approved));
            real_path(folder).is_ok_and(|real| real == folder)
                && self.judge_folder(folder).is_ok_and(|needs_approval| !needs_approval || is_approved)
        };
        let is_read_only = stored.read_only || self.mode == SandboxMode::ReadOnly || !folder.is_none_or(may_write);
        let is_narrower = stored.read_only || lane.or(folder).is_some();
        approvals.inherit(&self.approvals, is_narrower);

        let offered = self.tools_for_workers();
        let mut tools = stored.tools.clone();
        tools.retain(|tool| offered.contains(tool) || stored.approved.tools.contains(tool));
        tools.retain(|tool| {
            !(ROOT_TOOLS.contains(&tool.as_str()) || is_read_only && CHANGING_TOOLS.contains(&tool.as_str()))
        });

        let worker = Self {
            mode: match (is_read_only, is_narrower) {
                (true, _) => SandboxMode::ReadOnly,
                (false, true) => SandboxMode::Workspace,
                (false, false) => self.mode,
            },
            network: self.network || !self.is_confined(),
            role: Role::Worker,
            tools,
            named_tools: [self.named_tools.as_slice(), &stored.approved.tools].concat(),
            mcp: Default::default(),
            execution: stored.execution.clone(),
            approvals,
            ..self.clone()
        };
        let lane = lane.map(|lane| Plot::Lane(real_path(lane).unwrap_or_else(|_| lane.into())));
        if is_narrower { worker.held_to(lane.or(folder.map(|folder| Plot::Folder(folder.into())))) } else { worker }
    }

    /// Works in `plot`, and writes nowhere else. With no plot, or in read-only mode, it writes only its caches.
    fn held_to(self, plot: Option<Plot>) -> Self {
        let root = Workspace::around(&self.cwd).root;
        let cwd = match &plot {
            Some(Plot::Lane(lane)) => {
                let below = root.as_ref().and_then(|root| self.cwd.strip_prefix(root).ok());
                lane.iter().chain(below.into_iter().flatten()).collect()
            }
            Some(Plot::Folder(folder)) => folder.clone(),
            None => self.cwd.clone(),
        };
        let plot = plot.filter(|_| self.mode != SandboxMode::ReadOnly);
        let (home, folders, own) = (self.layout.clone(), self.folders.clone(), plot.clone());
        let layout = survey(move || home.narrowed(&folders, own.as_ref()));
        let site_at = |path| vec![self.all_sites.at(path, &layout)];
        let sites = match (&plot, &root) {
            (None, _) => Vec::new(),
            (Some(Plot::Folder(folder)), Some(root)) if folder.starts_with(root) => self.sites.clone(),
            (Some(Plot::Folder(folder)), Some(root)) if root.starts_with(folder) => {
                [self.sites.clone(), site_at(folder.as_path())].concat()
            }
            (Some(plot), _) => site_at(plot.path()),
        };
        Self { cwd, layout, sites, ..self }
    }

    /// Whether writing in a resolved folder needs approval. A worker there is confined even if this root is not.
    fn judge_folder(&self, folder: &Path) -> Result<bool, String> {
        let (layout, shown) = (self.survey(), self.display(folder));
        let is_below = |place: &Path| real_path(place).is_ok_and(|place| folder.starts_with(place));
        let is_protected = layout.protected.iter().chain(&layout.workspace.git_dir()).any(|place| is_below(place))
            || is_below(&self.folders.agent)
            || files::is_configuration(folder)
            || folder.iter().any(|part| part.eq_ignore_ascii_case(".git"));
        let fault = if layout.places.access(folder) == Access::None || self.denied.matches(folder) {
            "is kept from workers"
        } else if !folder.is_dir() {
            "is not an existing folder"
        } else if !is_narrow(folder) {
            "is too wide, since it takes in the home folder"
        } else if is_protected {
            "is protected, since what is written there would later run outside the sandbox"
        } else {
            return Ok(self.why_not_writable(folder).is_some());
        };
        Err(format!("{shown} {fault}. Give the `path` of a project's folder, or leave it out."))
    }
}

/// Where the worktrees of a project's workers are.
pub(crate) fn lanes_folder(folders: &Folders) -> PathBuf {
    let folder = folders.state().join("lanes");
    real_path(&folder).unwrap_or(folder)
}
