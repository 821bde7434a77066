//! The session of a run, on pi's own loop or on another agent, held to the profile and the budget.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::attempt::{Attempt, Equipment};
use super::prompt::RESUMED;
use crate::api::{Command, Event, SessionEvent};
use crate::error::Error;
use crate::grant::Mandate;
use crate::models::{ModelRegistry, ModelRequest};
use crate::resources::Sources;
use crate::session::{AgentSession, PromptOptions, SessionChoice, SessionOptions, run_on_harness};
use crate::unattended::checkout::PROTECTED;
use crate::unattended::spec::Budget;
use crate::unattended::task::Task;
use crate::workers::RunBudget;
use crate::workers::line::{Directive, Line, Signal};

pub(super) enum Ending {
    Answered(Option<String>),
    /// Names the limit.
    OverBudget(String),
}

impl Attempt<'_> {
    pub(super) async fn shift(&self, task: &Task, equipment: &Equipment) -> Result<Ending, Error> {
        let (budget, spent) = (task.spec.budget, self.record.report.usage);
        if let Some(limit) = reached(budget, spent.tokens, spent.cost) {
            return Ok(Ending::OverBudget(limit));
        } else if self.time_left(budget).is_zero() {
            return Ok(out_of_time(budget));
        }
        let none = || Sources { paths: Vec::new(), skip_discovery: true };
        let options = SessionOptions {
            session: SessionChoice::Id(self.record.attempt.clone()),
            grant: task.grant_options(self.mandate()),
            prompt: PromptOptions { append: vec![self.brief(task).await?], ..PromptOptions::default() },
            budget: RunBudget {
                tokens: Some(budget.tokens() - spent.tokens),
                usd: budget.cost.map(|max| max - spent.cost),
            },
            skills: none(),
            templates: none(),
            extensions: none(),
            model: equipment.model.clone(),
            ..SessionOptions::default()
        };
        match &task.repo.allowance.harness {
            Some(harness) => self.on_harness(task, harness, options).await,
            None => {
                let session = AgentSession::open(task.repo.config(&self.runner.folders)?, options).await?;
                let ending = timeout(self.time_left(budget), self.converse(task, &session)).await;
                session.close().await;
                ending.unwrap_or_else(|_| Ok(out_of_time(budget)))
            }
        }
    }

    /// Which model to ask for, and the name of its key if the repository has one in the catalogue.
    pub(super) async fn model(&self, task: &Task) -> Result<(ModelRequest, Option<String>), Error> {
        let mut request = ModelRequest { pattern: task.spec.model.clone(), ..ModelRequest::default() };
        let provider_of =
            |name: &String| Some((name.clone(), self.runner.operator.credentials[name].provider.clone()?));
        let keys: Vec<_> = task.repo.allowance.credentials.iter().filter_map(provider_of).collect();
        let Some((_, first)) = keys.first().filter(|_| task.repo.allowance.harness.is_none()) else {
            return Ok((request, None));
        };
        let (settings, registry) = (&task.config.settings, ModelRegistry::load(&task.config)?);
        request.provider = settings.default_provider.clone().filter(|_| request.pattern.is_none());
        request.pattern = request.pattern.or(settings.default_model.clone());
        // It is named outright, so that no router and no default sends the key elsewhere.
        let provider = match (&request.provider, &request.pattern) {
            (Some(provider), _) => provider.clone(),
            (None, Some(pattern)) => registry.find(None, pattern, Some(first)).await?.0.provider.clone(),
            (None, None) => request.provider.insert(first.clone()).clone(),
        };
        let key = keys.into_iter().find(|(_, each)| *each == provider).map(|(name, _)| name);
        request.provider = request.provider.or(key.is_some().then_some(provider));
        Ok((request, key))
    }

    fn time_left(&self, budget: Budget) -> Duration {
        budget.time().saturating_sub(self.worked)
    }

    fn mandate(&self) -> Mandate {
        let (baseline, place) = (self.baseline(), |path: &str| self.checkout.root.join(path));
        let read_only: Vec<_> =
            PROTECTED.into_iter().chain(baseline.theirs.iter().map(String::as_str)).map(place).collect();
        Mandate {
            off_limits: baseline.unseen.iter().map(String::as_str).chain([".git"]).map(place).collect(),
            read_only,
            variables: self.checkout.identity_variables(),
            git_variables: self.checkout.disarming_variables(true),
            secrets: Arc::clone(&self.runner.secrets),
            ..Mandate::default()
        }
    }

    async fn converse(&self, task: &Task, session: &AgentSession) -> Result<Ending, Error> {
        let (view, mut events) = session.subscribe().await?;
        view.notices.iter().for_each(|notice| self.runner.tell(notice));
        let is_new = view.messages.is_empty();
        if is_new {
            session.send(Command::SetName(task.spec.id.clone())).await?;
        }
        let prompt = if is_new { self.first_prompt(task) } else { RESUMED.into() };
        session.send(Command::Prompt(prompt.as_str().into())).await?;
        while let Some(numbered) = events.recv().await {
            match numbered.event {
                Event::Session(SessionEvent::Notice { message }) => self.runner.tell(&message),
                Event::Session(SessionEvent::AgentSettled { error: Some(error), .. }) => {
                    let usage = session.status().await?.usage;
                    let limit = reached(task.spec.budget, usage.prompt_tokens() + usage.output, usage.cost.total);
                    return limit.map(Ending::OverBudget).ok_or(error);
                }
                Event::Session(SessionEvent::AgentSettled { answer, .. }) => return Ok(Ending::Answered(answer)),
                _ => {}
            }
        }
        Err(Error::failed("the session closed early", "run it again"))
    }

    async fn on_harness(&self, task: &Task, harness: &str, options: SessionOptions) -> Result<Ending, Error> {
        let ((directives, from_host), (to_host, mut signals)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let line = Line { directives: from_host, signal: Box::new(move |signal| _ = to_host.send(signal)) };
        let budget = task.spec.budget;
        // Its end closes the directives, which stops the agent.
        let oversee = async move {
            let mut deadline = std::pin::pin!(sleep(self.time_left(budget)));
            loop {
                let signal = tokio::select! {
                    signal = signals.recv() => signal?,
                    () = &mut deadline => return Some(out_of_time(budget)),
                };
                match signal {
                    Signal::Ready(spent) => match reached(budget, spent.tokens, spent.usd) {
                        Some(limit) => return Some(Ending::OverBudget(limit)),
                        None => _ = directives.send(Directive::Proceed),
                    },
                    // The profile allows all that the sandbox does, and the sandbox holds whatever the answer.
                    Signal::Ask(id, _) => _ = directives.send(Directive::Answer(id, Some(crate::api::Answer::Once))),
                    Signal::Tell(notice) => self.runner.tell(&notice),
                    Signal::Doing(_) | Signal::Review(..) => {}
                }
            }
        };
        let (handoff, stopped) =
            tokio::join!(run_on_harness(&task.config, harness, &options, self.first_prompt(task), line), oversee);
        match (handoff?.result, stopped) {
            (Ok(claim), _) if claim.is_blocked => {
                Err(Error::failed(format!("{harness} is blocked: {}", claim.summary), "read its session"))
            }
            (Ok(claim), _) => Ok(Ending::Answered(Some(claim.in_full()))),
            (Err(_), Some(ending)) => Ok(ending),
            (Err(setback), None) => Err(Error::failed(setback.cause, "then run it again")),
        }
    }
}

fn reached(budget: Budget, tokens: u64, cost: f64) -> Option<String> {
    let of_tokens = (tokens >= budget.tokens()).then(|| format!("{} tokens", budget.tokens()));
    of_tokens.or_else(|| budget.cost.filter(|max| cost >= *max).map(|max| format!("${max}")))
}

fn out_of_time(budget: Budget) -> Ending {
    Ending::OverBudget(format!("{} s", budget.time().as_secs_f64()))
}
