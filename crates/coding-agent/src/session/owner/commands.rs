//! Takes each request of a front end to the part of the owner that serves it.

use agent::queue::Queue;
use agent::tree::EntryKind;
use ai::{CustomMessage, Message};

use crate::api::{Command, Prompt, SessionEvent};
use crate::error::Error;
use crate::models::Choice;
use crate::session::own_command::OwnCommand;
use crate::session::owner::Owner;
use crate::session::rewind::Rewind;
use crate::session::title::Titled;
use crate::session::turn::Work;
use crate::session::{Request, prompt};

impl Owner {
    pub(super) async fn serve_request(&mut self, request: Request) {
        match request {
            Request::Command(command, reply) => _ = reply.send(self.carry_out(command).await),
            Request::Subscribe(reply) => {
                _ = reply.send((self.view(), self.audience.join()));
                self.liaison.showcase.note_listener();
            }
            Request::MayLeave(departure, reply) => self.ask_leave(departure, reply),
            Request::HearInput(prompt, queue, reply) => self.offer_input(prompt, queue, reply),
            Request::Status(reply) => _ = reply.send(self.status()),
            Request::Mcp(reply) => _ = reply.send(self.bench.mcp.clone()),
            Request::Board(reply) => _ = reply.send(self.board()),
            Request::Transcript(task, cursor, reply) => _ = reply.send(self.transcript(&task, cursor)),
            Request::TakeQueued(reply) => _ = reply.send(self.take_queued()),
            Request::Entries(reply) => _ = reply.send(self.entries()),
            Request::Fork(up_to, reply) => _ = reply.send(self.fork(up_to)),
            Request::Rewind { undo, preview, reply } => _ = reply.send(self.rewind(undo, preview).await),
            Request::Diff { whole_session, reply } => {
                _ = reply.send(
                    Rewind { journal: &mut self.journal, snapshots: &self.shared.snapshots }.diff(whole_session).await,
                );
            }
            Request::Lend(reply) => _ = reply.send((self.shared.clone(), self.bench.shell.clone())),
            Request::Note(note, reply) => _ = reply.send(self.add_note(*note)),
            Request::Close(_) => {}
        }
    }

    pub(super) async fn carry_out(&mut self, command: Command) -> Result<(), Error> {
        match command {
            Command::Prompt(prompt) if self.extension_command(&prompt.text).is_some() => {
                return self.receive(prompt, Queue::Steering);
            }
            Command::Prompt(prompt) => return self.require_idle().and_then(|()| self.receive(prompt, Queue::Steering)),
            Command::Steer(prompt) => return self.receive(prompt, Queue::Steering),
            Command::FollowUp(prompt) => return self.receive(prompt, Queue::FollowUp),
            Command::Enqueue(queue, prompt) => return self.enqueue(prompt, queue),
            Command::SetSwitches(switches) => self.set_switches(switches),
            Command::AddContext(context) => {
                let content = self.message(context)?.input().to_vec();
                if !self.queues.context.push(Message::Custom(CustomMessage::new("context", content))) {
                    return Err(Error::usage("too much context is queued already", "send a prompt first"));
                }
                return Ok(());
            }
            Command::Abort => self.abort(),
            Command::Compact { focus } => self.compact(focus),
            Command::Branch { to, summarise } => self.branch(to, summarise)?,
            Command::Label { entry, label } => self.label(entry, label)?,
            Command::Answer(id, answer) => {
                self.shared.snapshots.resume().await;
                let resolved = self.desk.answer(id, answer, &mut self.journal, &self.bench.grant.approvals)?;
                self.publish(resolved);
            }
            Command::Reply(id, answer) => self.desk.reply(id, answer).map(|resolved| self.publish(resolved))?,
            Command::Shell { command, private } => {
                self.require_idle()?;
                let bash = self.bench.users_bash(private);
                self.turns.start(Vec::new(), Work::Shell(OwnCommand { bash, command, private }));
            }
            Command::Background => self.bench.shell.jobs.take_foreground(&self.bench.shell.logs)?,
            Command::StopJob(id) => self.bench.shell.jobs.stop(id)?,
            Command::Work(command) => return self.direct(command).await,
            Command::AnswerDialog(id, answer) => {
                self.liaison.showcase.answer(id, answer).map(|closed| self.publish(closed))?
            }
            Command::Reload => self.want_reload(),
            Command::ShowServers => self.notify(self.bench.mcp.summary()),
            Command::SetModel(pattern) => self.set_model(&pattern).await?,
            Command::SetThinking(level) => {
                self.router.default.iter_mut().for_each(|default| default.wanted_thinking = Some(level));
                self.change_choice(Choice { wanted_thinking: Some(level), ..self.choice.clone() })
            }
            Command::SetName(name) => self.set_name(name)?,
        }
        self.journal.save_if_stored()
    }

    pub(super) fn set_name(&mut self, name: String) -> Result<(), Error> {
        if self.journal.name().as_ref() != Some(&name) {
            self.journal.stage(EntryKind::SessionInfo { name: Some(name.clone()) });
        }
        self.journal.save_if_stored()?;
        self.publish(SessionEvent::SessionInfoChanged { name });
        Ok(())
    }

    pub(super) fn take_title(&mut self, Titled { title, model, usage }: Titled) {
        self.journal.stage_usage("title", &model, usage);
        // What cannot be saved now goes with the next entry.
        _ = match title.filter(|_| self.journal.name().is_none()) {
            Some(title) => self.set_name(title),
            None => self.journal.save_if_stored(),
        };
    }

    pub(super) fn message(&mut self, prompt: Prompt) -> Result<Message, Error> {
        let attaches_file = prompt.attachments.iter().any(|attachment| attachment.path.is_some());
        let mut notices = Vec::new();
        let message = prompt::message(prompt, &self.shared.config.folders.cwd, &self.bench.seen, &mut notices)?;
        notices.into_iter().for_each(|notice| self.notify(notice));
        if attaches_file {
            self.record_seen_files();
        }
        Ok(message)
    }

    pub(super) fn require_idle(&self) -> Result<(), Error> {
        match self.turns.is_running() {
            true => {
                Err(Error::usage("the session is busy with another prompt", "steer it, queue a follow-up, or abort it"))
            }
            false => Ok(()),
        }
    }
}
