//! One schedule. Like the real driver it decides, saves, and only then acts; it may die on either side of each save.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use pirs_coding_agent::grant::{Authority, WorkerGrant};
use pirs_coding_agent::workers::rules::*;

use crate::chores::{Progress, Site};
use crate::oracle::{Oracle, Ruling};
use crate::people;

struct Driver {
    rng: Rng,
    now: u64,
    state: State,
    /// The replay of all the JSON that was saved.
    saved: State,
    unsaved: Vec<Ruling>,
    underway: BTreeMap<Chore, Progress>,
    alarm: Option<u64>,
    /// Reports on their way. They outlive a crash.
    network: Vec<Command>,
    site: Site,
    oracle: Oracle,
}

/// Returns the interesting states that it reached.
pub(crate) fn run(seed: u64) -> BTreeSet<&'static str> {
    let mut driver = Driver {
        rng: Rng::with_seed(seed),
        now: 1,
        state: State::default(),
        saved: State::default(),
        unsaved: Vec::new(),
        underway: BTreeMap::new(),
        alarm: None,
        network: Vec::new(),
        site: Site::default(),
        oracle: Oracle::default(),
    };
    driver.restart();
    if seed % 250 == 7 {
        for _ in 0..MAX_OPEN_TASKS {
            let start = people::start(&driver.state, &mut driver.rng);
            driver.decide(start);
        }
    }
    // A calm schedule gets deep into the work, and a wild one upsets every step of it.
    let [crashes, meddling] = [[0.01, 0.04, 0.2], [0.05, 0.15, 0.4]].map(|odds| odds[driver.rng.usize(..3)]);
    for _ in 0..driver.rng.usize(40..240) {
        driver.suffer(crashes, meddling);
    }
    driver.drain();
    driver.oracle.close()
}

impl Driver {
    fn suffer(&mut self, crashes: f64, meddling: f64) {
        self.now += if self.rng.u8(..50) == 0 { 300 } else { self.rng.u64(..4) };
        if self.rng.f64() < meddling || self.state.open.is_empty() {
            let command = people::any_command(&self.state, &mut self.rng);
            if self.rng.u8(..8) == 0 {
                self.network.push(command.clone());
            }
            self.decide(command);
        } else if self.underway.is_empty() {
            let help = people::help(&self.state);
            self.rng.choice(help).map(|command| self.decide(command));
        }
        if self.rng.u8(..40) == 0 {
            self.site.edit_by_hand();
        }
        for (chore, progress) in &mut self.underway {
            if self.rng.bool() {
                self.network.extend(self.site.work(*chore, progress, &self.state, self.now, Some(&mut self.rng)));
            }
        }
        for _ in 0..self.rng.usize(..4).min(self.network.len()) {
            let report = self.network.swap_remove(self.rng.usize(..self.network.len()));
            if self.rng.u8(..4) == 0 {
                self.network.push(report.clone());
            }
            self.decide(report);
        }
        // A step that is cut short stands for any that saves less than all that is due.
        let is_doomed = self.rng.f64() < crashes;
        let steps = if is_doomed { self.rng.usize(..4) } else { usize::MAX };
        let effects = self.plan(steps);
        if !is_doomed {
            self.save();
            return self.act(effects);
        }
        if self.rng.bool() {
            self.save();
            assert_eq!(self.saved, self.state, "replay equals live state");
            self.oracle.saw("a crash after a commit");
        } else if !self.unsaved.is_empty() {
            self.oracle.saw("a crash before a commit");
        }
        self.restart();
    }

    /// Nothing fails any more, and people step in only when all else is still.
    fn drain(&mut self) {
        for _ in 0..200 + 40 * self.state.open.len() {
            self.now += 1;
            for report in std::mem::take(&mut self.network) {
                self.decide(report);
            }
            let effects = self.plan(usize::MAX);
            self.save();
            self.act(effects);
            for (chore, progress) in &mut self.underway {
                self.network.extend(self.site.work(*chore, progress, &self.state, self.now, None));
            }
            match (self.underway.is_empty(), self.alarm, people::help(&self.state).into_iter().next()) {
                (false, ..) => {}
                (_, Some(alarm), _) => self.now = self.now.max(alarm),
                (_, _, Some(help)) => assert!(self.decide(help.clone()), "{help:?} was refused"),
                _ => return assert_eq!(self.saved, self.state, "replay equals live state"),
            }
        }
        panic!("the work never drained: {:#?}", self.state.open_tasks().collect::<Vec<_>>());
    }

    fn restart(&mut self) {
        self.state = self.saved.clone();
        self.unsaved.clear();
        self.underway.clear();
        let ask_every_usd = (self.rng.u8(..3) == 0).then(|| [2.5, 10.0][self.rng.usize(..2)]);
        let limits = Limits { concurrency: self.rng.usize(1..6), ask_every_usd };
        assert!(self.decide(Command::Open { pid: 1, limits }));
    }

    fn decide(&mut self, command: Command) -> bool {
        let outcome = decide(&self.state, command.clone(), self.now);
        outcome.iter().flatten().for_each(|event| self.state.apply(event.clone()));
        let is_accepted = outcome.is_ok();
        // A release has no fence, so the next one for the same worker has the same name.
        if let Command::Released(done) = command {
            self.underway.retain(|chore, _| !matches!(chore, Chore::Release { worker, .. } if *worker == done));
        }
        self.unsaved.push(Ruling { command, outcome, now: self.now });
        is_accepted
    }

    fn plan(&mut self, steps: usize) -> Vec<Effect> {
        for step in 0..steps {
            assert!(step < 10 * MAX_OPEN_TASKS, "the scheduler never comes to rest");
            let effects = due(&self.state, self.now);
            let command = match effects.first() {
                Some(Effect::Do(command)) => command.clone(),
                Some(Effect::Compile(worker)) => policy(*worker, self.state.worker(*worker)),
                _ => return effects,
            };
            assert!(self.decide(command), "what was due was refused: {effects:?}");
        }
        Vec::new()
    }

    fn save(&mut self) {
        for ruling in self.unsaved.drain(..) {
            for event in ruling.outcome.iter().flatten() {
                self.saved.apply(serde_json::from_str(&serde_json::to_string(event).unwrap()).unwrap());
            }
            self.oracle.review(&ruling);
        }
    }

    fn act(&mut self, effects: Vec<Effect>) {
        let mut earlier = std::mem::take(&mut self.underway);
        self.alarm = None;
        for effect in effects {
            match effect {
                Effect::Keep(chore) => _ = self.underway.insert(chore, earlier.remove(&chore).unwrap_or_default()),
                Effect::Wake(at) if at > self.now => self.alarm = Some(self.alarm.map_or(at, |alarm| alarm.min(at))),
                other => panic!("{other:?} would keep the driver spinning"),
            }
        }
        for (id, task) in self.state.open_tasks().filter(|(_, task)| matches!(task.phase, Phase::Running(_))) {
            assert!(task.evidence.is_empty(), "{id} keeps evidence for work that it is changing");
        }
        self.oracle.review_chores(self.underway.keys().copied());
    }
}

/// The root has no tools, so each one that a worker wants needs approval.
fn policy(id: WorkerId, worker: &Worker) -> Command {
    let wants = &worker.contract.wants;
    if worker.approved.tools == wants.tools {
        return Command::Bind(id, Arc::new(WorkerGrant { approved: worker.approved.clone(), ..wants.clone() }));
    }
    let need = Need::Authority(Authority { tools: wants.tools.clone(), ..Authority::default() });
    Command::Ask(Request { task: Some(worker.task), need })
}
