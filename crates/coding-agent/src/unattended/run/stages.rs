//! The stages of one attempt. Each can be done again after a kill, with no second effect.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::attempt::{Attempt, Equipment};
use super::shift::Ending;
use crate::error::Error;
use crate::tools::bash::Shell;
use crate::unattended::checkout::Pushed;
use crate::unattended::hub::Hub;
use crate::unattended::operator::FILE;
use crate::unattended::record::Stage;
use crate::unattended::task::Task;
use crate::unattended::{RunStatus, metrics, program};

impl Attempt<'_> {
    pub(super) async fn prepare(&mut self, task: &Task, equipment: &Equipment) -> Result<Stage, Error> {
        self.progress("the run has started")?;
        for (name, step) in task.pre_steps.iter().skip(self.record.gathered.len()) {
            let mut command = self.operators_command(&step.command);
            command
                .envs(step.env.iter().map(|(variable, credential)| (variable, equipment.credentials.get(credential))));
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

    pub(super) async fn work(&mut self, task: &Task, equipment: &Equipment) -> Result<Stage, Error> {
        let ending = self.shift(task, equipment).await;
        self.note_effort().await?;
        if task.repo.allowance.harness.is_some() {
            // No snapshot sees what another agent changes.
            self.record.changed = self.checkout.uncommitted()?;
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

    pub(super) async fn verify(&mut self, task: &Task) -> Result<Stage, Error> {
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
        if task.spec.checks.is_empty() {
            return Ok(None);
        }
        let grant = task.grant_for_checks(self.runner.secrets.clone())?;
        let (shell, mut failure) = (Shell::standalone(&task.config, Arc::new(grant), false), None);
        for check in &task.spec.checks {
            let checked = shell.check(check, true, task.check_timeout(), &CancellationToken::new()).await;
            if !checked.passed {
                let message = format!("the check `{check}` failed: {}", checked.output.trim());
                failure = Some(Error::failed(message, "look at the kept branch"));
                break;
            }
        }
        shell.close().await;
        Ok(failure)
    }

    pub(super) async fn push(&mut self, task: &Task, equipment: &Equipment) -> Result<Stage, Error> {
        if let Some(commit) = self.record.verified.as_ref().filter(|_| task.spec.push) {
            let credential = task.repo.allowance.push_credential.as_ref().map(|name| equipment.credentials.get(name));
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

    pub(super) fn withdraw(&mut self) -> Result<Stage, Error> {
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

    pub(super) fn report(&mut self) -> Result<Stage, Error> {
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
        self.record.changed.extend(self.checkout.touched(&self.checkout.new_commits(self.baseline())?)?);
        let branch = format!("pi/kept/{}{ending}", self.record.attempt);
        self.record.leftovers = self.checkout.keep(self.baseline(), &self.record.changed, &branch)?;
        self.record.report.kept = self.record.report.kept.take().or(self.record.leftovers.is_some().then_some(branch));
        Ok(())
    }
}
