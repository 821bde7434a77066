//! One try at a task: goes from stage to stage, and saves its record after each.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use super::Runner;
use crate::config::Config;
use crate::error::Error;
use crate::models::ModelRequest;
use crate::session::Effort;
use crate::unattended::RunStatus;
use crate::unattended::checkout::{Baseline, Checkout};
use crate::unattended::credentials::Acquired;
use crate::unattended::hub::Hub;
use crate::unattended::operator::Repo;
use crate::unattended::record::{Ledger, Record, Stage};
use crate::unattended::report::Spent;
use crate::unattended::task::Task;

pub(super) struct Attempt<'a> {
    pub runner: &'a Runner,
    pub checkout: Checkout,
    pub record: Record,
    pub ledger: &'a Ledger,
    /// The time that its session took before a kill.
    pub worked: Duration,
    config: Config,
}

/// What the stages need that is never stored.
pub(super) struct Equipment {
    pub credentials: Acquired,
    pub model: ModelRequest,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(runner: &'a Runner, repo: &Repo, ledger: &'a Ledger, record: Record) -> Result<Self, Error> {
        let (checkout, config) = (Checkout::open(&repo.root, record.identity())?, repo.config(&runner.folders)?);
        Ok(Self { runner, checkout, record, ledger, worked: Duration::ZERO, config })
    }

    /// Goes on after a kill.
    pub(super) async fn take_up(mut self, task: Option<&Task>) -> Result<Record, Error> {
        if self.record.stage.has_unsettled_work() {
            self.take_stock().await?;
            self.ledger.save(&self.record)?;
        }
        self.see_through(task).await
    }

    /// With no task, it only winds the attempt up. Fails only if its record or its events cannot be saved.
    pub(super) async fn see_through(mut self, task: Option<&Task>) -> Result<Record, Error> {
        let mut equipment = None;
        loop {
            let step = match (self.record.stage, task) {
                (Stage::Done, _) => return Ok(self.record),
                (Stage::Withdrawing, _) => self.withdraw(),
                (Stage::Reporting, _) => Ok(self.report()?),
                (_, None) => Err(Error::failed("the run was interrupted, and another has begun since", "run it again")),
                (_, Some(task)) => self.advance(task, &mut equipment).await,
            };
            let otherwise = if self.record.stage.has_unsettled_work() { Stage::Withdrawing } else { Stage::Reporting };
            self.record.stage = step.unwrap_or_else(|error| self.fail(RunStatus::Failed, &error, otherwise));
            self.ledger.save(&self.record)?;
            self.runner.flush(self.record.stage == Stage::Done).await;
        }
    }

    async fn advance(&mut self, task: &Task, equipment: &mut Option<Equipment>) -> Result<Stage, Error> {
        let equipment = match equipment {
            Some(equipment) => equipment,
            None => equipment.insert(self.equip(task).await?),
        };
        match self.record.stage {
            Stage::Preparing => self.prepare(task, equipment).await,
            Stage::Working => self.work(task, equipment).await,
            Stage::Verifying => self.verify(task).await,
            _ => self.push(task, equipment).await,
        }
    }

    pub(super) fn baseline(&self) -> &Baseline {
        self.record.baseline.as_ref().expect("it is saved before the work begins")
    }

    async fn take_stock(&mut self) -> Result<(), Error> {
        let last_activity = self.note_effort().await?;
        if self.checkout.has_moved(self.baseline())? {
            let message = "the run was interrupted, and the checkout has moved to another branch or history since";
            let hint = format!("look for commits by {} that were never verified", self.record.identity());
            self.record.stage = self.fail(RunStatus::Failed, &Error::failed(message, hint), Stage::Reporting);
            return Ok(());
        }
        let is_edited_since = |path: &String| {
            let modified = self.checkout.root.join(path).symlink_metadata().and_then(|file| file.modified());
            modified.is_ok_and(|modified| Some(modified) > last_activity)
        };
        self.record.changed.retain(|path| !is_edited_since(path));
        let baseline = self.record.baseline.as_mut().expect("it is saved before the work begins");
        self.checkout.catch_up(baseline, &self.record.changed)
    }

    /// All credentials at once, so that each is masked and searched for in the commits, whichever stage needs it.
    async fn equip(&self, task: &Task) -> Result<Equipment, Error> {
        let of_steps = task.pre_steps.iter().flat_map(|(_, step)| step.env.values());
        let for_push = task.repo.allowance.push_credential.as_ref().filter(|_| task.spec.push);
        let (model, for_model) = self.model(task).await?;
        let names: BTreeSet<_> = of_steps.chain(for_push).chain(&for_model).map(String::as_str).collect();
        let credentials = self.runner.operator.acquire(names, &self.runner.transport, &self.runner.secrets).await?;
        let api_key = for_model.map(|name| credentials.get(&name).trim().into());
        Ok(Equipment { credentials, model: ModelRequest { api_key, ..model } })
    }

    /// From the session's own log, so that it counts what came before a kill. Returns when that last grew.
    pub(super) async fn note_effort(&mut self) -> Result<Option<SystemTime>, Error> {
        let Some(Effort { spent, changed, worked, ended }) = Effort::of(&self.config, &self.record.attempt).await?
        else {
            return Ok(None);
        };
        self.record.report.usage = Spent { tokens: spent.tokens, cost: spent.usd, tool_calls: spent.calls };
        self.record.report.session_id = Some(self.record.attempt.clone());
        self.record.changed.extend(changed);
        self.worked = worked;
        Ok(Some(ended))
    }

    /// The first failure gives the status.
    pub(super) fn fail(&mut self, status: RunStatus, error: &Error, next: Stage) -> Stage {
        let (reason, report) = (self.runner.secrets.masked(error.with_next_step()), &mut self.record.report);
        match &mut report.reason {
            Some(first) => *first += &format!(". Then {reason}"),
            None => (report.status, report.reason) = (status, Some(reason)),
        }
        next
    }

    pub(super) fn progress(&self, summary: &str) -> Result<(), Error> {
        self.runner.tell(&format!("{}: {summary}", self.record.report.id));
        self.post(|hub, record| hub.progress(record, summary))
    }

    pub(super) fn post(&self, event: impl Fn(&Hub, &Record) -> Result<(), Error>) -> Result<(), Error> {
        self.runner.hub.iter().try_for_each(|hub| event(hub, &self.record))
    }
}
