//! Single cases, each a few steps long.

use std::sync::Arc;

use pirs_coding_agent::workers::rules::*;

#[derive(Default)]
struct Session {
    state: State,
}

impl Session {
    fn new() -> Self {
        let mut session = Self::default();
        session.open(None);
        session
    }

    fn open(&mut self, ask_every_usd: Option<f64>) {
        self.run(Command::Open { pid: 1, limits: Limits { concurrency: 4, ask_every_usd } });
    }

    /// Then takes every step that is due.
    #[track_caller]
    fn run(&mut self, command: Command) {
        decide(&self.state, command, 1).unwrap().into_iter().for_each(|event| self.state.apply(event));
        match due(&self.state, 1).pop() {
            Some(Effect::Do(command)) => self.run(command),
            Some(Effect::Compile(worker)) => self.run(Command::Bind(worker, Arc::default())),
            _ => {}
        }
    }

    fn refusal(&self, command: Command) -> Rejection {
        decide(&self.state, command, 1).unwrap_err()
    }

    fn start(&mut self, terms: Terms, worktree: bool, depends_on: &[TaskId]) -> TaskId {
        let (id, contract) = (TaskId(self.state.tasks.len()), Arc::new(Contract { worktree, ..Contract::default() }));
        let (instructions, depends_on) = ("do it".into(), depends_on.into());
        self.run(Command::Start { instructions, depends_on, contract, terms: terms.into(), birth: None });
        id
    }

    fn fence(&self, id: TaskId) -> Fence {
        let (Phase::Running(fence) | Phase::Judging(fence, _)) = self.state.task(id).phase else { panic!("no fence") };
        fence
    }

    fn finish(&mut self, task: TaskId, claim: Claim) {
        let (fence, read) = (self.fence(task), self.state.task(task).letters.len());
        self.run(Command::Finish { task, fence, read, outcome: Outcome::Claim(claim) });
    }

    fn passed(&self, id: TaskId, before: &str, after: &str) -> Command {
        let results = vec![CheckResult { criterion: 0, status: Some(0), output: String::new() }];
        Command::Examined(id, self.fence(id), Examination::Checked { trees: (before.into(), after.into()), results })
    }

    fn answer(&mut self, task: TaskId, is_approved: bool) {
        self.run(Command::Answer { request: self.state.request_for(Some(task)).unwrap(), is_approved });
    }

    fn ending(&self, id: TaskId) -> Option<Ending> {
        self.state.task(id).ending()
    }
}

fn checked() -> Terms {
    Terms { criteria: vec![Criterion::Check { command: "test".into(), by_user: true }], ..Terms::default() }
}

fn blocked() -> Claim {
    Claim { is_blocked: true, ..Claim::default() }
}

fn ask(task: TaskId) -> Command {
    Command::Ask(Request { task: Some(task), need: Need::Authority(Default::default()) })
}

#[test]
fn a_long_session_never_runs_out_of_room() {
    let mut session = Session::new();
    for _ in 0..4 * MAX_OPEN_TASKS {
        let task = session.start(Terms::default(), false, &[]);
        session.finish(task, Claim::default());
        assert_eq!(session.ending(task), Some(Ending::Completed));
    }
}

#[test]
fn a_goal_stays_open_while_a_task_of_its_lacks_evidence() {
    let (mut session, goal) = (Session::new(), TaskId(0));
    session.run(Command::SetGoal { text: "ship".into(), terms: checked().into() });
    let task = session.start(checked(), false, &[]);
    session.finish(task, blocked());
    session.run(Command::Rest);
    session.run(session.passed(goal, "a", "a"));
    assert_eq!(session.state.task(goal).phase, Phase::Queued);
    assert!(session.state.outbox[&1].text.contains("the criteria of t2"));

    session.run(Command::Cancel(task, Actor::Root));
    session.run(Command::Rest);
    session.run(session.passed(goal, "a", "a"));
    assert_eq!(session.ending(goal), Some(Ending::Completed));
}

#[test]
fn a_goal_is_not_judged_while_its_task_waits_for_the_user() {
    let mut session = Session::new();
    session.run(Command::SetGoal { text: "ship".into(), terms: checked().into() });
    let first = session.start(Terms::default(), false, &[]);
    let second = session.start(checked(), false, &[first]);
    session.run(ask(second));
    assert_eq!(session.refusal(Command::Rest), Rejection::NotDue);
}

#[test]
fn a_cancel_reaches_what_waits_behind_a_blocked_task() {
    let mut session = Session::new();
    let first = session.start(Terms::default(), false, &[]);
    let second = session.start(Terms::default(), false, &[first]);
    let third = session.start(Terms::default(), false, &[second]);
    session.run(ask(second));
    session.answer(second, false);
    assert_eq!(session.refusal(Command::Vouch(second)).to_string(), "t1 must complete first");
    session.run(Command::Cancel(first, Actor::Root));
    assert_eq!([second, third].map(|id| session.ending(id)), [Some(Ending::Cancelled); 2]);
}

#[test]
fn the_root_cannot_resume_its_way_past_a_refused_budget() {
    let mut session = Session::new();
    let budget = Budget { max_tokens: Some(10), ..Budget::default() };
    let task = session.start(Terms { budget, ..Terms::default() }, false, &[]);
    session.run(Command::Spend(WorkerId(0), Spend { tokens: 10, ..Spend::default() }));
    session.run(Command::AskLeave(task, session.fence(task)));
    session.answer(task, false);
    session.run(Command::Resume(task, Actor::Root));
    assert!(session.state.running.is_empty());
    session.answer(task, true);
    assert!(session.state.running.contains(&task));
}

#[test]
fn a_landing_during_a_check_voids_it() {
    let mut session = Session::new();
    let (shared, lane) = (session.start(checked(), false, &[]), session.start(checked(), true, &[]));
    [shared, lane].into_iter().for_each(|task| session.finish(task, Claim::default()));
    session.run(session.passed(lane, "x", "x"));
    session.run(Command::Concluded(lane, session.fence(lane), Conclusion::Stands(String::new())));
    session.run(session.passed(shared, "before the landing", "after it"));
    assert_eq!((session.ending(shared), session.state.task(shared).stale_rounds), (None, 1));
}

#[test]
fn a_check_from_before_a_restart_is_stale() {
    let mut session = Session::new();
    let task = session.start(checked(), false, &[]);
    session.finish(task, Claim::default());
    let report = session.passed(task, "a", "a");
    session.open(None);
    assert_eq!(session.refusal(report), Rejection::StaleFence(task));
}

#[test]
fn a_worktree_that_is_taken_up_again_does_not_cut_into_a_landing() {
    let mut session = Session::new();
    let (first, second) = (session.start(checked(), true, &[]), session.start(checked(), true, &[]));
    session.finish(first, blocked());
    session.finish(second, Claim::default());
    session.run(session.passed(second, "a", "a"));
    session.run(Command::Vouch(first));
    assert_eq!(due(&session.state, 1), [Effect::Keep(Chore::Conclude(second, session.fence(second)))]);
}

#[test]
fn a_running_task_cannot_be_made_to_ask_and_so_lose_its_grant() {
    let mut session = Session::new();
    let task = session.start(Terms::default(), false, &[]);
    assert_eq!(session.refusal(ask(task)), Rejection::NotDue);
}

#[test]
fn a_question_about_money_goes_when_the_user_raises_the_step() {
    let mut session = Session::new();
    session.start(Terms::default(), false, &[]);
    session.run(Command::Spend(WorkerId(0), Spend { usd: 11.0, ..Spend::default() }));
    session.open(Some(10.0));
    assert_eq!(session.state.requests.len(), 1);
    session.open(Some(50.0));
    assert_eq!((session.state.requests.len(), session.state.running.len()), (0, 1));
}

#[test]
fn absurd_usage_does_not_overflow() {
    let mut session = Session::new();
    for worker in [0, 1].map(WorkerId) {
        session.start(Terms::default(), false, &[]);
        session.run(Command::Spend(worker, Spend { tokens: u64::MAX, ..Spend::default() }));
    }
    assert_eq!(session.state.spent.tokens, u64::MAX);
}
