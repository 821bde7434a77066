//! The front end for scripts: runs prompts, and prints the answer or every event.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use coding_agent::Error;
use coding_agent::api::{Command, Event, Numbered, Prompt, SessionEvent, WorkCommand};
use coding_agent::config::Config;
use coding_agent::session::{AgentSession, Events};
use coding_agent::slash::{self, Translation};
use tokio::time::{sleep, timeout};
use tui::progress::Progress;

use crate::flags::{Flags, Mode};
use crate::input;
use crate::output::{self, JsonLines};
use crate::signals::Interrupts;

const TICK: Duration = Duration::from_secs(1);
/// After a signal, the wait for the run's last events to reach a reader that may have stopped.
const FAREWELL: Duration = Duration::from_secs(2);

struct Listener {
    events: Events,
    progress: Progress,
    json: Option<JsonLines>,
    answer: Option<String>,
    is_running: bool,
}

pub(crate) async fn run(flags: &Flags, config: Config) -> Result<ExitCode, Error> {
    if flags.resume {
        return Err(Error::usage("--resume opens a picker, which needs the screen", "use -c, or --session ID"));
    }
    let prompts = input::prompts(flags)?;
    let session = AgentSession::open(config, flags.session_options()).await?;
    let mut interrupts = Interrupts::catch()?;
    if let Some(name) = &flags.name {
        session.send(Command::SetName(name.clone())).await?;
    }
    let (view, events) = session.subscribe().await?;
    view.notices.iter().for_each(|notice| tui::report::notice(notice));
    let mut json = (flags.mode == Mode::Json).then(JsonLines::new);
    json.iter_mut().for_each(|json| json.push(&view.header));
    // Events that are scrolling past on the same terminal are progress enough.
    let mut progress = Progress::new(json.is_none() || !io::stdout().is_terminal());
    view.displays.into_iter().for_each(|early| progress.show(&Event::Session(SessionEvent::ExtensionDisplay(early))));
    let mut listener = Listener { events, progress, json, answer: None, is_running: false };

    let outcome = tokio::select! {
        outcome = listener.ask_all(&session, prompts, &flags.until) => outcome.map(|()| ExitCode::SUCCESS),
        status = interrupts.next() => {
            _ = session.send(Command::Abort).await;
            _ = timeout(FAREWELL, listener.until_settled()).await;
            Ok(status)
        }
    };
    interrupts.release();
    let Listener { mut events, mut progress, json, answer, .. } = listener;
    session.close().await;
    // Ending the last jobs may have given the sandbox something to report.
    std::iter::from_fn(|| events.try_recv().ok()).for_each(|late| progress.show(&late.event));
    progress.finish();
    if answer.as_ref().is_some_and(|answer| answer.trim().is_empty()) {
        tui::report::notice("the model's answer is empty");
    }
    let printed = answer.filter(|_| json.is_none()).map_or(Ok(()), |answer| output::deliver(&answer));
    outcome.and_then(|status| printed.map(|()| status))
}

impl Listener {
    async fn ask_all(&mut self, session: &AgentSession, prompts: Vec<Prompt>, checks: &[String]) -> Result<(), Error> {
        let calls_command = prompts.iter().any(|prompt| prompt.text.starts_with('/'));
        let own = if calls_command { session.status().await?.commands } else { Vec::new() };
        let goal = prompts.last().filter(|_| !checks.is_empty()).map(|last| last.text.clone());
        // A command that is refused stops the script before anything is spent.
        let translations = prompts.into_iter().map(|prompt| slash::translate(prompt, &own, Command::Prompt));
        let mut translations = translations.collect::<Result<Vec<_>, _>>()?;
        if let (Some(text), Some(last)) = (goal, translations.last_mut()) {
            last.commands.insert(0, Command::Work(WorkCommand::SetGoal { text, checks: checks.into() }));
        }
        for Translation { commands, settles } in translations {
            self.answer.take_if(|_| settles);
            for command in commands {
                self.is_running = settles;
                session.send(command).await?;
            }
            self.until_settled().await?;
        }
        Ok(())
    }

    async fn until_settled(&mut self) -> Result<(), Error> {
        let mut failure = None;
        let mut batch = Vec::new();
        while self.is_running {
            tokio::select! {
                count = self.events.recv_many(&mut batch, 256) => self.is_running = count > 0,
                () = sleep(TICK), if self.progress.is_ticking() => self.progress.redraw(),
            }
            for Numbered { event, .. } in batch.drain(..) {
                // Workers outlive a run that failed or was stopped, but `agent_settled` is its last word.
                if !self.is_running && matches!(event, Event::Session(SessionEvent::TaskUpdate { .. })) {
                    continue;
                }
                self.progress.show(&event);
                self.json.iter_mut().for_each(|json| json.push(&event));
                match event {
                    Event::Session(SessionEvent::ResearchEnd { report, failure: cause, .. }) => {
                        self.answer = report;
                        failure = cause.map(|cause| Error::failed(cause, "`pi workers` shows how it stands"));
                    }
                    Event::Session(SessionEvent::AgentSettled { answer, error, .. }) => {
                        (self.answer, failure, self.is_running) =
                            (answer.or(self.answer.take()), error.or(failure), false);
                    }
                    _ => {}
                }
            }
            if let Some(json) = &mut self.json {
                json.flush().await?;
            }
        }
        failure.map_or(Ok(()), Err)
    }
}
