//! What a session may do. Flags, settings, trust, the profile and the process's role compile into one [`Grant`].
//!
//! What it withholds is never built or opened. What it does not cover has to be approved by the user.

pub(crate) mod approvals;
mod charter;
mod credentials;
mod denied;
mod files;
mod guest;
mod layout;
mod lodger;
mod mandate;
pub(crate) mod mcp;
mod mentions;
mod paths;
mod places;
mod review;
mod secrets;
mod selection;
mod site;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::api::Reach;
use crate::config::profile::{Gate, Kind, Profile};
use crate::config::{Config, Folders, SandboxMode, SandboxSettings};
use crate::error::Error;
use crate::process::variables;

pub use approvals::Approvals;
pub(crate) use charter::Charter;
pub(crate) use denied::Denied;
pub(crate) use files::is_env_file;
pub(crate) use layout::{Layout, Workspace};
pub(crate) use lodger::Belongings;
pub use mandate::Mandate;
pub(crate) use paths::{Anchored, open_resolved, real_path};
pub(crate) use places::{Access, Places};
pub(crate) use review::{Outcome, Review};
pub use secrets::Secrets;
pub use selection::ToolSelection;
pub(crate) use site::{Excuse, Reverted, Site};
use site::{Sites, Survey};
pub(crate) use worker::lanes_folder;
pub use worker::{Authority, ExecutionPolicy, WorkerGrant};

const CHANGING_TOOLS: [&str; 2] = ["write", "edit"];
const ROOT_TOOLS: [&str; 2] = ["delegate", "steps"];

/// What the command line and the environment add to the settings.
#[derive(Debug, Clone, Default)]
pub struct GrantOptions {
    pub tools: ToolSelection,
    pub sandbox: SandboxSettings,
    pub profiles: Vec<String>,
    pub profile_json: Option<String>,
    pub role: Role,
    pub mandate: Option<Arc<Mandate>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Root,
    /// Started by another pi. No profile can give it extensions, skills or templates.
    Worker,
}

#[derive(Clone)]
pub struct Grant {
    /// The root's, also for a worker.
    pub(crate) folders: Folders,
    cwd: PathBuf,
    mode: SandboxMode,
    network: bool,
    tools: Vec<String>,
    /// Those that were asked for by name, and not just left on.
    pub(crate) named_tools: Vec<String>,
    mcp: mcp::McpSelection,
    mentions: Arc<[mentions::Mention]>,
    profile: Option<Profile>,
    role: Role,
    execution: ExecutionPolicy,
    mandate: Option<Arc<Mandate>>,
    keep_env: Vec<String>,
    pub(crate) denied: Arc<Denied>,
    layout: Arc<Survey>,
    /// Where its confined commands can write.
    pub(crate) sites: Vec<Arc<Site>>,
    all_sites: Arc<Sites>,
    /// The two things here that grow: what the user has agreed to since, and the keys that have come to light.
    pub(crate) approvals: Approvals,
    pub(crate) secrets: Arc<Secrets>,
}

impl Role {
    pub(crate) const PARENT_VARIABLE: &str = "PI_PARENT_PID";

    /// The process that this one works for.
    pub fn parent() -> Option<u32> {
        ai::auth::variable(Self::PARENT_VARIABLE)?.parse().ok().filter(|pid| *pid > 0)
    }

    pub fn of_this_process() -> Self {
        if Self::parent().is_some() || ai::auth::variable("PI_SESSION_ROLE").is_some_and(|role| role == "worker") {
            Self::Worker
        } else {
            Self::Root
        }
    }
}

impl Grant {
    pub fn compile(
        config: &Config,
        options: &GrantOptions,
        approvals: Approvals,
        notices: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let (folders, sandbox) = (&config.folders, config.settings.sandbox.under(&options.sandbox));
        let mode = sandbox.mode.unwrap_or(SandboxMode::Workspace);
        let profile = Profile::load(config, &options.profiles, options.profile_json.as_deref())?;
        let tool_lists = &config.settings.tool_lists;
        let mut tools = options.tools.resolve(tool_lists, profile.as_ref());
        tools.retain(|tool| mode != SandboxMode::ReadOnly || !CHANGING_TOOLS.contains(&tool.as_str()));
        tools.retain(|tool| options.role == Role::Root || !ROOT_TOOLS.contains(&tool.as_str()));

        let (mut readable, writable) = (resolved(folders, &sandbox.readable)?, resolved(folders, &sandbox.writable)?);
        approvals.remember(approvals::standing_rules(&sandbox, &readable, &writable)?);
        readable.extend(own_skill_folders(config));

        let root = Workspace::around(&folders.cwd).root;
        if root.is_none() && mode == SandboxMode::Workspace {
            notices.push("this folder is too wide to be a workspace, so it is read-only; start in a project, or pass --allow-write".into());
        }
        notices.extend(config.settings.sandbox.faults(&options.sandbox, &folders.cwd));
        let denied = Denied::new(&sandbox.deny, root.as_ref().unwrap_or(&folders.cwd), || lanes_folder(folders))?;
        let surveyed = folders.clone();
        let layout = site::survey(move || Layout::survey(&surveyed, mode, &readable, &writable));
        let all_sites = Arc::new(Sites::new(layout.clone()));
        let mut grant = Self {
            folders: folders.clone(),
            cwd: folders.cwd.clone(),
            mode,
            network: sandbox.network,
            tools,
            named_tools: options.tools.named(tool_lists),
            mcp: mcp::McpSelection::new(&options.tools, tool_lists),
            mentions: mentions::Mention::all(&options.tools, &config.settings, profile.as_ref()).into(),
            profile,
            role: options.role,
            execution: ExecutionPolicy::default(),
            mandate: None,
            keep_env: sandbox.keep_env,
            denied: denied.into(),
            layout,
            sites: vec![all_sites.home.clone()],
            all_sites,
            approvals,
            secrets: Arc::default(),
        };
        if let Some(mandate) = &options.mandate {
            grant = grant.under_mandate(mandate);
        }
        Ok(if folders.is_guest { grant.for_guest_in(root) } else { grant })
    }

    /// For a grant that nothing has used yet, since its sites start afresh.
    fn with_layout(self, change: impl FnOnce(Layout) -> Layout + Send + 'static) -> Self {
        let before = self.layout.clone();
        let layout = site::survey(move || change(Layout::clone(&before)));
        let all_sites = Arc::new(Sites::new(layout.clone()));
        Self { layout, sites: vec![all_sites.home.clone()], all_sites, ..self }
    }

    /// With the profile and the tools that `config` now gives. The sandbox, approvals and known keys are shared.
    pub(crate) fn with_profile_of(&self, config: &Config, options: &GrantOptions) -> Result<Self, Error> {
        let Self { tools, named_tools, mcp, mentions, profile, .. } =
            Self::compile(config, options, Approvals::default(), &mut Vec::new())?;
        Ok(Self { tools, named_tools, mcp, mentions, profile, ..self.clone() })
    }

    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    pub fn tools(&self) -> &[String] {
        &self.tools
    }

    pub fn mode(&self) -> SandboxMode {
        self.mode
    }

    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_ref()
    }

    pub(crate) fn is_confined(&self) -> bool {
        self.mode != SandboxMode::Off
    }

    /// How far a command goes without asking.
    pub fn reach(&self) -> Reach {
        match (self.is_confined(), self.network) {
            (false, _) => Reach::Full,
            (true, true) => Reach::Network,
            (true, false) => Reach::Sandbox,
        }
    }

    /// A path as models and people are shown it: relative when it lies in the working directory.
    pub fn display(&self, path: &Path) -> String {
        match path.strip_prefix(self.cwd()) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
            inside => inside.unwrap_or(path).display().to_string(),
        }
    }

    pub fn writable_places(&self) -> Vec<&Path> {
        self.layout().iter().flat_map(|layout| layout.places.with(Access::Write)).collect()
    }

    /// The environment variables that commands must not get.
    pub(crate) fn withheld_variables(&self) -> Vec<String> {
        let keys = self.secrets.variables().into_iter();
        if self.mandate.is_none() {
            return keys.filter(|name| !self.keep_env.iter().any(|kept| variables::names(kept, name))).collect();
        }
        let kept = variables::harmless(self.keep_env.iter().map(String::as_str).chain(["PATH"]));
        let others = std::env::vars_os().filter(|each| !kept.contains(each)).flat_map(|(name, _)| name.into_string());
        others.chain(keys).collect()
    }

    pub(crate) fn mandate(&self) -> Option<&Mandate> {
        self.mandate.as_deref()
    }

    /// `None` with the sandbox off.
    pub(crate) fn layout(&self) -> Option<&Layout> {
        self.is_confined().then(|| self.survey())
    }

    /// With the sandbox off, the layout that it would have.
    pub(crate) fn survey(&self) -> &Layout {
        &self.layout
    }

    pub fn execution(&self) -> &ExecutionPolicy {
        &self.execution
    }

    pub fn role(&self) -> Role {
        self.role
    }

    /// The root's workspace.
    pub(crate) fn home(&self) -> &Arc<Site> {
        &self.all_sites.home
    }

    /// Whether this session's model, its root's or another worker's could have written a file.
    pub(crate) fn is_open_to_models(&self, path: &Path) -> bool {
        [self.survey(), &self.home().layout].iter().any(|layout| layout.places.access(path) == Access::Write)
            || path.starts_with(lanes_folder(&self.folders))
    }

    /// Its own sites, and the root's, which an approved change may reach too.
    pub(crate) fn sites_in_reach(&self) -> Vec<Arc<Site>> {
        let home = self.home();
        self.sites.iter().filter(|site| !Arc::ptr_eq(site, home)).chain([home]).cloned().collect()
    }
}

impl Gate for Grant {
    fn lists(&self, kind: Kind) -> bool {
        let is_for_roots = matches!(kind, Kind::Extensions | Kind::Skills | Kind::Prompts);
        !(is_for_roots && self.role == Role::Worker)
            && self.profile.as_ref().is_none_or(|profile| profile.admits_any(kind))
    }

    fn admits(&self, kind: Kind, name: &str, path: &Path) -> bool {
        let names = [name, &path.to_string_lossy(), &self.display(path)];
        // A cloned repository could make its AGENTS.md a link to a private key.
        let leads_to_secret = || {
            let is_link = |real: &PathBuf| real != path && !path.starts_with(&self.folders.agent);
            let hides = |real: PathBuf| self.is_hidden(&real) || self.needs_consent(&real);
            self.is_confined() && self.denied.matches(path) || real_path(path).ok().filter(is_link).is_some_and(hides)
        };
        self.lists(kind)
            && self.profile.as_ref().is_none_or(|profile| profile.admits(kind, &names))
            && !leads_to_secret()
    }
}

fn resolved(folders: &Folders, paths: &[String]) -> Result<Vec<PathBuf>, Error> {
    let given = paths.iter().map(|path| folders.cwd.join(Folders::expand_home(path)));
    given.map(|path| real_path(&path).map_err(|error| Error::unreadable(&path, &error))).collect()
}

/// The skills that the user's settings list inside the agent folder, where most else is hidden.
fn own_skill_folders(config: &Config) -> impl Iterator<Item = PathBuf> {
    let agent = &config.folders.agent;
    let entries = config.settings.resource_lists.iter().take(1).flat_map(|own| &own.skills);
    let paths =
        entries.flat_map(|entry| agent.join(Folders::expand_home(entry.trim_start_matches('+'))).canonicalize());
    paths.filter(|path| agent.canonicalize().is_ok_and(|agent| *path != agent && path.starts_with(agent)))
}
