//! The figures that a front end shows about a session.

use ai::Message;

use crate::api::{Reach, SessionView, Status, Switches};
use crate::listing::first_line;
use crate::session::owner::Owner;
use crate::session::turn;

const TITLE_CHARS: usize = 80;

impl Owner {
    fn switches(&self) -> Switches {
        let settings = &self.shared.config.settings;
        Switches {
            steering: self.queues.steering.delivery,
            follow_up: self.queues.follow_up.delivery,
            auto_compaction: self.context.is_automatic(settings),
            auto_retry: self.recovery.is_retrying(settings),
        }
    }

    pub(super) fn set_switches(&mut self, switches: Switches) {
        (self.queues.steering.delivery, self.queues.follow_up.delivery) = (switches.steering, switches.follow_up);
        (self.context.compacts, self.recovery.retries) = (Some(switches.auto_compaction), Some(switches.auto_retry));
    }

    pub(super) fn status(&self) -> Status {
        let (preamble, grant) = (&self.runtime.preamble, &self.bench.grant);
        let history = self.history();
        let size = turn::size(preamble, &history);
        let system =
            ai::Context { system: &preamble.system, tools: &[], messages: &[], cache_key: "" }.preamble_tokens();
        let tokens = |is_wanted: fn(&Message) -> bool| {
            history.iter().filter(|message| is_wanted(message)).map(|message| message.estimated_tokens()).sum()
        };
        let breakdown = [
            ("System prompt", system),
            ("Tools", size.preamble - system),
            ("Summaries and notes", tokens(|message| matches!(message, Message::Custom(_)))),
            ("Prompts", tokens(|message| matches!(message, Message::User(_)))),
            ("Replies", tokens(|message| matches!(message, Message::Assistant(_)))),
            ("Tool results", tokens(|message| matches!(message, Message::ToolResult(_)))),
        ];
        let title = self.journal.name().or_else(|| self.journal.first_prompt()).unwrap_or_default();
        let own = self.shared.extensions.commands();
        let completing_commands = own.iter().filter(|own| own.completes).map(|own| own.name.clone()).collect();
        let own = own.into_iter().map(|own| (own.name, own.description));
        Status {
            last_event: self.audience.last_event,
            is_running: self.is_busy(),
            is_waiting: self.is_waiting() || self.liaison.unsettled.is_some(),
            is_compacting: self.compacting.is_some(),
            switches: self.switches(),
            steering: self.queues.steering.texts(),
            follow_up: self.queues.follow_up.texts(),
            command_files: self.resources.command_files(),
            id: self.journal.header.id.clone(),
            name: self.journal.name(),
            title: first_line(&title, TITLE_CHARS),
            is_stored: self.journal.is_stored(),
            model: self.choice.model.clone(),
            thinking: self.choice.thinking(&self.shared.config.settings),
            is_pinned: self.router.is_pinned,
            wanted_thinking: self.own_choice().wanted_thinking,
            has_router: self.shared.router.is_on(),
            sandbox: grant.mode(),
            network: grant.reach() >= Reach::Network,
            usage: self.journal.usage(),
            context_tokens: size.total,
            context_window: self.context.window(&self.choice.model),
            breakdown: breakdown.map(|(part, tokens)| (part.into(), tokens)).into(),
            jobs: self.bench.shell.jobs.list(),
            steps: self.steps(),
            commands: [own.collect(), self.resources.commands(), self.bench.mcp.commands()].concat(),
            completing_commands,
        }
    }

    pub(super) fn view(&self) -> SessionView {
        SessionView {
            last_event: self.audience.last_event,
            header: self.journal.header.clone(),
            name: self.journal.name(),
            model: self.choice.model.clone(),
            thinking: self.choice.thinking(&self.shared.config.settings),
            messages: self.journal.tree.messages(),
            is_running: self.is_busy(),
            approvals: self.desk.pending(),
            dialogs: self.liaison.showcase.dialogs(),
            displays: self.liaison.showcase.displays(),
            notices: self.notices.clone(),
        }
    }
}
