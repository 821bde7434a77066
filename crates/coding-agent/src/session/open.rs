//! Puts a session together. Every part is checked here, so that a bad start stores nothing and sends nothing.

use std::sync::Arc;

use agent::tree::{EntryKind, Tree};
use ai::{Content, Message, ToolResult};
use tokio::sync::mpsc;

use crate::api::{BufferRequest, FrontEnd};
use crate::archive::SessionChoice;
use crate::config::Config;
use crate::error::Error;
use crate::grant::{Approvals, Grant, GrantOptions, Role};
use crate::mcp::{self, Servers};
use crate::memory::Memory;
use crate::models::ModelRequest;
use crate::resources::Sources;
use crate::resources::system_prompt::{self, PromptOptions};
use crate::session::approvals::ApprovalDesk;
use crate::session::employ::employ;
use crate::session::equipment::Equipment;
use crate::session::journal::Journal;
use crate::session::own_entry::OwnEntry;
use crate::session::owner::{Liaison, Owner, Parts, RootParts, Router};
use crate::snapshots::Snapshots;
use crate::tools::delegate;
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

pub(super) async fn owner(config: Arc<Config>, mut options: SessionOptions) -> Result<Owner, Error> {
    let mut notices = config.notices.clone();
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

    let request = options.model.clone();
    let opened = Router::open(request, &journal.tree, &config.settings, grant.profile(), &mut registry, &mut notices);
    let (router, choice) = opened.await.map_err(|error| extensions.explain(error))?;
    let is_in_use = |provider: &str| provider == choice.model.provider;
    notices.extend(
        registry.unmatched_keys(&config.settings, is_in_use).await.into_iter().filter(|_| grant.role() == Role::Root),
    );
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

    let snapshots = Snapshots::new(grant.clone());
    let mut system = system_prompt::build(&config, &grant, &options.prompt, &resources.skills, &journal.header)?;
    notices.append(&mut system.notices);
    if !options.prompt.skip_instructions {
        system.learned += &notes(&mut journal, &grant, &mut notices);
    }
    let common = Arc::new(Common {
        harnesses: Default::default(),
        config,
        registry: registry.into(),
        grant: grant.clone(),
        extensions: extensions.clone(),
        grant_options: options.grant.clone(),
        snapshots: snapshots.clone(),
        header: journal.header.clone(),
        skip_instructions: options.prompt.skip_instructions,
        store: journal.store.clone().map(Into::into).unwrap_or_default(),
        is_stored: options.session != SessionChoice::Unsaved,
    });
    let work = (grant.role() == Role::Root).then(|| journal.load_work()).transpose()?;
    let crew = work.map(|state| Crew::new(common.clone(), state, options.budget, employ));
    let mcp = Servers::start(&common.config, &grant, &common.registry, &options.mcp_servers, &mut notices)?.into();
    let parts = Parts { grant, appeals, journal, choice, system, extensions, snapshots, post: None };
    let root = RootParts { resources, desk, mcp, notices };
    let mut owner = Owner { crew, liaison, router, ..Owner::assemble(&common, parts, root) };
    owner.record_pin();
    let has_router = owner.shared.router.is_on();
    owner.titler.is_wanted = options.front_end == FrontEnd::Tui && has_router && !owner.journal.is_stored();
    if let Some(editor) = options.editor.take() {
        _ = owner.bench.seen.buffers.editor.set(editor);
    }
    owner.rest.wakes_from = owner.crew.as_ref().filter(|_| options.can_ask).map(|crew| crew.state.bulletins_made);
    if owner.crew.as_ref().is_some_and(|crew| !crew.state.workers.is_empty()) {
        // Workers that were suspended go on before any prompt.
        owner.aim_snapshots();
    } else if let Some(note) = owner.crew.as_ref().and_then(|_| note_on_lost_tasks(&owner.journal.tree)) {
        _ = owner.queues.context.push(note);
    }
    owner.options = Some(options.into());
    Ok(owner)
}

/// A session keeps the notes that it began with, so that its requests only grow.
fn notes(journal: &mut Journal, grant: &Grant, notices: &mut Vec<String>) -> String {
    let kinds = || journal.tree.entries().iter().map(|entry| &entry.kind);
    if kinds().any(|kind| matches!(kind, EntryKind::Preamble(_))) {
        return kinds().find_map(|kind| OwnEntry::MEMORY.read(kind)).unwrap_or_default();
    }
    let notes = Memory::for_model(grant, notices);
    if !notes.is_empty() {
        journal.stage(OwnEntry::MEMORY.with(&notes));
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
