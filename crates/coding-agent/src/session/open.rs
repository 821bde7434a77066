//! Puts a session together. Every part is checked here, so that a bad start stores nothing and sends nothing.

use std::sync::Arc;

use agent::queue::{Delivery, Waiting};
use agent::tree::EntryKind;
use ai::Message;
use tokio::sync::{mpsc, watch};

use crate::config::Config;
use crate::error::Error;
use crate::grant::{Grant, ToolSelection};
use crate::models::{ModelRegistry, ModelRequest};
use crate::resources::system_prompt::{self, PromptOptions};
use crate::runtime::Runtime;
use crate::session::audience::Audience;
use crate::session::journal::{Journal, SessionChoice};
use crate::session::owner::{Owner, Queues};
use crate::session::turn::{Shared, Turns};
use crate::tools::bash::{Logs, Shell};
use crate::tools::files::SeenFiles;

#[derive(Debug, Clone, Default)]
pub struct SessionOptions {
    pub session: SessionChoice,
    pub model: ModelRequest,
    pub tools: ToolSelection,
    pub prompt: PromptOptions,
}

pub(super) async fn owner(mut config: Config, options: SessionOptions) -> Result<Owner, Error> {
    let mut notices = std::mem::take(&mut config.notices);
    let tools = options.tools.resolve(&config.settings.tool_lists, &mut notices)?;
    let grant = Arc::new(Grant::new(config.folders.cwd.clone(), tools));
    let mut registry = ModelRegistry::load(&config)?;
    let mut journal = Journal::open(&config.folders, &options.session)?;

    let recorded = journal.tree.latest(|kind| match kind {
        EntryKind::ModelChange { provider, model_id } => Some((provider.as_str(), model_id.as_str())),
        _ => None,
    });
    let mut choice = registry.choose(&options.model, recorded, &config.settings, &mut notices).await?;
    choice.wanted_thinking = choice.wanted_thinking.or(journal.tree.latest(|kind| match kind {
        EntryKind::ThinkingLevelChange { thinking_level } => Some(*thinking_level),
        _ => None,
    }));

    let seen = Arc::new(SeenFiles::default());
    for message in journal.tree.messages() {
        if let Message::ToolResult(result) = &*message {
            seen.recall(result);
        }
    }
    let logs = match options.session {
        SessionChoice::Unsaved => Logs::Temporary(Default::default()),
        _ => Logs::Kept(config.folders.state().join("output")),
    };
    let (environment, for_commands) = watch::channel(Vec::new());
    let (job_notices, job_exits) = mpsc::unbounded_channel();
    let shell = Arc::new(Shell::new(&config, logs, for_commands, job_notices));
    let system = system_prompt::build(&config, &grant, &options.prompt, &journal.header)?;
    let runtime = Runtime::build(&grant, system, &seen, &shell);
    journal.stage_change(EntryKind::Preamble(runtime.preamble.clone()));

    let settings = &config.settings;
    let queues = Queues {
        steering: Waiting::new(settings.steering_mode),
        follow_up: Waiting::new(settings.follow_up_mode),
        job_exits: Waiting::new(Delivery::All),
    };
    let shared = Arc::new(Shared { config, registry, session_id: journal.header.id.clone() });
    let mut owner = Owner {
        turns: Turns::new(shared.clone()),
        audience: Audience::default(),
        answer: None,
        shared,
        journal,
        choice,
        runtime,
        seen,
        shell,
        environment,
        job_exits,
        queues,
        notices,
    };
    owner.record_choice();
    Ok(owner)
}
