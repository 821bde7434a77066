//! Starts the chores that are due, stops those that no longer are, and passes directives to the workers among them.

use std::collections::BTreeSet;

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Crew, Report};
use crate::error::Error;
use crate::workers::chores::{self, Trial};
use crate::workers::citations;
use crate::workers::line::{Directive, Line};
use crate::workers::rules::{Chore, Command, Conclusion, Examination, Phase, Stage};

/// Dropping it stops the chore.
pub(super) struct Underway {
    pub directives: mpsc::UnboundedSender<Directive>,
    letters_sent: usize,
    /// Whether the root has made a call that can change files since this began.
    had_company: bool,
    _cancel: tokio_util::sync::DropGuard,
}

impl Crew {
    pub(crate) fn note_root_writes(&mut self, is_writing: bool) {
        self.root_writes = is_writing;
        self.underway.values_mut().for_each(|underway| underway.had_company = true);
    }

    /// What changed during a check that ran beside the root is not the check's own output. It is run again.
    pub(super) fn discard_if_disturbed(&mut self, report: &Command) -> bool {
        let Command::Examined(task, fence, Examination::Checked { trees, .. }) = report else { return false };
        let chore = Chore::Examine(*task, *fence);
        let had_company = self.underway.get(&chore).is_some_and(|underway| underway.had_company);
        let is_disturbed = had_company && trees.0 != trees.1 && self.checks_workspace(chore);
        if is_disturbed {
            self.underway.remove(&chore);
        }
        is_disturbed
    }

    fn checks_workspace(&self, chore: Chore) -> bool {
        matches!(chore, Chore::Examine(task, _) if self.state.lane(self.state.task(task)).is_none())
    }

    pub(super) fn keep(&mut self, kept: BTreeSet<Chore>) {
        self.underway.retain(|chore, _| kept.contains(chore));
        for chore in kept {
            let must_wait = self.root_writes && self.checks_workspace(chore);
            if !must_wait && !self.underway.contains_key(&chore) {
                self.begin(chore);
            }
        }
        for (chore, underway) in &mut self.underway {
            if let Chore::Run(task, _) = chore {
                let letters = &self.state.task(*task).letters;
                letters[underway.letters_sent..]
                    .iter()
                    .for_each(|text| _ = underway.directives.send(Directive::Letter(text.clone())));
                underway.letters_sent = letters.len();
            }
        }
        for underway in self.ready.drain(..).filter_map(|chore| self.underway.get(&chore)) {
            _ = underway.directives.send(Directive::Proceed);
        }
    }

    fn begin(&mut self, chore: Chore) {
        let (common, reports, cancel) = (self.common.clone(), self.reports.clone(), CancellationToken::new());
        let (directives, directives_out) = mpsc::unbounded_channel();
        let trial = |task| Trial::new(common.clone(), &self.state, task, cancel.clone());
        let hint = |error: Error| error.with_next_step();
        let mut letters_sent = 0;
        let (worker, work): (_, agent::tool::BoxFuture<'static, Report>) = match chore {
            Chore::Run(task, fence) => {
                let Some(assignment) = chores::assignment(&self.state, task) else { return };
                letters_sent = assignment.letters.len();
                let (signals, employ) = (reports.clone(), self.employ);
                let signal = Box::new(move |signal| _ = signals.send(Report::Signal(task, fence, signal)));
                let (worker, line) = (assignment.worker, Line { directives: directives_out, signal });
                let work = async move {
                    let cited = citations::Checker::of(&common, &assignment);
                    let mut handoff = employ(common, assignment, line).await;
                    if let (Some(checker), Ok(claim)) = (cited, &mut handoff.result) {
                        checker.mark(claim).await;
                    }
                    Report::Ended(task, fence, handoff)
                };
                (Some(worker), Box::pin(work))
            }
            Chore::Examine(task, fence) => {
                let trial = trial(task);
                let work = async move {
                    let examination = trial.examine().await.map_err(hint).unwrap_or_else(Examination::Impossible);
                    Report::Done(Command::Examined(task, fence, examination))
                };
                (self.state.task(task).worker, Box::pin(work))
            }
            Chore::Conclude(task, fence) => {
                let Phase::Judging(_, Stage::Concluding { tree }) = self.state.task(task).phase.clone() else { return };
                let trial = trial(task);
                let work = async move {
                    let concluded = trial.conclude(tree.as_deref()).await;
                    Report::Done(Command::Concluded(
                        task,
                        fence,
                        concluded.map_err(hint).unwrap_or_else(Conclusion::Impossible),
                    ))
                };
                (self.state.task(task).worker, Box::pin(work))
            }
            Chore::Release { worker, discard } => {
                let reports = reports.clone();
                let work = async move {
                    if let Some(notice) = chores::release(&common, worker, discard).await {
                        _ = reports.send(Report::Tell(notice));
                    }
                    Report::Done(Command::Released(worker))
                };
                (Some(worker), Box::pin(work))
            }
        };
        self.latest.retain(|_, chore| !chore.is_finished());
        let (earlier, stopped) = (self.latest.remove(&worker), cancel.clone());
        let chore_task = tokio::spawn(async move {
            if let Some(earlier) = earlier {
                _ = earlier.await;
            }
            if stopped.is_cancelled() {
                return;
            }
            let report = work.await;
            // A check that was stopped has not failed. A worker that was has still spent something.
            if matches!(report, Report::Ended(..)) || !stopped.is_cancelled() {
                _ = reports.send(report);
            }
        });
        self.latest.insert(worker, chore_task);
        self.underway
            .insert(chore, Underway { directives, letters_sent, had_company: false, _cancel: cancel.drop_guard() });
    }
}
