//! Keeps its own books from the commands and events that were saved, and never looks at the rules' state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pirs_coding_agent::workers::rules::*;

use crate::chores::DISTURBED;

#[derive(Debug)]
pub(crate) struct Ruling {
    pub command: Command,
    pub outcome: Result<Vec<Event>, Rejection>,
    pub now: u64,
}

#[derive(Default)]
pub(crate) struct Oracle {
    tasks: Vec<Entry>,
    workers: Vec<Hand>,
    limits: Limits,
    paused: BTreeSet<Option<TaskId>>,
    last_fence: Fence,
    requests: Vec<Option<Request>>,
    usd_since_approval: f64,
    /// Whether each bulletin has reached the root.
    delivered: Vec<bool>,
    crashes: u32,
    sights: BTreeSet<&'static str>,
}

#[derive(Debug)]
struct Entry {
    goal: Option<TaskId>,
    worker: Option<WorkerId>,
    verifies: Option<TaskId>,
    depends_on: Vec<TaskId>,
    terms: Arc<Terms>,
    phase: Phase,
    tokens_since_approval: u64,
    proof: Proof,
    /// For a verifier: what it said, and how many crashes there had been by then.
    verdict: Option<(Verdict, u32)>,
}

/// What really happened to the present claim.
#[derive(Debug, Default)]
struct Proof {
    tree: Option<String>,
    passed: Vec<usize>,
    verifier: Option<TaskId>,
    is_reconciled: bool,
    is_vouched: bool,
}

struct Hand {
    contract: Arc<Contract>,
    task: TaskId,
    has_grant: bool,
    was_approved: bool,
    is_retired: bool,
    spent: Spend,
}

impl Entry {
    fn is_open(&self) -> bool {
        !matches!(self.phase, Phase::Ended(..))
    }

    fn ended(&self, ending: Ending) -> bool {
        matches!(self.phase, Phase::Ended(actual, _) if actual == ending)
    }

    fn is_settled(&self) -> bool {
        self.ended(Ending::Completed) || self.ended(Ending::Cancelled)
    }

    fn has_demands(&self) -> bool {
        !self.terms.criteria.is_empty() || self.terms.verifier.is_some()
    }
}

impl Oracle {
    pub(crate) fn saw(&mut self, sight: &'static str) {
        self.sights.insert(sight);
    }

    fn saw_if(&mut self, condition: bool, sight: &'static str) {
        self.sights.extend(condition.then_some(sight));
    }

    pub(crate) fn review(&mut self, ruling: &Ruling) {
        self.review_fence(ruling);
        let Ok(events) = &ruling.outcome else {
            if ruling.outcome == Err(Rejection::Full) {
                assert!(self.places_taken() + 2 > 256, "there was room");
                self.saw("a full house");
            }
            return;
        };
        self.note_proof(&ruling.command);
        events.iter().for_each(|event| self.enter(event, ruling));
        if events.iter().any(|event| matches!(event, Event::Moved { .. } | Event::TaskAdded { .. })) {
            self.review_books();
        }
    }

    pub(crate) fn review_chores(&self, chores: impl Iterator<Item = Chore>) {
        let (mut leases, mut landings) = (BTreeMap::new(), 0);
        for chore in chores {
            match chore {
                Chore::Run(id, fence) => assert_eq!(leases.insert(id, Phase::Running(fence)), None, "one live lease"),
                Chore::Examine(id, _) | Chore::Conclude(id, _) => landings += usize::from(self.has_worktree(id)),
                Chore::Release { worker, .. } => {
                    let hand = &self.workers[worker.0];
                    assert!(hand.is_retired || self.tasks[hand.task.0].ended(Ending::Completed), "a worktree in use");
                }
            }
        }
        assert!(leases.iter().map(|(id, phase)| (*id, phase)).eq(self.running().map(|(id, task)| (id, &task.phase))));
        assert!(landings <= 1, "worktrees land one at a time");
    }

    pub(crate) fn close(self) -> BTreeSet<&'static str> {
        assert!(!self.tasks.iter().any(Entry::is_open), "all work drains: {:#?}", self.tasks);
        assert!(!self.delivered.contains(&false), "every result is delivered");
        self.sights
    }

    /// A report counts if, and only if, its fence is the live one.
    fn review_fence(&mut self, ruling: &Ruling) {
        let (id, fence, is_lease) = match ruling.command {
            Command::Finish { task, fence, .. } | Command::AskLeave(task, fence) => (task, fence, true),
            Command::Examined(task, fence, _) | Command::Concluded(task, fence, _) => (task, fence, false),
            _ => return,
        };
        let (live, sight) = match self.tasks.get(id.0).map(|task| &task.phase) {
            Some(Phase::Running(live)) if is_lease => (*live, "a stale report on a task that is leased again"),
            Some(Phase::Judging(live, _)) if !is_lease => (*live, "a stale report on a task that is judged again"),
            _ => return assert!(ruling.outcome.is_err(), "stale fences lose: {ruling:?}"),
        };
        assert_eq!(ruling.outcome.is_ok(), fence == live, "stale fences lose: {ruling:?}");
        self.saw_if(fence != live, sight);
    }

    fn note_proof(&mut self, command: &Command) {
        match command {
            Command::Examined(id, _, Examination::Checked { trees, results }) => {
                let passed = results.iter().filter(|result| result.status == Some(0) && result.output != DISTURBED);
                let passed = passed.map(|result| result.criterion).collect();
                self.tasks[id.0].proof = Proof { tree: Some(trees.1.clone()), passed, ..Proof::default() };
                self.saw_if(results.iter().any(|result| result.output == DISTURBED), "a check that was disturbed");
            }
            Command::Finish { task, outcome: Outcome::Claim(claim), .. } => {
                self.tasks[task.0].verdict = claim.verdict.map(|verdict| (verdict, self.crashes));
            }
            Command::Reconcile(id) => {
                let proof = &mut self.tasks[id.0].proof;
                assert!(!std::mem::replace(&mut proof.is_reconciled, true), "a verdict is reconciled once");
                let verifier = proof.verifier.expect("a verifier");
                let verifier = &self.tasks[verifier.0];
                assert!(!verifier.is_open(), "reconciled before its verdict");
                let is_late = verifier.verdict.is_some_and(|(_, crashes)| crashes < self.crashes);
                self.saw_if(is_late, "a verdict reconciled after a crash");
            }
            Command::Vouch(id) => self.tasks[id.0].proof.is_vouched = true,
            _ => {}
        }
    }

    fn enter(&mut self, event: &Event, ruling: &Ruling) {
        match *event {
            Event::Opened { limits, .. } => {
                (self.limits, self.crashes) = (limits, self.crashes + 1);
                for task in &mut self.tasks {
                    match &mut task.phase {
                        Phase::Running(_) => task.phase = Phase::Suspended { not_before: 0 },
                        Phase::Judging(fence, _) => *fence = 0,
                        _ => {}
                    }
                }
            }
            Event::Paused { goal, is_paused } => {
                assert!(!is_the_roots(&ruling.command), "the root paused or resumed an objective");
                _ = if is_paused { self.paused.insert(goal) } else { self.paused.remove(&goal) };
            }
            Event::WorkerAdded(ref contract) => self.workers.push(Hand {
                contract: contract.clone(),
                task: TaskId(self.tasks.len()),
                has_grant: false,
                was_approved: false,
                is_retired: false,
                spent: Spend::default(),
            }),
            Event::Bound { worker, .. } => self.workers[worker.0].has_grant = true,
            Event::Retired { worker, .. } => self.workers[worker.0].is_retired = true,
            Event::TaskAdded { goal, worker, verifies, ref depends_on, ref terms, .. } => {
                let id = TaskId(self.tasks.len());
                assert!(!is_the_roots(&ruling.command) || worker.is_some() && verifies.is_none());
                assert!(depends_on.iter().all(|earlier| self.tasks[earlier.0].goal == goal), "another objective's");
                worker.inspect(|worker| self.workers[worker.0].task = id);
                if let Some(subject) = verifies {
                    assert_eq!(self.tasks[subject.0].proof.verifier.replace(id), None, "one verifier for a claim");
                    assert!(self.tasks.iter().all(|other| other.worker != worker), "a verifier is independent");
                }
                self.tasks.push(Entry {
                    goal,
                    worker,
                    verifies,
                    depends_on: depends_on.clone(),
                    terms: terms.clone(),
                    phase: Phase::Queued,
                    tokens_since_approval: 0,
                    proof: Proof::default(),
                    verdict: None,
                });
            }
            Event::Mailed { task, .. } | Event::Renewed(task) => self.review_say(task, ruling),
            Event::Moved { task, ref phase, .. } => self.review_move(task, phase, ruling),
            Event::Spent { worker, total, .. } => {
                let hand = &mut self.workers[worker.0];
                if total.tokens > hand.spent.tokens {
                    self.tasks[hand.task.0].tokens_since_approval += total.tokens - hand.spent.tokens;
                    self.usd_since_approval += total.usd - hand.spent.usd;
                    hand.spent = total;
                }
            }
            Event::Rejected { ref reasons, .. } => {
                self.saw_if(reasons.starts_with("Nothing shows"), "a goal sent back for its tasks")
            }
            Event::Requested(ref request) => {
                self.saw(match request.need {
                    Need::Authority(_) => "a request for authority",
                    Need::Budget(_) => "a request for budget",
                    Need::Spending => "a request for money",
                });
                self.requests.push(Some(request.clone()));
            }
            Event::Answered { request, is_approved } => {
                let Request { task, need } = self.requests[request.0].take().expect("a request is answered once");
                match task.map(|task| &mut self.tasks[task.0]) {
                    _ if !is_approved => self.saw("a refusal"),
                    None => self.usd_since_approval = 0.0,
                    Some(task) => {
                        let hand = &mut self.workers[task.worker.expect("a worker's request").0];
                        (hand.has_grant, hand.was_approved) = (false, true);
                        if let Need::Budget(_) = need {
                            task.tokens_since_approval = 0;
                        }
                    }
                }
            }
            Event::Notified(_) => self.delivered.push(false),
            Event::Delivered(ref bulletins) => {
                for bulletin in bulletins {
                    assert!(!std::mem::replace(&mut self.delivered[*bulletin as usize], true), "delivered twice");
                }
            }
            _ => {}
        }
    }

    fn review_say(&self, id: TaskId, ruling: &Ruling) {
        let task = &self.tasks[id.0];
        let goes_with_subject = matches!(ruling.command, Command::Cancel(..))
            && task.verifies.is_some_and(|subject| self.tasks[subject.0].ended(Ending::Cancelled));
        let is_ordinary = task.worker.is_some() && task.verifies.is_none();
        assert!(!is_the_roots(&ruling.command) || is_ordinary || goes_with_subject, "not the root's: {ruling:?}");
    }

    fn review_move(&mut self, id: TaskId, phase: &Phase, ruling: &Ruling) {
        self.review_say(id, ruling);
        assert!(!self.tasks[id.0].is_settled(), "{id} was over: {ruling:?}");
        if let Phase::Running(fence) | Phase::Judging(fence, _) = *phase {
            assert!(std::mem::replace(&mut self.last_fence, fence) < fence, "fences only rise");
        }
        match *phase {
            Phase::Running(_) => self.review_lease(id, ruling.now),
            Phase::Queued | Phase::Judging(_, Stage::Examining) => self.tasks[id.0].proof = Proof::default(),
            Phase::Ended(ending, _) => self.review_ending(id, ending, ruling),
            _ => {}
        }
        self.tasks[id.0].phase = phase.clone();
    }

    fn review_lease(&mut self, id: TaskId, now: u64) {
        let task = &self.tasks[id.0];
        let hand = &self.workers[task.worker.expect("a goal takes no lease").0];
        let not_before = match task.phase {
            Phase::Queued => 0,
            Phase::Suspended { not_before } => not_before,
            _ => panic!("a lease on {task:?}"),
        };
        assert!(not_before <= now, "a lease before its time");
        assert!(hand.has_grant && !hand.is_retired && hand.task == id, "no lease without a grant");
        assert!(!self.requests.iter().flatten().any(|request| request.task == Some(id)), "a lease before the answer");
        let open_goal = task.goal.filter(|goal| self.tasks[goal.0].is_open());
        assert!(!self.paused.contains(&None) && !self.paused.contains(&open_goal), "a lease in a pause");
        assert!(self.running().count() < self.limits.concurrency, "a lease beyond the concurrency");
        assert!(task.depends_on.iter().all(|id| self.tasks[id.0].ended(Ending::Completed)), "an unmet dependency");
        assert!(task.terms.budget.max_tokens.is_none_or(|max| task.tokens_since_approval < max), "over budget");
        assert!(self.limits.ask_every_usd.is_none_or(|step| self.usd_since_approval < step + 1e-6), "spent unasked");
        let (was_approved, has_dependency) = (hand.was_approved, !task.depends_on.is_empty());
        self.saw_if(was_approved, "a lease after an approval");
        self.saw_if(has_dependency, "a lease after a dependency");
        self.saw_if(not_before > 0, "a lease after a back-off");
    }

    fn review_ending(&mut self, id: TaskId, ending: Ending, ruling: &Ruling) {
        let task = &self.tasks[id.0];
        let is_known = matches!(ruling.command, Command::Cancel(_, Actor::Root) | Command::SetGoal { .. });
        let is_its_bulletin = |event: &&Event| matches!(event, Event::Notified(bulletin) if bulletin.task == id);
        let bulletins = ruling.outcome.iter().flatten().filter(is_its_bulletin).count();
        assert_eq!(
            bulletins,
            usize::from(!is_known && task.verifies.is_none()),
            "one bulletin of each end: {ruling:?}"
        );
        let is_stuck_dependant = !task.is_open() && !matches!(ruling.command, Command::Cancel(named, _) if named == id);
        self.saw_if(is_stuck_dependant, "a cancel of a stuck dependant");
        for request in &mut self.requests {
            request.take_if(|request| request.task == Some(id));
        }
        if ending == Ending::Completed {
            self.review_acceptance(id, ruling);
        }
        let has_landed = matches!(ruling.command, Command::Concluded(_, _, Conclusion::Stands(_)));
        assert!(!(has_landed && ending == Ending::Held && self.is_proven(id)), "held in spite of its evidence");
    }

    fn review_acceptance(&mut self, id: TaskId, ruling: &Ruling) {
        let task @ Entry { proof, .. } = &self.tasks[id.0];
        let has_landed = matches!(ruling.command, Command::Concluded(_, _, Conclusion::Stands(_)));
        assert!(has_landed || !self.has_worktree(id), "completed, but never landed");
        if proof.is_vouched {
            return self.saw("a task that was vouched for");
        }
        let mut parts = self.tasks.iter().filter(|part| part.goal == Some(id) && part.worker.is_some());
        assert!(parts.all(|part| !part.has_demands() || part.is_settled()), "a goal closed over an unproven task");
        if !task.has_demands() {
            return;
        }
        let tree = match &ruling.command {
            Command::Examined(_, _, Examination::Checked { trees: (_, tree), .. })
            | Command::Concluded(_, _, Conclusion::Stands(tree)) => tree,
            other => panic!("accepted on {other:?}"),
        };
        assert_eq!(proof.tree.as_ref(), Some(tree), "the evidence is for another tree");
        assert!(self.is_proven(id), "accepted without evidence: {task:?}");
        let sight = match task.worker {
            None => "a verified goal",
            Some(_) if self.has_worktree(id) => "a verified landing",
            Some(_) => "a verified task",
        };
        self.saw_if(proof.verifier.is_some(), sight);
    }

    fn is_proven(&self, id: TaskId) -> bool {
        let Entry { proof, terms, .. } = &self.tasks[id.0];
        let verifier = proof.verifier.map(|verifier| &self.tasks[verifier.0]).filter(|it| it.ended(Ending::Completed));
        let is_verified = verifier.is_some_and(|verifier| matches!(verifier.verdict, Some((Verdict::Accepted, _))));
        let is_met = |(number, criterion): (usize, &Criterion)| match criterion {
            Criterion::Check { .. } => proof.passed.contains(&number),
            Criterion::Statement(_) => is_verified,
        };
        (is_verified || terms.verifier.is_none()) && terms.criteria.iter().enumerate().all(is_met)
    }

    /// What must hold between any two commands.
    fn review_books(&self) {
        assert!(self.tasks.iter().filter(|task| task.is_open()).count() <= 256, "too much open work");
        assert!(self.places_taken() <= 256, "no room for a verifier");
        for (id, task) in self.tasks.iter().enumerate().filter(|(_, task)| !task.is_settled()) {
            assert!(!task.depends_on.iter().any(|id| self.tasks[id.0].ended(Ending::Cancelled)), "it waits in vain");
            if let Some(subject) = task.verifies.filter(|_| task.is_open()).map(|subject| &self.tasks[subject.0]) {
                let is_awaited = matches!(subject.phase, Phase::Judging(_, Stage::Verifying { .. }));
                assert!(is_awaited && subject.proof.verifier == Some(TaskId(id)), "a verifier outlived its claim");
            }
        }
    }

    fn places_taken(&self) -> usize {
        let subjects = self.tasks.iter().filter(|task| task.is_open() && task.verifies.is_none());
        subjects.map(|task| if task.terms.verifier.is_some() { 2 } else { 1 }).sum()
    }

    fn running(&self) -> impl Iterator<Item = (TaskId, &Entry)> {
        (0..).map(TaskId).zip(&self.tasks).filter(|(_, task)| matches!(task.phase, Phase::Running(_)))
    }

    fn has_worktree(&self, id: TaskId) -> bool {
        self.tasks[id.0].worker.is_some_and(|worker| self.workers[worker.0].contract.worktree)
    }
}

fn is_the_roots(command: &Command) -> bool {
    match command {
        Command::FollowUp(_, _, by) | Command::Interrupt(_, by) | Command::Resume(_, by) | Command::Cancel(_, by) => {
            *by == Actor::Root
        }
        other => matches!(other, Command::Start { .. }),
    }
}
