//! Builds a whole new generation beside the one in use, and swaps it in only if it is sound and nothing is at work.

use std::sync::Arc;

use serde_json::json;

use crate::api::{ExtensionDisplay, Header, SessionEvent, Severity};
use crate::config::{Config, RouterSettings};
use crate::error::Error;
use crate::extension::Incoming;
use crate::extension::hooks::Hooks;
use crate::grant::Grant;
use crate::mcp::Servers;
use crate::models::Choice;
use crate::resources::system_prompt::{self, SystemPrompt};
use crate::session::SessionOptions;
use crate::session::equipment::Equipment;
use crate::session::owner::Owner;
use crate::session::owner::liaison::Done;
use crate::session::turn::Shared;
use crate::workers::Common;

pub(super) enum Reload {
    No,
    Wanted,
    Building,
    Ready(Box<Candidate>),
}

pub(in crate::session) struct Candidate {
    config: Config,
    grant: Arc<Grant>,
    equipment: Equipment,
    mcp: Arc<Servers>,
    system: SystemPrompt,
    choice: Choice,
    notices: Vec<String>,
}

/// What a candidate carries over from the generation in use.
struct Legacy {
    shared: Arc<Shared>,
    grant: Arc<Grant>,
    options: Arc<SessionOptions>,
    header: Header,
    choice: Choice,
    outbox: tokio::sync::mpsc::Sender<Incoming>,
}

impl Owner {
    pub(super) fn want_reload(&mut self) {
        if matches!(self.liaison.reload, Reload::No) {
            self.liaison.reload = Reload::Wanted;
            self.liaison.expect_settling();
        }
        if self.is_at_work() {
            self.notify("the reload waits until the model and the workers are done".into());
        }
    }

    /// A turn, a compaction and the user's own command are all runs.
    fn is_at_work(&self) -> bool {
        self.turns.is_running() || self.crew.as_ref().is_some_and(|crew| crew.has_work_underway())
    }

    /// The one gate. It is passed once to build, and again to commit, since work may have begun meanwhile.
    pub(super) fn tend_reload(&mut self) {
        if matches!(self.liaison.reload, Reload::No) || self.is_at_work() || !self.liaison.errands.is_empty() {
            return;
        }
        match (std::mem::replace(&mut self.liaison.reload, Reload::No), self.options.clone()) {
            (Reload::Wanted, Some(options)) => {
                let legacy = Legacy {
                    shared: self.shared.clone(),
                    grant: self.bench.grant.clone(),
                    header: self.journal.header.clone(),
                    choice: self.own_choice().clone(),
                    outbox: self.liaison.outbox.clone(),
                    options,
                };
                self.liaison.reload = Reload::Building;
                self.liaison.send_ahead(async move { Done::Built(Box::new(legacy.build().await)) });
            }
            (Reload::Ready(candidate), _) => self.commit_generation(*candidate),
            _ => {}
        }
    }

    pub(super) fn note_built(&mut self, built: Result<Candidate, Error>) {
        self.liaison.reload = Reload::No;
        match built {
            Ok(candidate) => self.liaison.reload = Reload::Ready(candidate.into()),
            Err(error) => self.fail(Error { message: format!("nothing was reloaded: {error}"), ..error }),
        }
    }

    /// Nothing here can fail, so a generation is never half in use.
    fn commit_generation(&mut self, candidate: Candidate) {
        let Candidate { config, grant, equipment, mcp, mut system, choice, notices } = candidate;
        let Equipment { extensions, registry, resources } = equipment;
        let (config, registry, old) = (Arc::new(config), Arc::new(registry), self.extensions());
        self.shared = Arc::new(Shared {
            router: RouterSettings::of(&config.settings, grant.profile()),
            config: config.clone(),
            registry: registry.clone(),
            extensions: extensions.clone(),
            mcp: mcp.clone(),
            ..Shared::clone(&self.shared)
        });
        self.turns.rebase(self.shared.clone());
        if let Some(crew) = &mut self.crew {
            let (config, registry, grant, extensions) =
                (config.clone(), registry.clone(), grant.clone(), extensions.clone());
            crew.common = Arc::new(Common { config, registry, grant, extensions, ..Common::clone(&crew.common) });
        }
        self.inbox.mcp_news = mcp.news();
        let bench = &mut self.bench;
        let old_servers = std::mem::replace(&mut bench.mcp, mcp);
        system.learned = std::mem::take(&mut bench.system.learned);
        bench.hooks = Arc::new(Hooks { settings: config.settings.hooks.clone(), ..Hooks::clone(&bench.hooks) });
        (bench.grant, bench.system, bench.extensions) = (grant, system, extensions.clone());
        (bench.transport, self.resources) = (registry.transport.clone(), resources);
        let is_routed = self.shared.router.is_on() && !self.router.is_pinned;
        self.router.default = is_routed.then(|| choice.clone());
        self.change_choice(choice);
        self.refresh_runtime();
        self.journal.save_if_stored().unwrap_or_else(|error| self.fail(error));

        self.close_dialogs(|_| true);
        self.liaison
            .showcase
            .displays()
            .iter()
            .filter_map(ExtensionDisplay::undone)
            .for_each(|undone| self.display(undone));
        notices.into_iter().for_each(|message| self.notify(message));
        self.publish(SessionEvent::CommandsChanged);
        self.display(ExtensionDisplay::Notify { message: "Reloaded".into(), notify_type: Severity::Info });
        self.liaison.send_ahead(async move {
            old.tell("session_shutdown", json!({"reason": "reload"})).await;
            tokio::join!(old.close(), old_servers.close());
            extensions.tell("session_start", json!({"reason": "reload"})).await;
            Done::Released
        });
    }
}

impl Legacy {
    async fn build(self) -> Result<Candidate, Error> {
        let Self { shared, grant: old, options, header, choice, outbox } = self;
        let mut config = shared.config.reloaded()?;
        let mut notices = std::mem::take(&mut config.notices);
        // Jobs may be running in the sandbox.
        let wanted = std::mem::replace(&mut config.settings.sandbox, shared.config.settings.sandbox.clone());
        if json!(wanted) != json!(config.settings.sandbox) {
            notices.push("the new `sandbox` settings hold from the next start".into());
        }
        let grant = Arc::new(old.with_profile_of(&config, &options.grant)?);
        let mut equipment = Equipment::load(&config, &grant, &options, &outbox, &mut notices).await?;
        if let Some(failure) = equipment.extensions.failures.first() {
            return Err(Error::failed(failure, "correct or remove it, then /reload"));
        }
        let system = system_prompt::build(&config, &grant, &options.prompt, &equipment.resources.skills, &header)?;

        // Only now are the extensions' providers known.
        let registry = &mut equipment.registry;
        registry.flag_key = shared.registry.flag_key.clone();
        let (profile, before) =
            (grant.profile().cloned().unwrap_or_default(), old.profile().cloned().unwrap_or_default());
        let gone = || {
            Error::usage(
                format!("{} would no longer be available", choice.model),
                "put it back, or choose another model first",
            )
        };
        let (model, suffix) = match profile.model.filter(|wanted| Some(wanted) != before.model.as_ref()) {
            Some(pattern) => registry.find(None, &pattern, None).await?,
            None => (registry.get(&choice.model.provider, &choice.model.id).await.ok_or_else(gone)??, None),
        };
        registry.credentials(&model.provider, Some(&model.id)).await?;
        let thinking = profile.thinking.filter(|wanted| Some(*wanted) != before.thinking);
        let choice = Choice { model, wanted_thinking: suffix.or(thinking).or(choice.wanted_thinking) };
        let mcp = Servers::start(&config, &grant, registry, &options.mcp_servers, &mut notices)?.into();
        Ok(Candidate { config, grant, equipment, mcp, system, choice, notices })
    }
}
