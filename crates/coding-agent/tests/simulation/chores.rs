//! Workers, verifiers, checks and landings, and the files that they share. A tree is named by a count of its changes.

use std::collections::BTreeMap;

use fastrand::Rng;
use pirs_coding_agent::workers::rules::*;

/// A check's output if other work changed the tree under it. The rules do not read output; the oracle does.
pub(crate) const DISTURBED: &str = "disturbed";

#[derive(Default)]
pub(crate) struct Site {
    /// `None` is the shared workspace.
    changes: BTreeMap<Option<WorkerId>, u32>,
    /// To the shared workspace, by workers and landings.
    shared_writes: u32,
    spent: BTreeMap<WorkerId, Spend>,
}

#[derive(Default)]
pub(crate) enum Progress {
    #[default]
    Fresh,
    Checking {
        tree: String,
        shared_writes: u32,
    },
    Working {
        read: usize,
    },
    Reported,
}

impl Site {
    pub(crate) fn edit_by_hand(&mut self) {
        self.change(None);
    }

    /// One step of a chore, and what it reports. Without `luck`, all goes well.
    pub(crate) fn work(
        &mut self,
        chore: Chore,
        progress: &mut Progress,
        state: &State,
        now: u64,
        mut luck: Option<&mut Rng>,
    ) -> Vec<Command> {
        let mut one_in = |odds: u8| luck.as_mut().is_some_and(|rng| rng.u8(..odds) == 0);
        match (chore, std::mem::replace(progress, Progress::Reported)) {
            (_, Progress::Reported) => Vec::new(),
            (Chore::Release { worker, .. }, _) => vec![Command::Released(worker)],
            (Chore::Run(id, fence), before) => {
                let task = state.task(id);
                let spend = self.take_turn(state, task, one_in(2));
                let (Progress::Working { read }, false) = (before, one_in(4)) else {
                    *progress = Progress::Working { read: task.letters.len() };
                    return vec![spend, Command::AskLeave(id, fence)];
                };
                let outcome = if one_in(6) {
                    Outcome::Failure { cause: "overloaded".into(), retry_at: (!one_in(3)).then_some(now + 20) }
                } else {
                    // A worker that is no verifier gives a verdict too, which must count for nothing.
                    let verdict =
                        (!one_in(10)).then_some(if one_in(4) { Verdict::Rejected } else { Verdict::Accepted });
                    Outcome::Claim(Claim { is_blocked: one_in(12), verdict, ..Claim::default() })
                };
                vec![spend, Command::Finish { task: id, fence, read, outcome }]
            }
            (Chore::Examine(id, fence), Progress::Checking { tree, shared_writes }) => {
                let (task, lane) = (state.task(id), state.lane(state.task(id)));
                let output = if lane.is_none() && shared_writes != self.shared_writes { DISTURBED } else { "" };
                if one_in(8) {
                    self.change(lane);
                }
                let checks = task.terms.criteria.iter().enumerate();
                let mut results = Vec::new();
                for (criterion, _) in checks.filter(|(_, each)| matches!(each, Criterion::Check { .. })) {
                    let status = if one_in(6) { one_in(2).then_some(1) } else { Some(0) };
                    results.extend((!one_in(20)).then(|| CheckResult { criterion, status, output: output.into() }));
                }
                let examination = match lane {
                    Some(_) if one_in(12) => Examination::Conflicts(vec!["a.rs".into()]),
                    _ if one_in(25) => Examination::Impossible("the disk is full".into()),
                    _ => Examination::Checked { trees: (tree, self.tree(lane)), results },
                };
                vec![Command::Examined(id, fence, examination)]
            }
            (Chore::Examine(id, _), _) => {
                let tree = self.tree(state.lane(state.task(id)));
                *progress = Progress::Checking { tree, shared_writes: self.shared_writes };
                Vec::new()
            }
            (Chore::Conclude(id, fence), _) => {
                let Phase::Judging(_, Stage::Concluding { tree: judged }) = &state.task(id).phase else {
                    // A command that is not saved yet has moved it on.
                    *progress = Progress::Fresh;
                    return Vec::new();
                };
                let lane = state.lane(state.task(id));
                let tree = self.tree(lane);
                let conclusion = match lane {
                    _ if judged.as_ref().is_some_and(|judged| *judged != tree) => Conclusion::Stale,
                    Some(_) if one_in(12) => Conclusion::Conflicts(vec!["a.rs".into()]),
                    Some(_) if one_in(12) => Conclusion::GateFailed("lint".into()),
                    Some(_) if one_in(12) => Conclusion::Impossible("the user has changed a.rs".into()),
                    _ => Conclusion::Stands(tree),
                };
                if lane.is_some() && matches!(conclusion, Conclusion::Stands(_)) {
                    self.write(None);
                }
                vec![Command::Concluded(id, fence, conclusion)]
            }
        }
    }

    fn take_turn(&mut self, state: &State, task: &Task, writes: bool) -> Command {
        let worker = task.worker.expect("only a worker runs");
        if writes && !state.worker(worker).contract.wants.read_only {
            self.write(state.lane(task));
        }
        let total = self.spent.entry(worker).or_default();
        total.add(Spend { tokens: 100, usd: 0.1, calls: 1 });
        Command::Spend(worker, *total)
    }

    fn write(&mut self, lane: Option<WorkerId>) {
        self.shared_writes += u32::from(lane.is_none());
        self.change(lane);
    }

    fn change(&mut self, lane: Option<WorkerId>) {
        *self.changes.entry(lane).or_default() += 1;
    }

    /// A worktree is rebased before it is looked at, so it changes with the workspace.
    fn tree(&self, lane: Option<WorkerId>) -> String {
        let changes = |place| self.changes.get(&place).unwrap_or(&0);
        format!("{}.{}", changes(None), changes(lane))
    }
}
