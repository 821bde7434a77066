//! One generation of what a session works with: its resources, its tools, and the preamble that tells of them.

use std::sync::Arc;

use agent::tool::Tool;
use agent::tree::Preamble;
use ai::{Content, CustomMessage, Message, Transport};
use tokio::sync::mpsc;

use crate::config::Config;
use crate::error::Error;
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
use crate::tools::files::{self, Edit, Find, Grep, Ls, Read, SeenFiles, Write};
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

/// What tools are made from. It outlasts a generation.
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
    fn mcp_tools(&self, window: Window) -> Vec<Box<dyn Tool>> {
        let (snapshots, secrets) = (self.snapshots.clone(), self.grant.secrets.clone());
        let dress = Arc::new(move |tool| {
            let tool = Masked { tool: snapshots.record(tool), secrets: secrets.clone() };
            Box::new(Fitted::new(Box::new(tool), window)) as _
        });
        Toolbox { servers: self.mcp.clone(), grant: self.grant.clone(), shell: self.shell.clone(), dress }.declared()
    }

    /// For commands that the user types, which need nobody's leave.
    pub(crate) fn users_bash(&self, is_private: bool) -> Box<dyn Tool> {
        Box::new(Masked {
            tool: Box::new(Bash::for_user(self.shell.clone(), is_private)),
            secrets: self.grant.secrets.clone(),
        })
    }

    /// Goes ahead of the first prompt in a small window, whose model would guess at names rather than look.
    /// It is a message because files come and go, and the system prompt must not.
    pub(crate) fn overview(&self) -> Option<Message> {
        self.grant.tools().iter().any(|tool| tool == "read").then(|| {
            let mut text = files::overview(&self.grant);
            self.grant.secrets.mask(&mut text);
            let content = vec![Content::text(text)];
            Message::Custom(CustomMessage {
                custom_type: "files".into(),
                content,
                display: false,
                timestamp: ai::now_ms(),
            })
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
    /// A tool that the grant does not name is never constructed.
    pub(crate) fn build(bench: &Workbench, window: Window, has_hidden_messages: bool) -> Self {
        let Workbench { grant, system, seen, shell, transport, snapshots, recalls, delegations, can_ask, post, .. } =
            bench;
        let construct = |name: &String| -> Option<Box<dyn Tool>> {
            let tool: Box<dyn Tool> = match name.as_str() {
                "read" => Box::new(Read::new(grant.clone(), seen.clone())),
                "bash" => Box::new(Bash::new(shell.clone())),
                "edit" => Box::new(Edit::new(grant.clone(), seen.clone())),
                "write" => Box::new(Write::new(grant.clone(), seen.clone())),
                "grep" => Box::new(Grep::new(grant.clone())),
                "find" => Box::new(Find::new(grant.clone())),
                "ls" => Box::new(Ls::new(grant.clone())),
                "fetch" => Box::new(Fetch { grant: grant.clone(), transport: transport.clone() }),
                "ask" if *can_ask => Box::new(Ask::new(grant.clone())),
                "run_process" => Box::new(RunProcess::new(shell.clone())),
                "python" => Box::new(Python::new(shell.clone())),
                delegate::NAME if !delegations.is_closed() => Box::new(Delegate(delegations.clone())),
                memory::NAME => Box::new(Notes::new(grant.clone())),
                steps::NAME => Box::new(Steps),
                recall::NAME if has_hidden_messages => Box::new(Recall(recalls.clone())),
                _ => return None,
            };
            let tool = match post.as_ref().and_then(|post| post.lane.as_ref()) {
                Some(lane) => lane.guard(tool),
                None => tool,
            };
            let tool = Masked { tool: snapshots.record(tool), secrets: grant.secrets.clone() };
            Some(Box::new(Fitted::new(Box::new(tool), window)))
        };
        let has_shell = grant.tools().iter().any(|tool| tool == "bash");
        let is_offered = |name: &&String| grant.named_tools.contains(name) || window.suits(name, has_shell);
        let finish = post.as_ref().map(|post| Box::new(Finish::new(post.is_verifier)) as Box<dyn Tool>);
        let tools: Arc<[_]> = grant
            .tools()
            .iter()
            .filter(is_offered)
            .filter_map(construct)
            .chain(bench.mcp_tools(window))
            .chain(finish)
            .collect();
        let preamble =
            Preamble { system: system.text(window), tools: tools.iter().map(|tool| tool.spec().clone()).collect() };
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
