//! From a claim to its acceptance: checks, a verifier's verdict, and a landing. Nobody marks their own work.

use std::sync::Arc;

use super::decide::{Decided, Decision};
use super::goal::stall;
use super::{
    Bulletin, CheckResult, Claim, Conclusion, Criterion, Ending, Event, Evidence, Examination, Fence, Phase, Rejection,
    Source, Stage, Task, TaskId, Terms, Verdict, words,
};

const MAX_STALE_ROUNDS: u32 = 3;

impl<'a> Decision<'a> {
    pub(super) fn claim(&mut self, id: TaskId, claim: Claim) -> Decided {
        let task = self.state.task(id);
        let must_land = task.verifies.is_none() && self.state.lane(task).is_some();
        self.events.push(Event::Claimed { task: id, claim: claim.clone() });
        if claim.is_blocked {
            self.end(id, Ending::Blocked, "its worker could not go on".into(), Some(&claim))
        } else if task.verifies.is_some() && claim.verdict.is_none() {
            self.reject(id, words::NO_VERDICT.into(), None)
        } else if task.needs_evidence() || must_land || !self.unproven_tasks(id).is_empty() {
            self.judge(id, Stage::Examining)
        } else {
            self.end(id, Ending::Completed, String::new(), Some(&claim))
        }
    }

    pub(super) fn examined(&mut self, id: TaskId, fence: Fence, examination: Examination) -> Decided {
        let (task, Stage::Examining) = self.judged(id, fence)? else { return Err(Rejection::StaleFence(id)) };
        let (trees, results) = match examination {
            Examination::Checked { trees, results } => (trees, results),
            Examination::Conflicts(files) => return self.reject(id, words::conflicts(&files), None),
            Examination::Impossible(reason) => return self.end(id, Ending::Held, reason, None),
        };
        // With no other writer about, what changed during the checks is their own output.
        let had_company = self.state.has_writers() || self.state.last_write >= fence;
        if trees.0 != trees.1 && self.state.lane(task).is_none() && had_company {
            return self.went_stale(id);
        }
        self.events.push(Event::Examined { task: id, trees: trees.clone() });
        if results.iter().any(|result| result.status != Some(0)) {
            return self.reject(id, words::failed_checks(&task.terms, &results), Some(&trees.0));
        }
        if let unproven @ [_, ..] = &self.unproven_tasks(id)[..] {
            return self.reject(id, words::unproven_tasks(unproven), Some(&trees.0));
        }
        let tree = trees.1;
        let passed = |CheckResult { criterion, .. }: CheckResult| Evidence {
            source: Source::Check { criterion, status: 0 },
            tree: Some(tree.clone()),
        };
        let evidence: Vec<_> = results.into_iter().map(passed).collect();
        self.events.extend(evidence.iter().map(|evidence| Event::Observed { task: id, evidence: evidence.clone() }));
        if task.terms.verifier.is_some() {
            self.judge(id, Stage::Verifying { tree, verifier: None })
        } else if !is_proven(&task.terms, &evidence, Some(&tree)) {
            self.end(id, Ending::Held, words::UNPROVEN.into(), None)
        } else if self.state.lane(task).is_some() {
            // Without evidence, a worktree has nothing that a rebase could make stale.
            self.judge(id, Stage::Concluding { tree: task.needs_evidence().then_some(tree) })
        } else {
            self.end(id, Ending::Completed, String::new(), None)
        }
    }

    pub(super) fn dispatch_verifier(&mut self, id: TaskId) -> Decided {
        let task = self.task(id)?;
        let (Phase::Judging(_, Stage::Verifying { tree, verifier: None }), Some((contract, budget))) =
            (&task.phase, &task.terms.verifier)
        else {
            return Err(Rejection::NotDue);
        };
        let worker = Some(self.add_worker(Arc::new(contract.clone())));
        self.events.push(Event::TaskAdded {
            goal: task.goal,
            worker,
            verifies: Some(id),
            depends_on: Vec::new(),
            terms: Arc::new(Terms { budget: *budget, ..Terms::default() }),
            instructions: words::verification(self.state, id),
        });
        self.judge(id, Stage::Verifying { tree: tree.clone(), verifier: Some(TaskId(self.state.tasks.len())) })
    }

    /// It moves the subject on, so it cannot happen twice.
    pub(super) fn reconcile(&mut self, id: TaskId) -> Decided {
        let task = self.task(id)?;
        let Phase::Judging(_, Stage::Verifying { tree, verifier: Some(verifier) }) = &task.phase else {
            return Err(Rejection::NotDue);
        };
        let Task { phase: Phase::Ended(ending, reason), claim, .. } = self.state.task(*verifier) else {
            return Err(Rejection::NotDue);
        };
        match claim.as_ref().filter(|_| *ending == Ending::Completed) {
            Some(Claim { verdict: Some(Verdict::Accepted), .. }) => {
                let evidence = Evidence { source: Source::Verifier(*verifier), tree: Some(tree.clone()) };
                self.events.push(Event::Observed { task: id, evidence });
                self.judge(id, Stage::Concluding { tree: Some(tree.clone()) })
            }
            Some(claim) => {
                let before = task.attempts.last().and_then(|attempt| attempt.trees.as_ref());
                self.reject(id, words::rejected(claim), before.map(|trees| &trees.0))
            }
            None => self.end(id, Ending::Held, format!("its verifier {verifier} gave no verdict: {reason}"), None),
        }
    }

    pub(super) fn concluded(&mut self, id: TaskId, fence: Fence, conclusion: Conclusion) -> Decided {
        let (task, Stage::Concluding { tree }) = self.judged(id, fence)? else { return Err(Rejection::StaleFence(id)) };
        // One may have been started or taken up since the checks. The user's word covers the whole goal.
        let unproven = if is_vouched(&task.evidence) { Vec::new() } else { self.unproven_tasks(id) };
        match conclusion {
            Conclusion::Stands(_) if !unproven.is_empty() => self.reject(id, words::unproven_tasks(&unproven), None),
            Conclusion::Stands(landing) if is_proven(&task.terms, &task.evidence, tree.as_ref()) => {
                self.end(id, Ending::Completed, landing, None)
            }
            Conclusion::Stands(_) => self.end(id, Ending::Held, words::UNPROVEN.into(), None),
            Conclusion::Stale => self.went_stale(id),
            Conclusion::Conflicts(files) => self.reject(id, words::conflicts(&files), None),
            Conclusion::GateFailed(output) => self.reject(id, words::failed_gate(&output), None),
            Conclusion::Impossible(reason) => self.end(id, Ending::Held, reason, None),
        }
    }

    pub(super) fn vouch(&mut self, id: TaskId) -> Decided {
        let task = self.task(id)?;
        match task.phase {
            _ if task.verifies.is_some() => return Err(Rejection::NotNow(id, "is a verifier; accept its subject")),
            Phase::Ended(Ending::Failed | Ending::Blocked | Ending::Held, _) => self.reopen(id)?,
            Phase::Ended(..) => return Err(Rejection::NotNow(id, "is over already")),
            Phase::Judging(..) => self.drop_verifier(id),
            _ if task.worker.is_none() => {}
            _ => return Err(Rejection::NotNow(id, "has not finished")),
        }
        if let Some(dependency) = self.state.unmet_dependency(task) {
            return Err(Rejection::NotNow(dependency, "must complete first"));
        }
        self.events.push(Event::Observed { task: id, evidence: Evidence { source: Source::User, tree: None } });
        self.judge(id, Stage::Concluding { tree: None })
    }

    pub(super) fn drop_verifier(&mut self, subject: TaskId) {
        if let Phase::Judging(_, Stage::Verifying { verifier: Some(verifier), .. }) = self.state.task(subject).phase
            && self.state.open.contains(&verifier)
        {
            _ = self.move_to(verifier, Phase::Ended(Ending::Cancelled, "its verdict is no longer needed".into()));
        }
    }

    pub(super) fn judge(&mut self, id: TaskId, stage: Stage) -> Decided {
        self.move_to(id, Phase::Judging(self.state.fence + 1, stage))
    }

    fn judged(&self, id: TaskId, fence: Fence) -> Result<(&'a Task, &'a Stage), Rejection> {
        match self.task(id)? {
            task @ Task { phase: Phase::Judging(current, stage), .. } if *current == fence => Ok((task, stage)),
            _ => Err(Rejection::StaleFence(id)),
        }
    }

    fn went_stale(&mut self, id: TaskId) -> Decided {
        self.events.push(Event::WentStale(id));
        if self.state.task(id).stale_rounds + 1 >= MAX_STALE_ROUNDS {
            return self.end(id, Ending::Held, "the files kept changing while it was checked".into(), None);
        }
        self.judge(id, Stage::Examining)
    }

    /// Sends the work back, while attempts last. `tree` is the one that was judged.
    fn reject(&mut self, id: TaskId, reasons: String, tree: Option<&String>) -> Decided {
        let task = self.state.task(id);
        self.events.push(Event::Rejected { task: id, reasons: reasons.clone() });
        let attempts = task.counted_attempts();
        if let Some(sign) = task.worker.is_none().then(|| stall(attempts, &reasons, tree)).flatten() {
            return self.end(id, Ending::Blocked, format!("it has stalled: {sign}. {reasons}"), None);
        }
        if attempts.len() >= task.terms.budget.max_attempts {
            let reason = format!("it has used all {} of its attempts. {reasons}", attempts.len());
            return self.end(id, Ending::Failed, reason, None);
        }
        self.events.push(match task.worker {
            Some(_) => Event::Mailed { task: id, text: words::sent_back(&reasons) },
            None => Event::Notified(Bulletin { task: id, text: words::goal_not_met(task, &reasons), wakes: true }),
        });
        self.move_to(id, Phase::Queued)
    }
}

/// The one test of acceptance. Evidence counts only for the tree that it was taken on.
fn is_proven(terms: &Terms, evidence: &[Evidence], tree: Option<&String>) -> bool {
    let has = |is_wanted: &dyn Fn(&Source) -> bool| {
        evidence.iter().any(|each| is_wanted(&each.source) && tree.is_some() && each.tree.as_ref() == tree)
    };
    let has_verdict = has(&|source| matches!(source, Source::Verifier(_)));
    let is_met = |(criterion, each): (usize, &Criterion)| match each {
        Criterion::Check { .. } => has(&|source| *source == Source::Check { criterion, status: 0 }),
        Criterion::Statement(_) => has_verdict,
    };
    is_vouched(evidence) || terms.criteria.iter().enumerate().all(is_met) && (has_verdict || terms.verifier.is_none())
}

fn is_vouched(evidence: &[Evidence]) -> bool {
    evidence.iter().any(|each| each.source == Source::User)
}
