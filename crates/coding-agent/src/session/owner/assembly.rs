//! Wires an owner to its tools, for a root and for a worker alike.

use std::sync::Arc;

use agent::queue::{Delivery, Waiting};
use agent::tree::EntryKind;
use tokio::sync::{mpsc, watch};

use crate::config::RouterSettings;
use crate::extension::Extensions;
use crate::extension::hooks::Hooks;
use crate::grant::approvals::Appeal;
use crate::grant::{Grant, Role};
use crate::mcp::Servers;
use crate::models::Choice;
use crate::resources::system_prompt::SystemPrompt;
use crate::runtime::{Post, Resources, Runtime, Workbench};
use crate::session::approvals::ApprovalDesk;
use crate::session::audience::Audience;
use crate::session::journal::Journal;
use crate::session::owner::runs::Queues;
use crate::session::owner::{Inbox, Liaison, Owner};
use crate::session::turn::{Shared, Turns};
use crate::snapshots::Snapshots;
use crate::tools::bash::{Logs, Shell};
use crate::tools::files::SeenFiles;
use crate::window::Window;
use crate::workers::Common;

/// What each session has of its own.
pub(in crate::session) struct Parts {
    pub grant: Arc<Grant>,
    pub appeals: mpsc::UnboundedReceiver<Appeal>,
    pub journal: Journal,
    pub choice: Choice,
    pub system: SystemPrompt,
    pub extensions: Arc<Extensions>,
    pub snapshots: Arc<Snapshots>,
    pub post: Option<Post>,
}

/// A worker's are empty.
#[derive(Default)]
pub(in crate::session) struct RootParts {
    pub resources: Resources,
    pub desk: ApprovalDesk,
    pub mcp: Arc<Servers>,
    pub notices: Vec<String>,
}

impl Owner {
    pub(in crate::session) fn assemble(common: &Common, parts: Parts, root: RootParts) -> Self {
        let Parts { grant, appeals, mut journal, choice, mut system, extensions, snapshots, post } = parts;
        let RootParts { resources, desk, mcp, mut notices } = root;
        let (config, registry) = (common.config.clone(), common.registry.clone());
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
        let logs = Logs::new(&config.folders, common.is_stored);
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
            is_steered: false,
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
        let mut owner = Self {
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
