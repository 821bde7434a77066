//! One generation of what a session works with: its resources, its tools, and the preamble that tells of them.

use std::sync::Arc;

use agent::tool::Tool;
use agent::tree::Preamble;
use ai::{Message, Transport};
use tokio::sync::mpsc;

use crate::config::Config;
use crate::error::Error;
use crate::extension::hooks::Hooks;
use crate::extension::{Extensions, Reviewed};
use crate::grant::Grant;
use crate::lanes::Lane;
use crate::mcp::{Servers, Toolbox};
use crate::resources::skills::{self, Skill};
use crate::resources::system_prompt::SystemPrompt;
use crate::resources::templates::{self, Template};
use crate::resources::{self, Sources};
use crate::snapshots::Snapshots;
use crate::tools::ask::Ask;
use crate::tools::bash::{Bash, Shell};
use crate::tools::delegate::{self, Delegate, Delegation};
use crate::tools::fetch::Fetch;
use crate::tools::files::{self, FileTool, SeenFiles};
use crate::tools::finish::Finish;
use crate::tools::fitted::Fitted;
use crate::tools::masked::Masked;
use crate::tools::memory::{self, Notes};
use crate::tools::process::RunProcess;
use crate::tools::python::Python;
use crate::tools::recall::{self, PathRequest, Recall};
use crate::tools::steps::{self, Steps};
use crate::window::Window;

#[derive(Clone)]
pub(crate) struct Runtime {
    pub preamble: Arc<Preamble>,
    pub tools: Arc<[Box<dyn Tool>]>,
}

/// What tools are made from. A reload replaces only what it has read again.
pub(crate) struct Workbench {
    pub grant: Arc<Grant>,
    pub system: SystemPrompt,
    pub seen: Arc<SeenFiles>,
    pub shell: Arc<Shell>,
    pub transport: Arc<Transport>,
    pub snapshots: Arc<Snapshots>,
    pub recalls: mpsc::Sender<PathRequest>,
    pub delegations: mpsc::UnboundedSender<Delegation>,
    pub mcp: Arc<Servers>,
    pub extensions: Arc<Extensions>,
    pub hooks: Arc<Hooks>,
    pub can_ask: bool,
    pub post: Option<Post>,
}

/// What sets a worker's tools apart.
pub(crate) struct Post {
    pub is_verifier: bool,
    /// The worktree that it writes in.
    pub lane: Option<Lane>,
}

#[derive(Default)]
pub(crate) struct Resources {
    pub skills: Vec<Skill>,
    templates: Vec<Template>,
}

impl Workbench {
    /// Wraps a tool in all that a model's call passes through.
    fn dress(&self, window: Window) -> impl Fn(Box<dyn Tool>) -> Box<dyn Tool> + Send + Sync + use<> {
        let (snapshots, grant) = (self.snapshots.clone(), self.grant.clone());
        let (extensions, hooks) = (self.extensions.clone(), self.hooks.clone());
        move |tool| {
            let mut tool = masked(snapshots.record(tool), &grant);
            if extensions.reviews_calls() || hooks.settings.concern_tools() {
                let reviewed =
                    Reviewed { tool, extensions: extensions.clone(), hooks: hooks.clone(), grant: grant.clone() };
                tool = masked(Box::new(reviewed), &grant);
            }
            Box::new(Fitted::new(tool, window))
        }
    }

    /// For commands that the user types, which need nobody's leave.
    pub(crate) fn users_bash(&self, is_private: bool) -> Box<dyn Tool> {
        masked(Box::new(Bash::for_user(self.shell.clone(), is_private)), &self.grant)
    }

    /// For an extension that builds on one of pi's own tools.
    pub(crate) fn built_in(&self, name: &str) -> Option<Box<dyn Tool>> {
        self.construct(name).map(|tool| masked(tool, &self.grant))
    }

    /// All that can be switched on. An extension's takes the place of any other of the same name.
    pub(crate) fn tools(&self, window: Window, has_hidden_messages: bool) -> Vec<Box<dyn Tool>> {
        let grant = &self.grant;
        let mut own: Vec<_> = grant.tools().iter().filter_map(|name| self.construct(name)).collect();
        let added = self.extensions.tools(grant, &own);
        let has_shell = grant.tools().iter().any(|tool| tool == "bash");
        own.retain(|tool| {
            let name = &tool.spec().name;
            (grant.named_tools.contains(name) || window.suits(name, has_shell))
                && (has_hidden_messages || name != recall::NAME)
                && added.iter().all(|tool| tool.spec().name != *name)
        });
        let dress = Arc::new(self.dress(window));
        let mcp = Toolbox {
            servers: self.mcp.clone(),
            grant: grant.clone(),
            shell: self.shell.clone(),
            dress: dress.clone(),
        };
        let mut tools: Vec<_> = own.into_iter().chain(added).map(&*dress).collect();
        for tool in mcp.declared() {
            if tools.iter().all(|known| known.spec().name != tool.spec().name) {
                tools.push(tool);
            }
        }
        tools
    }

    /// A tool that the grant does not name is never constructed.
    fn construct(&self, name: &str) -> Option<Box<dyn Tool>> {
        let Self { grant, seen, shell, transport, recalls, delegations, can_ask, post, .. } = self;
        grant.tools().iter().find(|granted| *granted == name)?;
        let tool: Box<dyn Tool> = match name {
            "bash" => Box::new(Bash::new(shell.clone())),
            "fetch" => Box::new(Fetch { grant: grant.clone(), transport: transport.clone() }),
            "ask" if *can_ask => Box::new(Ask::new(grant.clone())),
            "run_process" => Box::new(RunProcess::new(shell.clone())),
            "python" => Box::new(Python::new(shell.clone())),
            delegate::NAME if !delegations.is_closed() => Box::new(Delegate(delegations.clone())),
            memory::NAME => Box::new(Notes::new(grant.clone())),
            steps::NAME => Box::new(Steps),
            recall::NAME => Box::new(Recall(recalls.clone())),
            _ => Box::new(FileTool::named(name, grant.clone(), seen.clone())?),
        };
        Some(match post.as_ref().and_then(|post| post.lane.as_ref()) {
            Some(lane) => lane.guard(tool),
            None => tool,
        })
    }

    /// Goes ahead of the first prompt in a small window, whose model would guess at names rather than look.
    /// It is a message because files come and go, and the system prompt must not.
    pub(crate) fn overview(&self) -> Option<Message> {
        self.grant.tools().iter().any(|tool| tool == "read").then(|| {
            let mut text = files::overview(&self.grant);
            self.grant.secrets.mask(&mut text);
            Message::unshown("files", text)
        })
    }
}

impl Resources {
    pub(crate) fn load(
        config: &Config,
        grant: &Grant,
        skills: &Sources,
        templates: &Sources,
        notices: &mut Vec<String>,
    ) -> Result<Self, Error> {
        Ok(Self {
            skills: skills::load(config, skills, grant, notices)?,
            templates: templates::load(config, templates, grant, notices)?,
        })
    }

    pub(crate) fn commands(&self) -> Vec<(String, String)> {
        let skills = self.skills.iter().filter(|skill| skill.is_command);
        let templates = self.templates.iter().map(|template| (template.name.clone(), template.description.clone()));
        templates.chain(skills.map(|skill| (format!("skill:{}", skill.name), skill.description.clone()))).collect()
    }

    pub(crate) fn command_files(&self) -> Vec<(String, std::path::PathBuf)> {
        let templates = self.templates.iter().map(|template| (template.name.clone(), template.path.clone()));
        templates.chain(self.skills.iter().map(|skill| (format!("skill:{}", skill.name), skill.path.clone()))).collect()
    }

    /// A prompt that calls a skill or a template becomes what that says.
    pub(crate) fn expand(&self, text: String) -> Result<String, Error> {
        Ok(resources::expand(&text, &self.skills, &self.templates)?.unwrap_or(text))
    }
}

impl Runtime {
    pub(crate) fn build(bench: &Workbench, window: Window, has_hidden_messages: bool) -> Self {
        let Workbench { system, extensions, post, .. } = bench;
        let tools = bench.tools(window, has_hidden_messages).into_iter();
        let tools = tools.filter(|tool| !extensions.is_switched_off(&tool.spec().name));
        let finish = post.as_ref().map(|post| Box::new(Finish::new(post.is_verifier)) as Box<dyn Tool>);
        let tools: Arc<[_]> = tools.chain(finish).collect();
        let system = extensions.system().unwrap_or_else(|| system.text(window));
        let preamble = Preamble { system, tools: tools.iter().map(|tool| tool.spec().clone()).collect() };
        Self { preamble: preamble.into(), tools }
    }

    /// A warning, if the preamble leaves the conversation less than half of the window. Nothing is cut to fit.
    pub(crate) fn crowding(&self, window: Window) -> Option<String> {
        let Preamble { system, tools } = &*self.preamble;
        let tokens = ai::Context { system, tools, messages: &[], cache_key: "" }.preamble_tokens();
        (tokens > window.0 / 2).then(|| {
            format!(
                "instructions and tools take about {tokens} of this model's {} tokens; shorten AGENTS.md, pass \
                 --no-context-files or --no-skills, or pick a model with a larger window",
                window.0
            )
        })
    }
}

fn masked(tool: Box<dyn Tool>, grant: &Grant) -> Box<dyn Tool> {
    Box::new(Masked { tool, secrets: grant.secrets.clone() })
}
