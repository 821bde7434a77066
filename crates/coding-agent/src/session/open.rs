//! Puts a session together. Every part is checked here, so that a bad start stores nothing and sends nothing.

use std::sync::Arc;

use agent::queue::{Delivery, Waiting};
use agent::tree::EntryKind;
use tokio::sync::{mpsc, watch};

use crate::archive::SessionChoice;
use crate::config::Config;
use crate::error::Error;
use crate::grant::{Approvals, Grant, GrantOptions};
use crate::models::{ModelRegistry, ModelRequest};
use crate::resources::Sources;
use crate::resources::system_prompt::{self, PromptOptions};
use crate::runtime::{Resources, Runtime, Workbench};
use crate::session::approvals::ApprovalDesk;
use crate::session::audience::Audience;
use crate::session::journal::Journal;
use crate::session::owner::{Inbox, Owner, Queues};
use crate::session::turn::{Shared, Turns};
use crate::snapshots::Snapshots;
use crate::tools::bash::{Logs, Shell};
use crate::tools::files::SeenFiles;

#[derive(Debug, Clone, Default)]
pub struct SessionOptions {
    pub session: SessionChoice,
    pub model: ModelRequest,
    pub grant: GrantOptions,
    pub skills: Sources,
    pub templates: Sources,
    /// Whether a front end will answer approval requests. If not, the answer is no, at once.
    pub can_ask: bool,
    pub prompt: PromptOptions,
}

pub(super) async fn owner(mut config: Config, mut options: SessionOptions) -> Result<Owner, Error> {
    let mut notices = std::mem::take(&mut config.notices);
    let (to_session, appeals) = mpsc::unbounded_channel();
    let grant = Arc::new(Grant::compile(&config, &options.grant, Approvals::new(to_session), &mut notices)?);
    let mut registry = ModelRegistry::load(&config)?;
    registry.report_secrets_to(grant.secrets.clone());
    let mut journal = Journal::open(&config.folders, &options.session, &mut notices)?;
    let desk = ApprovalDesk::open(&config.folders, &journal.tree, &grant.approvals, options.can_ask)?;

    let (request, profile) = (&mut options.model, grant.profile());
    if request.pattern.is_none() && request.provider.is_none() {
        request.pattern = profile.and_then(|profile| profile.model.clone());
    }
    let recorded = journal.tree.latest(|kind| match kind {
        EntryKind::ModelChange { provider, model_id } => Some((provider.as_str(), model_id.as_str())),
        _ => None,
    });
    let mut choice = registry.choose(&options.model, recorded, &config.settings, &mut notices).await?;
    choice.wanted_thinking = choice.wanted_thinking.or(profile.and_then(|profile| profile.thinking)).or(journal
        .tree
        .latest(|kind| match kind {
            EntryKind::ThinkingLevelChange { thinking_level } => Some(*thinking_level),
            _ => None,
        }));

    for pattern in &config.settings.fallback_models {
        if let Err(error) = registry.find(None, pattern, None).await {
            notices.push(format!("fallbackModels: {error}"));
        }
    }

    let seen = Arc::new(SeenFiles::default());
    let newest_first: Vec<_> = journal.tree.path().collect();
    newest_first.iter().rev().for_each(|entry| seen.recall_entry(&entry.kind));
    let logs = match options.session {
        SessionChoice::Unsaved => Logs::Temporary(Default::default()),
        _ => Logs::Kept(config.folders.state().join("output")),
    };
    let (environment, for_commands) = watch::channel(Vec::new());
    let (job_notices, job_exits) = mpsc::unbounded_channel();
    let shell = Arc::new(Shell::new(&config, grant.clone(), logs, for_commands, job_notices));
    let resources = Resources::load(&config, &grant, &options.skills, &options.templates, &mut notices)?;
    let system = system_prompt::build(&config, &grant, &options.prompt, &resources.skills, &journal.header)?;
    let (snapshots, (to_recall, recalls)) = (Snapshots::new(grant.clone()), mpsc::channel(1));
    let transport = registry.transport.clone();
    let bench = Workbench {
        grant,
        seen,
        shell,
        transport,
        snapshots: snapshots.clone(),
        recalls: to_recall,
        can_ask: options.can_ask,
    };
    let runtime = Runtime::build(&bench, system, journal.hides_messages());
    journal.stage_change(EntryKind::Preamble(runtime.preamble.clone()));

    let settings = &config.settings;
    let queues = Queues {
        steering: Waiting::new(settings.steering_mode),
        follow_up: Waiting::new(settings.follow_up_mode),
        context: Waiting::new(Delivery::All),
    };
    let shared = Arc::new(Shared { config, registry, snapshots, session_id: journal.header.id.clone() });
    let mut owner = Owner {
        turns: Turns::new(shared.clone()),
        audience: Audience::default(),
        context: Default::default(),
        compacting: None,
        recovery: Default::default(),
        answer: None,
        shared,
        journal,
        choice,
        runtime,
        bench,
        resources,
        desk,
        environment,
        inbox: Inbox { appeals, job_exits, recalls },
        queues,
        notices,
    };
    owner.adopt(owner.choice.clone());
    owner.record_choice();
    Ok(owner)
}
