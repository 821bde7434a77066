//! Turns what chores report into commands for the rules.

use ai::{Failure, now_ms};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::{Crew, News};
use crate::workers::line::{Directive, Handoff, Setback, Signal};
use crate::workers::rules::{self, Chore, Command, Fence, Outcome, Spend, TaskId};

pub(crate) enum Report {
    Signal(TaskId, Fence, Signal),
    Ended(TaskId, Fence, Handoff),
    Done(Command),
    Tell(String),
}

impl Crew {
    /// Returns when there may be something to do. Cancelling this loses nothing.
    pub(crate) async fn next(&mut self) -> Vec<Report> {
        let (mut reports, alarm) = (Vec::new(), self.alarm);
        tokio::select! {
            _ = self.inbox.recv_many(&mut reports, rules::MAX_OPEN_TASKS) => {}
            () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {}
        }
        reports
    }

    /// `root` is what the root has used since this start.
    pub(crate) fn hear(&mut self, reports: Vec<Report>, root: Spend) {
        for report in reports {
            match report {
                Report::Signal(task, fence, signal) => self.hear_signal(task, fence, signal, root),
                Report::Ended(task, fence, handoff) => self.hear_end(task, fence, handoff),
                Report::Done(command) if self.discard_if_disturbed(&command) => {}
                Report::Done(command) => _ = self.decide(command),
                Report::Tell(message) => self.news.push(News::Tell(message)),
            }
        }
    }

    fn hear_signal(&mut self, task: TaskId, fence: Fence, signal: Signal, root: Spend) {
        let Some(worker) = self.state.task(task).worker else { return };
        let chore = Chore::Run(task, fence);
        match signal {
            Signal::Ready(total) => {
                _ = self.decide(Command::Spend(worker, total));
                if self.decide(Command::AskLeave(task, fence)).is_ok() && self.check_budget(root).is_ok() {
                    self.ready.push(chore);
                }
            }
            Signal::Doing(activity) => {
                self.doing.insert(task, activity);
                self.changed.insert(task);
            }
            Signal::Ask(id, request) => {
                let Some(directives) = self.underway.get(&chore).map(|underway| underway.directives.downgrade()) else {
                    return;
                };
                let (reply, answer) = oneshot::channel();
                self.news.push(News::Ask(worker, request, reply));
                tokio::spawn(async move {
                    let answer = answer.await.ok();
                    directives.upgrade().map(|directives| directives.send(Directive::Answer(id, answer)));
                });
            }
            Signal::Review(id, mut review) => {
                let Some(underway) = self.underway.get(&chore) else { return };
                let (directives, extensions) = (underway.directives.downgrade(), self.common.extensions.clone());
                review.worker = Some(worker.to_string());
                tokio::spawn(async move {
                    let reviewed = extensions.review(*review).await;
                    directives.upgrade().map(|directives| directives.send(Directive::Reviewed(id, reviewed.into())));
                });
            }
            Signal::Tell(message) => self.news.push(News::Tell(format!("worker {worker}: {message}"))),
        }
    }

    fn hear_end(&mut self, task: TaskId, fence: Fence, Handoff { letters_read, total, result }: Handoff) {
        let Some(worker) = self.state.task(task).worker else { return };
        self.news.push(News::Stopped(worker));
        _ = self.decide(Command::Spend(worker, total));
        let outcome = result.map(Outcome::Claim).unwrap_or_else(|Setback { cause, kind, retry_after }| {
            let stumbles = self.state.task(task).attempts.last().map_or(0, |attempt| attempt.stumbles);
            let failure = kind.map(|kind| Failure { kind, message: String::new(), hint: "".into(), retry_after });
            let policy = self.common.config.settings.retry_policy();
            let delay = failure.and_then(|failure| policy.delay(&failure, stumbles + 1));
            Outcome::Failure { cause, retry_at: delay.map(|delay| now_ms() + delay.as_millis() as u64) }
        });
        _ = self.decide(Command::Finish { task, fence, read: letters_read, outcome });
    }
}
