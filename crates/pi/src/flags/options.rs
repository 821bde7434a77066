//! What the flags ask of a session.

use std::path::{Path, PathBuf};

use coding_agent::Error;
use coding_agent::api::FrontEnd;
use coding_agent::config::{Config, Folders, SandboxSettings};
use coding_agent::grant::{GrantOptions, Role, ToolSelection};
use coding_agent::models::ModelRequest;
use coding_agent::resources::Sources;
use coding_agent::session::{PromptOptions, SessionChoice, SessionOptions};
use coding_agent::workers::RunBudget;
use tui::desk::Launch;

use crate::flags::{Flags, Mode, lacking};

impl Flags {
    pub(crate) fn folders(&self, cwd: &Path) -> Result<Folders, Error> {
        let agent = self.agent_dir.clone().or_else(|| path_in("PI_CODING_AGENT_DIR"));
        let folders = Folders::locate(agent.as_deref(), cwd)?;
        let themes: Vec<_> = self.theme.iter().map(|path| folders.cwd.join(Folders::expand_home(path))).collect();
        if let Some(missing) = themes.iter().find(|path| !path.exists()) {
            let hint = "--theme takes a file or a folder; to choose a theme by name, pass --use-theme";
            return Err(Error::usage(format!("{} does not exist", missing.display()), hint));
        }
        Ok(Folders {
            session_dir: self.session_dir.clone().or_else(|| path_in("PI_CODING_AGENT_SESSION_DIR")),
            is_guest: self.guest,
            themes,
            skips_usual_themes: self.no_themes,
            ..folders
        })
    }

    pub(super) fn opens_session(&self) -> bool {
        self.command.is_none() && self.export.is_empty() && self.list_models.is_none()
    }

    pub(super) fn may_have_extensions(&self, config: &Config) -> bool {
        coding_agent::may_have_extensions(config, &self.session_options().extensions)
    }

    pub(crate) fn trust(&self) -> Option<bool> {
        (self.approve || self.no_approve).then_some(self.approve)
    }

    pub(crate) fn grant_options(&self) -> GrantOptions {
        let names = |list: &String| -> Vec<String> {
            list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect()
        };
        GrantOptions {
            mandate: None,
            tools: ToolSelection {
                tools: if self.no_tools { Some(Vec::new()) } else { self.tools.as_ref().map(names) },
                exclude: self
                    .exclude_tools
                    .iter()
                    .flat_map(names)
                    .chain((self.no_mcp || self.no_builtin_tools).then(|| "mcp__*".into()))
                    .collect(),
                only_added: self.no_builtin_tools,
            },
            sandbox: SandboxSettings {
                mode: self.sandbox,
                network: self.allow_network,
                writable: self.allow_write.clone(),
                readable: self.allow_read.clone(),
                hosts: self.allow_host.clone(),
                commands: self.allow_command.clone(),
                ..SandboxSettings::default()
            },
            profiles: self.resource_profile.clone(),
            profile_json: self.resource_profile_json.clone(),
            role: Role::of_this_process(),
        }
    }

    /// For a front end that has someone to ask.
    pub(crate) fn launch(&self, folders: Folders, front_end: FrontEnd) -> Launch {
        Launch {
            folders,
            trust: self.trust(),
            options: SessionOptions { can_ask: true, front_end, ..self.session_options() },
            scoped_models: Some(self.models.clone()).filter(|patterns| !patterns.is_empty()),
            is_planning: false,
        }
    }

    pub(crate) fn session_options(&self) -> SessionOptions {
        let session = match (&self.session, &self.fork, &self.session_id) {
            (Some(wanted), ..) => SessionChoice::Existing(wanted.clone()),
            (_, Some(source), id) => SessionChoice::Fork { source: source.clone(), id: id.clone() },
            (.., Some(id)) => SessionChoice::Id(id.clone()),
            _ if self.continue_latest => SessionChoice::Latest,
            _ if self.no_session => SessionChoice::Unsaved,
            _ => SessionChoice::New,
        };
        SessionOptions {
            session,
            model: ModelRequest {
                is_implied: false,
                provider: self.provider.clone(),
                pattern: self.model.clone(),
                thinking: self.thinking,
                api_key: self.api_key.clone(),
                scope: self.models.clone(),
            },
            grant: self.grant_options(),
            skills: Sources { paths: self.skill.clone(), skip_discovery: self.no_skills },
            templates: Sources { paths: self.prompt_template.clone(), skip_discovery: self.no_prompt_templates },
            extensions: Sources {
                paths: self.extension.iter().filter(|path| lacking::built_in(path).is_none()).cloned().collect(),
                skip_discovery: self.no_extensions,
            },
            extension_flags: self.flag.clone(),
            can_ask: false,
            editor: None,
            front_end: if self.mode == Mode::Json { FrontEnd::Json } else { FrontEnd::Print },
            mcp_servers: Vec::new(),
            budget: RunBudget { tokens: self.budget_tokens, usd: self.budget_usd },
            prompt: PromptOptions {
                replace: self.system_prompt.clone(),
                append: self.append_system_prompt.clone(),
                skip_instructions: self.no_context_files,
            },
        }
    }
}

fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
