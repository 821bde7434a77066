//! Another agent at the end of a worker's line. Letters become its prompts, and its permission requests approvals.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use agent::excerpt;
use ai::FailureKind;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::report;
use super::transcript::Transcript;
use crate::api::{Answer, ApprovalRequest};
use crate::error::Error;
use crate::grant::Grant;
use crate::grant::approvals::Appeal;
use crate::harness::{Capability, Driver, Fault, ForeignSession, ForeignTurn, Harness, Permission, Stop, TurnEvent};
use crate::tools::finish::Finish;
use crate::workers::line::{Directive, Handoff, Line, Setback, Signal};
use crate::workers::rules::Claim;

/// The time that it gets to end a cancelled turn, and so to save it.
const WIND_UP: Duration = Duration::from_secs(5);
const MAX_REFUSALS: u32 = 5;
const REFUSED: &str = "That request was refused. Go on without it, or finish with status blocked.";
const INTERRUPTED: &str = "Your last turn was interrupted, perhaps before you saw all of the message below. Look at \
                           how far you got, and go on from there.";

pub(super) struct Stint<'a> {
    harness: &'a str,
    line: Line,
    transcript: Transcript,
    finish: Finish,
    /// Goes ahead of a new session's first prompt, since the protocol has no system prompt.
    brief: String,
    asked: HashMap<u64, Permission>,
    last_ask: u64,
    /// The user's reason, if this turn's last request was refused.
    refusal: Option<String>,
}

impl<'a> Stint<'a> {
    pub(super) fn new(harness: &'a str, transcript: Transcript, brief: &str, is_verifier: bool, line: Line) -> Self {
        let finish = Finish::new(is_verifier);
        let brief = [brief, &report::instruction(&finish)].join("\n");
        Self { harness, line, transcript, finish, brief, asked: HashMap::new(), last_ask: 0, refusal: None }
    }

    /// Returns once its transcript is saved and its processes have ended. `appeals` are those of `grant`.
    pub(super) async fn carry_out(
        mut self,
        harness: &Harness,
        grant: Grant,
        mut appeals: mpsc::UnboundedReceiver<Appeal>,
    ) -> Handoff {
        let result = self.serve(harness, grant.into()).await;
        while let Ok(appeal) = appeals.try_recv() {
            if let Appeal::Tell(message) = appeal {
                (self.line.signal)(Signal::Tell(message));
            }
        }
        let result =
            result.map_err(|setback| Setback { cause: self.transcript.secrets.masked(&setback.cause), ..setback });
        Handoff { letters_read: self.transcript.letters.read(), total: self.transcript.total(), result }
    }

    async fn serve(&mut self, harness: &Harness, grant: Arc<Grant>) -> Result<Claim, Setback> {
        // pi was killed between the claim and its handoff.
        if let Some(Ok(claim)) = self.transcript.final_answer().map(|answer| report::read(&self.finish, &answer)) {
            return Ok(self.with_files(claim));
        }
        (self.line.signal)(Signal::Doing(format!("waiting for {}", self.harness)));
        let started = self.unless_stopped(Driver::employ(harness, grant)).await?;
        let mut driver = started.map_err(|fault| self.setback(fault, false))?;
        let result = self.converse(&mut driver).await;
        driver.close().await;
        result
    }

    async fn converse(&mut self, driver: &mut Driver) -> Result<Claim, Setback> {
        let can_resume = driver.capabilities.has(Capability::Continuation);
        let known = self.transcript.native_session();
        let opening = async {
            match &known {
                Some(id) => driver.resume(id).await,
                None => driver.create().await,
            }
        };
        let mut session = self.unless_stopped(opening).await?.map_err(|fault| self.setback(fault, can_resume))?;
        let mut preface = if known.is_some() { String::new() } else { self.brief.clone() };
        if let Some(unanswered) = self.transcript.unanswered() {
            preface = [&preface, INTERRUPTED, &unanswered].join("\n\n");
        } else if self.transcript.letters.unread().is_none() {
            preface = self.transcript.note(report::correction(""))?;
        }
        let (mut is_corrected, mut refusals) = (false, 0);
        loop {
            self.wait_for_leave().await?;
            let letters = self.transcript.begin_turn(&session.id)?;
            let prompt = [std::mem::take(&mut preface), letters.unwrap_or_default()].join("\n\n");
            let stop;
            (session, stop) = self.follow(session.prompt(prompt.trim()), driver).await?;
            let stop = stop.map_err(|fault| self.setback(fault, can_resume))?;
            // Some end their turn at a refusal, and wait to be told what to do instead.
            let is_waiting =
                stop == Stop::Cancelled || self.transcript.final_answer().is_some_and(|it| it.trim().is_empty());
            if let Some(reason) = self.refusal.take().filter(|_| is_waiting && refusals < MAX_REFUSALS) {
                refusals += 1;
                preface = self.transcript.note(format!("{REFUSED} {reason}"))?;
                continue;
            }
            match stop {
                Stop::Done => {}
                Stop::Cancelled => return Err(self.failed("it cancelled its own turn")),
                Stop::Short(reason) => return Err(self.failed(&format!("its turn stopped short ({reason})"))),
            }
            // A turn takes no words once it has begun, so those that came meanwhile start another.
            let Some(answer) = self.transcript.final_answer() else { continue };
            match report::read(&self.finish, &answer) {
                Ok(claim) => return Ok(self.with_files(claim)),
                Err(problem) if !std::mem::replace(&mut is_corrected, true) => {
                    preface = self.transcript.note(report::correction(&problem))?;
                }
                // Some report a failure of their model as an answer, so words alone claim nothing.
                Err(_) => return Err(self.failed(&format!("it gave no report, but {:?}", excerpt(answer.trim(), 300)))),
            }
        }
    }

    /// To the turn's end.
    async fn follow(
        &mut self,
        mut turn: ForeignTurn,
        driver: &Driver,
    ) -> Result<(ForeignSession, Result<Stop, Fault>), Setback> {
        loop {
            let event = tokio::select! {
                biased;
                directive = self.line.directives.recv() => {
                    let Some(directive) = directive else { break };
                    self.obey(directive, &mut turn);
                    continue;
                }
                event = turn.next() => event,
            };
            self.transcript.record(&event)?;
            match event {
                TurnEvent::Calling(call) => {
                    let activity = self.transcript.secrets.masked(call.title.lines().next().unwrap_or(&call.kind));
                    (self.line.signal)(Signal::doing(&activity));
                }
                // It cannot be held back, so a budget that has run out closes the directives.
                TurnEvent::Called(_) | TurnEvent::Cost(_) => (self.line.signal)(Signal::Ready(self.transcript.total())),
                TurnEvent::Permission(permission) if permission.can_be_allowed_once() => self.ask(*permission),
                TurnEvent::Permission(permission) => {
                    let notice =
                        format!("refused a request of {}'s, which could not be allowed just once", self.harness);
                    (self.line.signal)(Signal::Tell(notice));
                    self.refusal = Some(String::new());
                    turn.answer(&permission, false);
                }
                TurnEvent::Ended(stop) => {
                    self.asked.clear();
                    return Ok((turn.into_session(), stop));
                }
                TurnEvent::Text(_) | TurnEvent::Thought(_) | TurnEvent::Tokens(_) => {}
            }
        }
        if driver.capabilities.has(Capability::ExactCancel) {
            turn.cancel();
            _ = timeout(WIND_UP, async {
                loop {
                    let event = turn.next().await;
                    if self.transcript.record(&event).is_err() || matches!(event, TurnEvent::Ended(_)) {
                        break;
                    }
                }
            })
            .await;
        }
        Err(Setback::stopped())
    }

    fn obey(&mut self, directive: Directive, turn: &mut ForeignTurn) {
        match directive {
            Directive::Letter(text) => self.transcript.letters.add(text),
            Directive::Answer(id, answer) => {
                self.refusal = match answer {
                    Some(Answer::No { reason }) => Some(reason),
                    Some(_) => None,
                    None => Some(String::new()),
                };
                let is_allowed = self.refusal.is_none();
                if let Some(permission) = self.asked.remove(&id) {
                    turn.answer(&permission, is_allowed);
                }
            }
            Directive::Proceed | Directive::Reviewed(..) => {}
        }
    }

    fn ask(&mut self, permission: Permission) {
        let what = match permission.call.kind.as_str() {
            "execute" => "run a command",
            "edit" | "delete" | "move" => "change a file",
            _ => "use a tool",
        };
        let request = ApprovalRequest {
            action: format!("let {} {what}", self.harness),
            detail: self.transcript.secrets.masked(permission.detail()),
            reason: format!("{} asks first, by its own rules", self.harness),
            rules: Vec::new(),
            flag: String::new(),
        };
        self.last_ask += 1;
        self.asked.insert(self.last_ask, permission);
        (self.line.signal)(Signal::Ask(self.last_ask, request));
    }

    async fn wait_for_leave(&mut self) -> Result<(), Setback> {
        // Leave that was given for the last turn's calls is no leave for this one.
        while let Ok(directive) = self.line.directives.try_recv() {
            self.keep_letter(directive);
        }
        (self.line.signal)(Signal::Ready(self.transcript.total()));
        loop {
            match self.line.directives.recv().await.ok_or_else(Setback::stopped)? {
                Directive::Proceed => return Ok(()),
                directive => self.keep_letter(directive),
            }
        }
    }

    async fn unless_stopped<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Setback> {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                done = &mut work => return Ok(done),
                directive = self.line.directives.recv() => self.keep_letter(directive.ok_or_else(Setback::stopped)?),
            }
        }
    }

    fn keep_letter(&mut self, directive: Directive) {
        if let Directive::Letter(text) = directive {
            self.transcript.letters.add(text);
        }
    }

    fn with_files(&self, claim: Claim) -> Claim {
        Claim { files: self.transcript.changed_files(), ..claim }
    }

    /// Only a death is tried again, and only where the conversation outlives it.
    fn setback(&self, fault: Fault, can_resume: bool) -> Setback {
        let kind = (can_resume && matches!(fault, Fault::Died(_))).then_some(FailureKind::Transient);
        Setback { kind, ..fault.explained(self.harness).into() }
    }

    fn failed(&self, reason: &str) -> Setback {
        Error::failed(format!("harness {}: {reason}", self.harness), "read its transcript, and resume the task").into()
    }
}
