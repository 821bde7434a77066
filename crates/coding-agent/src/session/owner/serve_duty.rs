//! A worker's session from its start to its handoff. It has no front end; its line takes that place.

use crate::grant::approvals::Appeal;
use crate::session::duty;
use crate::session::owner::Owner;
use crate::session::turn::Work;
use crate::workers::line::{Directive, Handoff};

impl Owner {
    pub(in crate::session) async fn serve_duty(mut self) -> Handoff {
        const HAS_DUTY: &str = "only a worker's session is served this way";
        let duty = self.duty.as_mut().expect(HAS_DUTY);
        match duty.take_letters(&mut self.journal) {
            Some(letters) => match self.commit(letters.into()) {
                Ok(()) => self.turns.start(self.history(), Work::Answer(1)),
                Err(error) => self.come_to_rest(Err(error)),
            },
            // pi was killed between the claim and its handoff.
            None if duty::claim(&self.journal.tree).is_some() => {}
            None => self.turns.start(self.history(), Work::Answer(0)),
        }
        while self.turns.is_running() {
            let duty = self.duty.as_mut().expect(HAS_DUTY);
            tokio::select! {
                biased;
                directive = duty.next_directive() => {
                    let Some(directive) = directive else { break };
                    if matches!(directive, Directive::Answer(..)) {
                        self.shared.snapshots.resume().await;
                    }
                    if let Some(run) = duty.obey(directive, &self.bench.grant.approvals) {
                        _ = run.send(Ok((self.choice.clone(), self.runtime.clone())));
                    }
                }
                Some(exit) = self.inbox.job_exits.recv() => self.note_job_exit(exit),
                Some(reply) = self.inbox.recalls.recv() => self.recall(reply),
                report = self.turns.next_report() => self.hear(report).await,
                Some(appeal) = self.inbox.appeals.recv() => {
                    if matches!(appeal, Appeal::Ask(..)) {
                        self.shared.snapshots.pause().await;
                    }
                    self.consider(appeal);
                }
            }
        }
        self.wind_up().await;
        self.duty.take().expect(HAS_DUTY).hand_off(&self.journal)
    }
}
