//! Puts a session together. Every part is checked here, so that a bad start stores nothing and sends nothing.

use std::sync::Arc;

use agent::queue::{Delivery, Waiting};
use agent::tree::{EntryKind, Tree};
use ai::{Content, Message, ToolResult};
use tokio::sync::{mpsc, watch};

use crate::api::{BufferRequest, FrontEnd};
use crate::archive::SessionChoice;
use crate::config::{Config, RouterSettings};
use crate::error::Error;
use crate::extension::Extensions;
use crate::extension::hooks::Hooks;
use crate::grant::approvals::Appeal;
use crate::grant::{Approvals, Grant, GrantOptions, Role};
use crate::mcp::{self, Servers};
use crate::memory::Memory;
use crate::models::{Choice, ModelRegistry, ModelRequest};
use crate::resources::Sources;
use crate::resources::system_prompt::{self, PromptOptions, SystemPrompt};
use crate::routing::AUTO;
use crate::runtime::{Post, Resources, Runtime, Workbench};
use crate::session::approvals::ApprovalDesk;
use crate::session::audience::Audience;
use crate::session::employ::employ;
use crate::session::equipment::Equipment;
use crate::session::journal::Journal;
use crate::session::owner::{Inbox, Liaison, Owner, Queues, recorded_pin};
use crate::session::turn::{Shared, Turns};
use crate::snapshots::Snapshots;
use crate::tools::bash::{Logs, Shell};
use crate::tools::delegate;
use crate::tools::files::SeenFiles;
use crate::window::Window;
use crate::workers::{Common, Crew, RunBudget};

#[derive(Debug, Clone, Default)]
pub struct SessionOptions {
    pub session: SessionChoice,
    pub model: ModelRequest,
    pub grant: GrantOptions,
    pub skills: Sources,
    pub templates: Sources,
    /// Whether a front end will answer approval requests. If not, the answer is no, at once.
    pub can_ask: bool,
    /// Where the root's file tools ask for unsaved buffers.
    pub editor: Option<mpsc::Sender<BufferRequest>>,
    pub front_end: FrontEnd,
    pub extensions: Sources,
    /// Each is `name` or `name=value`.
    pub extension_flags: Vec<String>,
    pub prompt: PromptOptions,
    pub budget: RunBudget,
    /// Besides those of mcp.json.
    pub mcp_servers: Vec<mcp::Server>,
}

/// What differs between a root's session and a worker's.
pub(super) struct Parts {
    pub config: Arc<Config>,
    pub registry: Arc<ModelRegistry>,
    pub grant: Arc<Grant>,
    pub appeals: mpsc::UnboundedReceiver<Appeal>,
    pub journal: Journal,
    pub choice: Choice,
    pub resources: Resources,
    pub extensions: Arc<Extensions>,
    pub system: SystemPrompt,
    pub desk: ApprovalDesk,
    pub logs: Logs,
    pub snapshots: Arc<Snapshots>,
    pub mcp: Arc<Servers>,
    pub post: Option<Post>,
    pub notices: Vec<String>,
}

pub(super) async fn owner(mut config: Config, mut options: SessionOptions) -> Result<Owner, Error> {
    let mut notices = std::mem::take(&mut config.notices);
    let (to_session, appeals) = mpsc::unbounded_channel();
    let grant = Arc::new(Grant::compile(&config, &options.grant, Approvals::new(to_session), &mut notices)?);
    let liaison = Liaison::default();
    let Equipment { extensions, mut registry, resources } =
        Equipment::load(&config, &grant, &options, &liaison.outbox, &mut notices).await?;
    notices.extend(extensions.failures.iter().cloned());
    let mut journal = Journal::open(&config.folders, &options.session, &mut notices)?;
    let desk = match grant.mandate() {
        Some(_) => ApprovalDesk::default(),
        None => ApprovalDesk::open(&config.folders, &journal.tree, &grant.approvals, options.can_ask)?,
    };

    let (request, profile) = (&mut options.model, grant.profile());
    let has_router = RouterSettings::of(&config.settings, profile).is_on();
    let is_auto = has_router && request.pattern.as_deref() == Some(AUTO) && request.provider.is_none();
    if request.pattern.is_none() && request.provider.is_none() {
        request.pattern = profile.and_then(|profile| profile.model.clone());
    }
    let recorded = journal.tree.latest(|kind| match kind {
        EntryKind::ModelChange { provider, model_id } => Some((provider.as_str(), model_id.as_str())),
        _ => None,
    });
    let is_pinned = match (recorded_pin(&journal.tree), recorded) {
        _ if is_auto || request.is_implied => false,
        _ if request.pattern.is_some() || request.provider.is_some() => true,
        // From before there was a router, when only the user could have left the default.
        (None, Some(recorded)) if has_router => {
            let default = registry.by_default(&config.settings).await;
            !default.is_ok_and(|(model, _)| (model.provider.as_str(), model.id.as_str()) == recorded)
        }
        (pin, _) => pin == Some(true),
    };
    let is_routed = has_router && !is_pinned;
    if is_routed {
        (request.provider, request.pattern) = (None, None);
    }
    let mut choice = registry
        .choose(&options.model, recorded.filter(|_| !is_routed), &config.settings, &mut notices)
        .await
        .map_err(|error| extensions.explain(error))?;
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

    if options.budget.usd.is_some() && choice.model.cost == Default::default() {
        notices.push(format!(
            "{} has no prices, so a budget in dollars may not hold it; give one in tokens",
            choice.model
        ));
    }

    let is_stored = options.session != SessionChoice::Unsaved;
    let (logs, snapshots) = (Logs::new(&config.folders, is_stored), Snapshots::new(grant.clone()));
    let mut system = system_prompt::build(&config, &grant, &options.prompt, &resources.skills, &journal.header)?;
    if !options.prompt.skip_instructions {
        system.learned += &notes(&mut journal, &grant, &mut notices);
    }
    let (config, registry) = (Arc::new(config), Arc::new(registry));
    let common = Common {
        harnesses: Default::default(),
        config: config.clone(),
        registry: registry.clone(),
        grant: grant.clone(),
        extensions: extensions.clone(),
        grant_options: options.grant.clone(),
        snapshots: snapshots.clone(),
        header: journal.header.clone(),
        skip_instructions: options.prompt.skip_instructions,
        store: journal.store.clone().map(Into::into).unwrap_or_default(),
        is_stored,
    };
    let work = (grant.role() == Role::Root).then(|| journal.load_work()).transpose()?;
    let crew = work.map(|state| Crew::new(common.into(), state, options.budget, employ));
    let mcp = Servers::start(&config, &grant, &registry, &options.mcp_servers, &mut notices)?.into();
    let parts = Parts {
        config,
        registry,
        grant,
        appeals,
        journal,
        choice,
        resources,
        extensions,
        system,
        desk,
        logs,
        snapshots,
        mcp,
        post: None,
        notices,
    };
    let mut owner = Owner { crew, liaison, ..parts.assemble() };
    (owner.router.is_pinned, owner.router.default) = (is_pinned, is_routed.then(|| owner.choice.clone()));
    owner.record_pin();
    owner.titler.is_wanted = options.front_end == FrontEnd::Tui && has_router && !owner.journal.is_stored();
    options.editor.take().map(|editor| owner.bench.seen.buffers.editor.set(editor));
    owner.rest.wakes_from = owner.crew.as_ref().filter(|_| options.can_ask).map(|crew| crew.state.notices_made);
    // Workers that were suspended go on before any prompt.
    if owner.crew.as_ref().is_some_and(|crew| !crew.state.workers.is_empty()) {
        owner.aim_snapshots();
    }
    if owner.crew.as_ref().is_some_and(|crew| crew.state.workers.is_empty()) {
        note_on_lost_tasks(&owner.journal.tree).map(|note| owner.queues.context.push(note));
    }
    owner.options = Some(options.into());
    Ok(owner)
}

/// A session keeps the notes that it began with, so that its requests only grow.
fn notes(journal: &mut Journal, grant: &Grant, notices: &mut Vec<String>) -> String {
    const KIND: &str = "memory";
    let kinds = || journal.tree.entries().iter().map(|entry| &entry.kind);
    if kinds().any(|kind| matches!(kind, EntryKind::Preamble(_))) {
        let kept = kinds().find_map(|kind| match kind {
            EntryKind::Custom { custom_type, data } if custom_type == KIND => data.as_str(),
            _ => None,
        });
        return kept.unwrap_or_default().into();
    }
    let notes = Memory::for_model(grant, notices);
    if !notes.is_empty() {
        journal.stage(EntryKind::Custom { custom_type: KIND.into(), data: notes.as_str().into() });
    }
    notes
}

/// A fork or an import has the conversation about its original's workers, but not the workers.
fn note_on_lost_tasks(tree: &Tree) -> Option<Message> {
    const KIND: &str = "lost-tasks";
    const NOTE: &str = "This session is a copy. The tasks and workers named above stayed with the original: they will \
                        not report here, and their ids will be given to new ones.";
    let names_task = |result: &ToolResult| Content::joined(&result.content).contains("\"taskId\"");
    let is_due = tree.latest(|kind| match kind {
        EntryKind::Message { message } => match &**message {
            Message::ToolResult(result) if result.tool_name == delegate::NAME && names_task(result) => Some(true),
            Message::Custom(note) if note.custom_type == KIND => Some(false),
            _ => None,
        },
        _ => None,
    });
    is_due?.then(|| Message::custom(KIND, NOTE))
}

impl Parts {
    pub(super) fn assemble(self) -> Owner {
        let Self {
            config,
            registry,
            grant,
            appeals,
            mut journal,
            choice,
            resources,
            extensions,
            mut system,
            desk,
            logs,
            snapshots,
            mcp,
            post,
            mut notices,
        } = self;
        let seen = Arc::new(SeenFiles::default());
        let newest_first: Vec<_> = journal.tree.path().collect();
        newest_first.iter().rev().for_each(|entry| seen.recall_entry(&entry.kind));
        let (environment, for_commands) = watch::channel(Vec::new());
        let (job_notices, job_exits) = mpsc::unbounded_channel();
        let (to_recall, recalls) = mpsc::channel(1);
        let (to_delegate, mut delegations) = mpsc::unbounded_channel();
        if !config.settings.worker_delegation.enabled {
            delegations.close();
        }
        registry.teach(&mut system.learned, &choice.model, &config.settings, &journal.tree);
        let shell = Arc::new(Shell::new(&config, grant.clone(), logs, for_commands, job_notices));
        let hooks =
            Hooks { settings: config.settings.hooks.clone(), shell: shell.clone(), snapshots: snapshots.clone() };
        let bench = Workbench {
            shell,
            hooks: hooks.into(),
            extensions: extensions.clone(),
            transport: registry.transport.clone(),
            snapshots: snapshots.clone(),
            recalls: to_recall,
            delegations: to_delegate,
            mcp: mcp.clone(),
            can_ask: desk.can_ask,
            grant,
            system,
            seen,
            post,
        };
        let runtime = Runtime::build(&bench, Window::of(&choice.model), journal.hides_messages());
        notices.extend(runtime.crowding(Window::of(&choice.model)));
        // Otherwise it is recorded before the first request, when it is whole.
        if !mcp.declares_tools() {
            journal.stage_change(EntryKind::Preamble(runtime.preamble.clone()));
        }

        let settings = &config.settings;
        let queues = Queues {
            steering: Waiting::new(settings.steering_mode),
            follow_up: Waiting::new(settings.follow_up_mode),
            context: Waiting::new(Delivery::All),
        };
        let keeps_evidence = bench.grant.role() == Role::Root && journal.store.is_some();
        let router = RouterSettings::of(settings, bench.grant.profile());
        let shared = Arc::new(Shared {
            keeps_evidence,
            router,
            mcp: mcp.clone(),
            config,
            registry,
            snapshots,
            extensions,
            session_id: journal.header.id.clone(),
        });
        let mut owner = Owner {
            turns: Turns::new(shared.clone()),
            audience: Audience::default(),
            context: Default::default(),
            compacting: None,
            recovery: Default::default(),
            router: Default::default(),
            titler: Default::default(),
            answer: None,
            crew: None,
            rest: Default::default(),
            duty: None,
            liaison: Liaison::default(),
            options: None,
            shared,
            journal,
            choice,
            runtime,
            bench,
            resources,
            desk,
            environment,
            inbox: Inbox { appeals, job_exits, recalls, delegations, mcp_news: mcp.news() },
            queues,
            notices,
        };
        owner.adopt(owner.choice.clone());
        owner.record_model();
        owner
    }
}
