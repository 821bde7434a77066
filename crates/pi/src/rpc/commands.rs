//! What each command does.

use coding_agent::api::{Command, Prompt, Queue, Status, Switches};
use coding_agent::models::{Round, next_thinking_level, thinking_levels};
use coding_agent::{Error, slash};
use serde_json::{Value, json};

use crate::rpc::wire::{self, Behaviour, Data, Message, Request, Ticket, data};
use crate::rpc::{SEE_DOCS, Server, reports};

impl Server {
    /// `None` if the response is sent later.
    pub(super) async fn carry_out(&mut self, request: Request, ticket: &Ticket) -> Result<Option<Data>, Error> {
        let status = self.status().await?;
        let (session, switches) = (self.link.session.clone(), status.switches);
        let switch = |switches| Command::SetSwitches(switches);
        let data = match request {
            Request::Prompt(message) => self.prompt(message, &status).await,
            Request::Steer(message) => self.enqueue(Queue::Steering, message, &status).await,
            Request::FollowUp(message) => self.enqueue(Queue::FollowUp, message, &status).await,
            Request::Abort => self.abort().await,
            Request::AbortRetry if self.is_retrying => self.abort().await,
            Request::AbortRetry => Ok(None),
            Request::ClearQueue => {
                let texts = |prompts: Vec<Prompt>| prompts.into_iter().map(|prompt| prompt.text).collect::<Vec<_>>();
                let [steering, follow_up] = self.take_queued().await?.map(texts);
                data(json!({"steering": steering, "followUp": follow_up}))
            }
            Request::Compact { custom_instructions } => {
                self.abort().await?;
                session.send(Command::compact(&custom_instructions.unwrap_or_default())).await?;
                self.compaction = Some((ticket.clone(), None));
                return Ok(None);
            }
            Request::Bash { command, exclude_from_context } => {
                let is_private = exclude_from_context == Some(true);
                self.shells.start(session, command, is_private, ticket.clone(), self.outgoing.clone())?;
                return Ok(None);
            }
            Request::AbortBash => {
                self.shells.end().await;
                Ok(None)
            }

            Request::SetModel { provider, model_id } => {
                let wanted = format!("{provider}/{model_id}");
                if !self.models().await?.has(&provider, &model_id) {
                    return Err(Error::usage(format!("Model not found: {wanted}"), "get_available_models lists them"));
                }
                data(wire::model(&self.change(Command::SetModel(wanted)).await?.model))
            }
            Request::CycleModel => self.cycle_model(&status).await,
            Request::GetAvailableModels => {
                let models: Vec<_> = self.models().await?.available.iter().map(|model| wire::model(model)).collect();
                data(json!({"models": models}))
            }
            Request::SetThinkingLevel { level } => self.set(Command::SetThinking(level)).await,
            Request::CycleThinkingLevel => match next_thinking_level(&status.model, status.thinking) {
                Some(level) => data(json!({"level": self.change(Command::SetThinking(level)).await?.thinking})),
                None => data(Value::Null),
            },
            Request::GetAvailableThinkingLevels => data(json!({"levels": thinking_levels(&status.model)})),
            Request::SetSteeringMode { mode } => self.set(switch(Switches { steering: mode, ..switches })).await,
            Request::SetFollowUpMode { mode } => self.set(switch(Switches { follow_up: mode, ..switches })).await,
            Request::SetAutoCompaction { enabled } => {
                self.set(switch(Switches { auto_compaction: enabled, ..switches })).await
            }
            Request::SetAutoRetry { enabled } => self.set(switch(Switches { auto_retry: enabled, ..switches })).await,
            Request::SetSessionName { name } => match name.trim() {
                "" => Err(Error::usage("Session name cannot be empty", "give one")),
                name => self.set(Command::SetName(name.into())).await,
            },

            Request::NewSession => self.new_session().await,
            Request::SwitchSession { session_path } => self.switch_session(session_path, &status).await,
            Request::Fork { entry_id } => self.fork(&entry_id, &status).await,
            Request::Clone => self.duplicate(&status).await,
            Request::ExportHtml { output_path } => self.export(output_path, &status).await,

            Request::GetState => data(reports::state(&status, session.subscribe().await?.0.messages.len())),
            Request::GetMessages => data(json!({"messages": session.subscribe().await?.0.messages})),
            Request::GetLastAssistantText => data(reports::last_text(&session.subscribe().await?.0.messages)),
            Request::GetSessionStats => data(reports::statistics(&status, &session.entries().await?)),
            Request::GetForkMessages => data(reports::fork_messages(&session.entries().await?)),
            Request::GetEntries { since } => data(reports::entries(&session.entries().await?, since)?),
            Request::GetTree => Ok(reports::tree(&session.entries().await?)),
            Request::GetCommands => data(reports::commands(&status, &self.link.launch.folders)),
            Request::Unknown => Err(Error::usage(format!("Unknown command: {}", ticket.command), SEE_DOCS)),
        };
        data.map(Some)
    }

    async fn prompt(&mut self, message: Message, status: &Status) -> Result<Data, Error> {
        let behaviour = message.streaming_behavior;
        let prompt = message.prompt()?;
        let is_extensions = calls_extension(&prompt, status);
        let delivery = match behaviour {
            Some(Behaviour::Steer) => Command::Steer,
            Some(Behaviour::FollowUp) => Command::FollowUp,
            None if is_extensions => Command::Steer,
            None => Command::Prompt,
        };
        // Upstream sends a command that needs the screen to the model, so its clients expect no refusal.
        let translation = slash::translate(prompt.clone(), &status.commands, delivery);
        let (commands, settles) = translation.map_or((vec![delivery(prompt)], true), |all| (all.commands, all.settles));
        for command in commands {
            self.link.session.send(command).await.map_err(|error| match (status.is_running, behaviour) {
                (true, None) => {
                    Error { message: format!("{error}; set streamingBehavior to steer or followUp"), ..error }
                }
                _ => error,
            })?;
        }
        let disposition = match status.is_running {
            _ if is_extensions || !settles => "handled",
            true => "queued",
            false => "started",
        };
        data(json!({"disposition": disposition}))
    }

    async fn enqueue(&mut self, queue: Queue, message: Message, status: &Status) -> Result<Data, Error> {
        let (session, prompt) = (self.link.session.clone(), message.prompt()?);
        if calls_extension(&prompt, status) {
            return Err(Error::usage("An extension's command cannot be queued", "send it with `prompt`"));
        }
        let Some(prompt) = self.await_extensions(session.hear_input(prompt, queue)).await? else {
            return data(json!({"disposition": "handled"}));
        };
        session.send(Command::Enqueue(queue, prompt)).await?;
        data(json!({"disposition": "queued"}))
    }

    /// What was queued stays queued, since only `clear_queue` hands it back.
    async fn abort(&mut self) -> Result<Data, Error> {
        let queued = self.take_queued().await?;
        self.stop().await;
        for (queue, prompts) in [Queue::Steering, Queue::FollowUp].into_iter().zip(queued) {
            for prompt in prompts {
                self.link.session.send(Command::Enqueue(queue, prompt)).await?;
            }
        }
        Ok(None)
    }

    /// Steering, and then follow-ups. The latter land last, so they are the ones to count.
    async fn take_queued(&mut self) -> Result<[Vec<Prompt>; 2], Error> {
        let follow_ups = self.link.session.status().await?.follow_up.len();
        let mut steering = self.link.session.take_queued().await?;
        let follow_up = steering.split_off(steering.len().saturating_sub(follow_ups));
        Ok([steering, follow_up])
    }

    async fn cycle_model(&mut self, status: &Status) -> Result<Data, Error> {
        let round = self.models().await?;
        let is_scoped = !round.scoped.is_empty();
        let Some(pattern) = round.after(&status.model, true) else { return data(Value::Null) };
        let Status { model, thinking, .. } = self.change(Command::SetModel(pattern)).await?;
        data(json!({"model": wire::model(&model), "thinkingLevel": thinking, "isScoped": is_scoped}))
    }

    async fn models(&self) -> Result<Round, Error> {
        self.link.session.models(self.link.launch.scoped_models.as_deref()).await
    }

    async fn change(&mut self, command: Command) -> Result<Status, Error> {
        self.link.session.send(command).await?;
        self.status().await
    }

    async fn set(&mut self, command: Command) -> Result<Data, Error> {
        self.change(command).await.map(|_| None)
    }
}

fn calls_extension(prompt: &Prompt, status: &Status) -> bool {
    let called = prompt.text.strip_prefix('/').and_then(|call| call.split_whitespace().next());
    called.is_some_and(|name| reports::source(status, name) == Some("extension"))
}
