//! The stages of one attempt. Each can be done again after a kill, with no second effect.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio_util::sync::CancellationToken;

use super::Runner;
use super::shift::Ending;
use crate::config::Config;
use crate::error::Error;
use crate::session::Effort;
use crate::tools::bash::Shell;
use crate::unattended::checkout::{Baseline, Checkout, Pushed};
use crate::unattended::credentials::Acquired;
use crate::unattended::hub::Hub;
use crate::unattended::operator::{FILE, Repo};
use crate::unattended::record::{Ledger, Record, Stage};
use crate::unattended::report::Spent;
use crate::unattended::task::Task;
use crate::unattended::{RunStatus, metrics, program};

pub(super) struct Run<'a> {
    pub runner: &'a Runner,
    pub checkout: Checkout,
    pub record: Record,
    pub acquired: Acquired,
    ledger: &'a Ledger,
    config: Config,
}

impl<'a> Run<'a> {
    pub(super) fn new(runner: &'a Runner, repo: &Repo, ledger: &'a Ledger, record: Record) -> Result<Self, Error> {
        let (checkout, config) = (Checkout::open(&repo.root, record.identity())?, repo.config(&runner.folders)?);
        Ok(Self { runner, checkout, record, acquired: Acquired::default(), ledger, config })
    }

    /// With no task, it only winds the attempt up. Fails only if its record or its events cannot be saved.
    pub(super) async fn see_through(mut self, task: Option<&Task>, was_killed: bool) -> Result<Record, Error> {
        if was_killed && matches!(self.record.stage, Stage::Working | Stage::Verifying) {
            self.take_stock().await?;
        }
        let mut is_equipped = false;
        while self.record.stage != Stage::Done {
            let step = match (self.record.stage, task) {
                (Stage::Withdrawing, _) => self.withdraw(),
                (Stage::Reporting, _) => Ok(self.report()?),
                (_, None) => Err(Error::failed("the run was interrupted, and another has begun since", "run it again")),
                (stage, Some(task)) if !std::mem::replace(&mut is_equipped, true) => {
                    self.equip(task).await.map(|()| stage)
                }
                (Stage::Preparing, Some(task)) => self.prepare(task).await,
                (Stage::Working, Some(task)) => self.work(task).await,
                (Stage::Verifying, Some(task)) => self.verify(task).await,
                (Stage::Pushing | Stage::Done, Some(task)) => self.push(task).await,
            };
            let has_work = matches!(self.record.stage, Stage::Working | Stage::Verifying);
            let otherwise = if has_work { Stage::Withdrawing } else { Stage::Reporting };
            self.record.stage = step.unwrap_or_else(|error| self.fail(RunStatus::Failed, &error, otherwise));
            self.ledger.save(&self.record)?;
            self.runner.flush(self.record.stage == Stage::Done).await;
        }
        Ok(self.record)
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

    /// All at once, so that each is masked and searched for in the commits, whichever stage needs it.
    async fn equip(&mut self, task: &Task) -> Result<(), Error> {
        let of_steps = task.pre_steps.iter().flat_map(|(_, step)| step.env.values());
        let for_push = task.repo.allowance.push_credential.as_ref().filter(|_| task.spec.push);
        let for_model = self.model(task).await?.1;
        let names: BTreeSet<_> = of_steps.chain(for_push).chain(&for_model).map(String::as_str).collect();
        self.acquired = self.runner.operator.acquire(names, &self.runner.transport, &self.runner.secrets).await?;
        Ok(())
    }

    async fn prepare(&mut self, task: &Task) -> Result<Stage, Error> {
        self.progress("the run has started")?;
        for (name, step) in task.pre_steps.iter().skip(self.record.gathered.len()) {
            let mut command = self.operators_command(&step.command);
            command.envs(step.env.iter().map(|(variable, credential)| (variable, self.acquired.get(credential))));
            let printed = program::output(command, step.timeout()).await;
            let printed = printed
                .map_err(|how| Error::failed(format!("the pre-step {name} {how}"), format!("check it in {FILE}")))?;
            self.record.gathered.push(self.runner.secrets.masked(printed));
            self.ledger.save(&self.record)?;
            self.progress(&format!("the pre-step {name} is done"))?;
        }
        self.record.baseline = Some(self.checkout.baseline(task.spec.push)?);
        // Before anything is spent.
        self.check_unpushed().map(|()| Stage::Working)
    }

    async fn work(&mut self, task: &Task) -> Result<Stage, Error> {
        let ending = self.shift(task).await;
        self.note_effort().await?;
        if task.repo.allowance.harness.is_some() {
            // No snapshot sees what another agent changes.
            self.record.changed = self.checkout.uncommitted()?.into_iter().collect();
        }
        self.progress("the session has ended")?;
        Ok(match ending? {
            Ending::Answered(answer) => {
                self.record.report.answer = answer.map(|answer| self.runner.secrets.masked(answer));
                Stage::Verifying
            }
            Ending::OverBudget(limit) => {
                let error = Error::failed(format!("the budget of {limit} is spent"), "raise `budget`, or ask for less");
                self.fail(RunStatus::OverBudget, &error, Stage::Withdrawing)
            }
        })
    }

    async fn verify(&mut self, task: &Task) -> Result<Stage, Error> {
        let (head, commits) = (self.checkout.head()?, self.checkout.new_commits(self.baseline())?);
        self.checkout.verify(self.baseline(), &commits, &self.runner.secrets)?;
        let uncommitted = self.checkout.uncommitted()?;
        let is_loose = |path: &String| uncommitted.contains(path) && !self.baseline().theirs.contains(path);
        let has_loose_ends = self.record.changed.iter().any(is_loose);
        if commits.is_empty() {
            if task.spec.allow_no_change && !has_loose_ends {
                (self.record.report.status, self.record.report.completed) = (RunStatus::NoCommit, true);
                return Ok(Stage::Reporting);
            }
            let error = match has_loose_ends {
                true => Error::failed("the run changed files, and committed none", "read its session"),
                false => Error::failed("the run committed nothing", "read its session, or set `allow_no_change`"),
            };
            return Ok(self.fail(RunStatus::NoCommit, &error, Stage::Withdrawing));
        }
        // Or a check could pass thanks to a file that was never committed.
        if has_loose_ends {
            self.keep("")?;
            self.ledger.save(&self.record)?;
            self.record.leftovers.iter().try_for_each(|leftovers| self.checkout.sweep(leftovers))?;
        }
        let (before, failure) = (self.checkout.modified()?, self.failed_check(task).await?);
        // Or what a formatter has changed would pass for the user's from now on.
        let by_checks: Vec<_> = self.checkout.modified()?.difference(&before).cloned().collect();
        if !by_checks.is_empty() {
            self.record.changed.extend(by_checks);
            self.keep(if has_loose_ends { "-checked" } else { "" })?;
        }
        if let Some(error) = failure {
            return Ok(self.fail(RunStatus::ChecksFailed, &error, Stage::Withdrawing));
        } else if self.checkout.head()? != head {
            return Err(Error::failed("HEAD moved while the checks ran", "have no check commit"));
        }
        self.ledger.add_verified(&commits)?;
        (self.record.report.status, self.record.report.commits) = (RunStatus::Committed, commits);
        self.record.verified = Some(head);
        self.post(|hub, record| hub.decision(record, true))?;
        Ok(Stage::Pushing)
    }

    async fn failed_check(&self, task: &Task) -> Result<Option<Error>, Error> {
        let config = task.config(&self.runner.folders)?;
        let shell =
            Shell::standalone(&config, Arc::new(task.grant_for_checks(&config, self.runner.secrets.clone())?), false);
        let (limit, mut failure) = (Duration::from_millis(config.settings.worker_delegation.check_timeout_ms), None);
        for check in &task.spec.checks {
            let checked = shell.check(check, true, limit, &CancellationToken::new()).await;
            if !checked.passed {
                let message = format!("the check `{check}` failed: {}", checked.output.trim());
                failure = Some(Error::failed(message, "look at the kept branch"));
                break;
            }
        }
        shell.close().await;
        Ok(failure)
    }

    async fn push(&mut self, task: &Task) -> Result<Stage, Error> {
        if let Some(commit) = self.record.verified.as_ref().filter(|_| task.spec.push) {
            let credential = task.repo.allowance.push_credential.as_ref().map(|name| self.acquired.get(name));
            self.check_unpushed()?;
            if let Pushed::Overtaken =
                self.checkout.push(self.baseline(), commit, credential, &self.runner.folders).await?
            {
                // These commits could never be pushed, and would keep the branch from being pulled.
                let error =
                    Error::failed("the remote's branch has moved on", "pull, in a pre-step or by hand, and run again");
                self.record.verified = None;
                return Ok(self.fail(RunStatus::Failed, &error, Stage::Withdrawing));
            }
        }
        (self.record.report.pushed, self.record.report.completed) = (task.spec.push, true);
        Ok(Stage::Reporting)
    }

    fn check_unpushed(&self) -> Result<(), Error> {
        self.checkout.check_unpushed(self.baseline(), &self.ledger.verified()?, &self.runner.secrets)
    }

    fn withdraw(&mut self) -> Result<Stage, Error> {
        // Once the branch is back, a second look would find no commits.
        if self.record.report.kept.is_none() {
            self.keep("")?;
        }
        if self.record.report.commits.is_empty() {
            self.record.report.commits = self.checkout.new_commits(self.baseline())?;
        }
        self.ledger.save(&self.record)?;
        if !self.checkout.roll_back(self.baseline(), &self.record.changed)? && !self.record.report.commits.is_empty() {
            return Err(Error::failed(
                "its commits are still on the branch, among someone else's",
                "revert them before you push",
            ));
        }
        self.post(|hub, record| hub.decision(record, false)).map(|()| Stage::Reporting)
    }

    fn report(&mut self) -> Result<Stage, Error> {
        let record = &mut self.record;
        record.report.ended_at = Some(agent::tree::now());
        record.failures += u32::from(!record.report.completed && record.report.usage.tokens > 0);
        // What pre-steps gathered is in the session by now, and the rest is of no more use.
        (record.gathered, record.changed) = Default::default();
        record.baseline.take_if(|_| record.report.completed || record.verified.is_none());
        if let Err(error) = metrics::append(&self.checkout.root, record) {
            self.runner.tell(&error.with_next_step());
        }
        self.post(Hub::outcome).map(|()| Stage::Done)
    }

    /// `ending` sets a second branch apart from the first.
    fn keep(&mut self, ending: &str) -> Result<(), Error> {
        self.note_changes(self.checkout.touched(&self.checkout.new_commits(self.baseline())?)?);
        let branch = format!("pi/kept/{}{ending}", self.record.attempt);
        self.record.leftovers = self.checkout.keep(self.baseline(), &self.record.changed, &branch)?;
        self.record.report.kept = self.record.report.kept.take().or(self.record.leftovers.is_some().then_some(branch));
        Ok(())
    }

    fn note_changes(&mut self, paths: impl IntoIterator<Item = String>) {
        self.record.changed = Vec::from_iter(BTreeSet::from_iter(self.record.changed.drain(..).chain(paths)));
    }

    /// From the session's own log, so that it counts what came before a kill. Returns when that last grew.
    async fn note_effort(&mut self) -> Result<Option<SystemTime>, Error> {
        let Some(Effort { spent, changed, ended }) = Effort::of(&self.config, &self.record.attempt).await? else {
            return Ok(None);
        };
        self.record.report.usage = Spent { tokens: spent.tokens, cost: spent.usd, tool_calls: spent.calls };
        self.record.report.session_id = Some(self.record.attempt.clone());
        self.note_changes(changed);
        Ok(Some(ended))
    }

    /// The first failure gives the status.
    fn fail(&mut self, status: RunStatus, error: &Error, next: Stage) -> Stage {
        let (reason, report) = (self.runner.secrets.masked(error.with_next_step()), &mut self.record.report);
        match &mut report.reason {
            Some(first) => *first += &format!(". Then {reason}"),
            None => (report.status, report.reason) = (status, Some(reason)),
        }
        next
    }

    fn progress(&self, summary: &str) -> Result<(), Error> {
        self.runner.tell(&format!("{}: {summary}", self.record.report.id));
        self.post(|hub, record| hub.progress(record, summary))
    }

    fn post(&self, event: impl Fn(&Hub, &Record) -> Result<(), Error>) -> Result<(), Error> {
        self.runner.hub.iter().try_for_each(|hub| event(hub, &self.record))
    }
}
