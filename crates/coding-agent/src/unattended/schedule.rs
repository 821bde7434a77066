//! A repository's schedule: whether it can run here, which of its slots are due, and the running of those.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use serde::Serialize;

use super::hub::History;
use super::manifest::{self, Agent};
use super::operator::Repo;
use super::record::{Ledger, Record, Stage};
use super::task::{Origin, Task};
use super::{Manifest, Report, Runner, cadence, persona};
use crate::error::Error;

/// For all that a run does besides its session, its pre-steps and its checks.
const LEASE_MARGIN: Duration = Duration::from_secs(15 * 60);

/// One agent's latest slot.
#[derive(Serialize)]
pub struct Slot {
    pub repo: PathBuf,
    pub agent: String,
    /// When it began, by the wall clock of the agent's zone.
    pub slot: DateTime,
    #[serde(skip)]
    task: Task,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SlotState {
    Due,
    Done,
    /// Its failed attempts have spent all that they may.
    GivenUp,
}

impl Slot {
    /// Tries the sandbox, which is too slow to do for every agent at every look.
    pub async fn check_sandbox(&self) -> Result<(), Error> {
        self.task.check_sandbox().await.map_err(|error| of_agent(&self.repo, &self.agent, error))
    }
}

impl Runner {
    /// Each agent's slot, or why that agent cannot run here. It asks no model, and acquires nothing.
    pub fn slots(&self, folder: &Path, with_disabled: bool) -> Result<Vec<Result<Slot, Error>>, Error> {
        let repo = self.operator.repo_around(folder)?;
        let (manifest, mut slots) = (Manifest::read(&repo.root)?, Vec::new());
        for (name, agent) in manifest.agents.iter().filter(|(_, agent)| agent.enabled || with_disabled) {
            let slot = self.slot(&repo, name, agent, manifest.timezone.as_deref());
            slots.push(slot.map_err(|error| of_agent(&repo.root, name, error)));
        }
        Ok(slots)
    }

    pub async fn state_of(&self, slot: &Slot) -> Result<SlotState, Error> {
        let record = Ledger::of(&slot.task.repo, &self.folders).of_task(&slot.task)?;
        // A later one, if the clock has been set back.
        let record = record.filter(|record| record.slot >= Some(slot.slot));
        let is_done = |record: &Record| record.stage == Stage::Done && record.report.completed;
        if record.as_ref().is_some_and(|record| is_done(record) || record.slot > Some(slot.slot)) {
            return Ok(SlotState::Done);
        }
        let heard = match &self.hub {
            Some(hub) => self.unless_unreachable(hub.history(&slot.task.repo.name, &slot.task.spec.id).await)?,
            None => None,
        };
        let History { is_complete, failures } = heard.unwrap_or_default();
        // Going on with a run, or pushing what it made, is no new attempt.
        let is_nearly_there =
            record.as_ref().is_some_and(|record| record.stage != Stage::Done || record.verified.is_some());
        let failures = failures.max(record.map_or(0, |record| record.failures));
        Ok(match is_complete {
            true => SlotState::Done,
            false if failures >= self.operator.max_attempts() && !is_nearly_there => SlotState::GivenUp,
            false => SlotState::Due,
        })
    }

    /// `None` if it is not due, or if another pi has it.
    pub async fn run_slot(&self, slot: &Slot) -> Result<Option<Report>, Error> {
        let (task, ledger) = (&slot.task, Ledger::of(&slot.task.repo, &self.folders));
        let Some(_lock) = ledger.lock()? else {
            self.tell(&format!("{}: left for later, since another run is under way in its repository", task.spec.id));
            return Ok(None);
        };
        self.flush(false).await;
        match self.state_of(slot).await? {
            SlotState::Done => return Ok(None),
            SlotState::GivenUp => {
                let message =
                    format!("{}: given up after {} failed attempts", task.spec.id, self.operator.max_attempts());
                return Err(Error::failed(message, "read their sessions; its next slot starts afresh"));
            }
            SlotState::Due => {}
        }
        slot.check_sandbox().await?;
        if let Some(hub) = &self.hub {
            let lease = task.longest_time().saturating_add(LEASE_MARGIN);
            if self.unless_unreachable(hub.claim(&task.repo.name, &task.spec.id, lease).await)? == Some(false) {
                self.tell(&format!("{}: another machine has it", task.spec.id));
                return Ok(None);
            }
        }
        self.run(task, &ledger).await.map(Some)
    }

    /// Agents whose runs were interrupted come first, or another's would wind theirs up.
    pub fn in_running_order(&self, slots: &mut [Slot]) {
        slots.sort_by_cached_key(|slot| {
            let record = Ledger::of(&slot.task.repo, &self.folders).of_task(&slot.task).ok().flatten();
            record.is_none_or(|record| record.stage == Stage::Done)
        });
    }

    fn unless_unreachable<T>(&self, answer: Result<T, Error>) -> Result<Option<T>, Error> {
        match answer {
            Err(_) if self.hub.as_ref().is_some_and(|hub| hub.settings.run_when_unreachable) => Ok(None),
            Err(error) => {
                Err(Error { hint: error.hint.then("; the slot stays due, since another machine may have it"), ..error })
            }
            Ok(answer) => Ok(Some(answer)),
        }
    }

    fn slot(&self, repo: &Repo, name: &str, agent: &Agent, zone: Option<&str>) -> Result<Slot, Error> {
        persona::check_name("an agent", name)?;
        agent.check_pin()?;
        let slot = cadence::slot(&agent.cadence, agent.timezone.as_deref().or(zone), Timestamp::now())?;
        let prompt = match (&agent.prompt, &agent.blueprint) {
            (Some(prompt), None) => prompt.clone(),
            (None, Some(blueprint)) => persona::blueprint(&repo.root, &self.folders, blueprint)?,
            _ => return Err(Error::usage("it needs a `prompt` or a `blueprint`", "give one of them, and not both")),
        };
        persona::of_folder(&repo.root, name)?;
        let spec = agent.spec(name, format!("{name}@{}", slot.strftime("%Y-%m-%dT%H:%M")), repo.name.clone(), prompt);
        let task = self.admit(spec, repo.clone(), Origin::Schedule { ceiling: agent.ceiling.clone(), slot })?;
        Ok(Slot { repo: repo.root.clone(), agent: name.into(), slot, task })
    }
}

fn of_agent(repo: &Path, agent: &str, error: Error) -> Error {
    Error { message: format!("{}: agent {agent}: {error}", repo.join(manifest::PATH).display()), ..error }
}
