//! [`AgentSession`], the one facade, and the task behind it that owns a session's state.

mod answer;
mod approvals;
mod audience;
mod checkpoint;
mod compaction;
mod context;
mod cut_prompt;
mod duty;
mod effort;
mod employ;
mod equipment;
mod foreign;
mod journal;
mod letters;
mod managed;
mod open;
mod own_command;
mod own_entry;
mod owner;
mod past;
mod prompt;
mod recovery;
mod rewind;
mod showcase;
mod stored_work;
mod title;
mod turn;

use std::sync::Arc;

use agent::tree::{Entry, ShellNote};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::api::{
    Board, Command, Departure, Numbered, Prompt, Queue, Rewound, SessionView, ShellOutcome, Status, TranscriptPage,
    UndoScope,
};
use crate::config::Config;
use crate::error::Error;
use crate::mcp::Servers;
use crate::models::{ModelRegistry, Round};
use crate::snapshots::FileDiff;
use crate::tools::bash::Shell;

pub use crate::archive::SessionChoice;
pub use crate::resources::system_prompt::PromptOptions;
pub use answer::check_output_schema;
pub(crate) use effort::Effort;
pub(crate) use foreign::run_on_harness;
pub use managed::{WORKER_PROCESS, serve_parent};
pub use open::SessionOptions;
pub use prompt::MAX_ATTACHMENT_BYTES;
pub use rewind::LatestSession;
pub use stored_work::{direct_stored_work, stored_board};

/// A cheap handle. The session closes when [`close`](Self::close) is called or the last handle is dropped.
#[derive(Debug, Clone)]
pub struct AgentSession(mpsc::Sender<Request>);

/// The events after a view. A run waits for its slowest listener, so none is ever missed.
pub type Events = mpsc::Receiver<Numbered>;

type Reply<T> = oneshot::Sender<Result<T, Error>>;

enum Request {
    Command(Command, Reply<()>),
    Subscribe(oneshot::Sender<(SessionView, Events)>),
    Status(oneshot::Sender<Status>),
    Board(oneshot::Sender<Board>),
    Mcp(oneshot::Sender<Arc<Servers>>),
    Transcript(String, i64, Reply<TranscriptPage>),
    TakeQueued(oneshot::Sender<Vec<Prompt>>),
    Entries(Reply<Vec<Arc<Entry>>>),
    Fork(Option<String>, Reply<String>),
    /// With no scope to undo, a redo.
    Rewind {
        undo: Option<UndoScope>,
        preview: bool,
        reply: Reply<Rewound>,
    },
    Diff {
        whole_session: bool,
        reply: Reply<Vec<FileDiff>>,
    },
    /// For slow work that needs none of the owner's state.
    Lend(oneshot::Sender<(Arc<turn::Shared>, Arc<Shell>)>),
    Note(Box<ai::Message>, Reply<()>),
    MayLeave(Departure, oneshot::Sender<bool>),
    HearInput(Prompt, Queue, oneshot::Sender<Option<Prompt>>),
    Close(oneshot::Sender<()>),
}

impl AgentSession {
    pub async fn open(config: impl Into<Arc<Config>>, options: SessionOptions) -> Result<Self, Error> {
        let (requests, inbox) = mpsc::channel(16);
        tokio::spawn(open::owner(config.into(), options).await?.serve(inbox));
        Ok(Self(requests))
    }

    /// Returns once the command is accepted. What comes of it arrives as events.
    pub async fn send(&self, command: Command) -> Result<(), Error> {
        self.ask(|reply| Request::Command(command, reply)).await?
    }

    pub async fn subscribe(&self) -> Result<(SessionView, Events), Error> {
        self.ask(Request::Subscribe).await
    }

    pub async fn status(&self) -> Result<Status, Error> {
        self.ask(Request::Status).await
    }

    pub async fn mcp(&self) -> Result<Arc<Servers>, Error> {
        self.ask(Request::Mcp).await
    }

    pub async fn board(&self) -> Result<Board, Error> {
        self.ask(Request::Board).await
    }

    /// What a task's worker has said and done, from a cursor on. The first cursor is 0.
    pub async fn transcript(&self, task: &str, cursor: i64) -> Result<TranscriptPage, Error> {
        self.ask(|reply| Request::Transcript(task.into(), cursor, reply)).await?
    }

    /// Takes back the prompts that have not landed yet.
    pub async fn take_queued(&self) -> Result<Vec<Prompt>, Error> {
        self.ask(Request::TakeQueued).await
    }

    /// The whole tree, in the order in which it grew. The last entry is the leaf.
    pub async fn entries(&self) -> Result<Vec<Arc<Entry>>, Error> {
        self.ask(Request::Entries).await?
    }

    /// Copies the path to an entry, or with `None` to the leaf, into a new session, and returns that one's id.
    pub async fn fork(&self, up_to: Option<String>) -> Result<String, Error> {
        self.ask(|reply| Request::Fork(up_to, reply)).await?
    }

    /// Takes back the last prompt. A `preview` only says what would happen.
    pub async fn undo(&self, scope: UndoScope, preview: bool) -> Result<Rewound, Error> {
        self.ask(|reply| Request::Rewind { undo: Some(scope), preview, reply }).await?
    }

    pub async fn redo(&self, preview: bool) -> Result<Rewound, Error> {
        self.ask(|reply| Request::Rewind { undo: None, preview, reply }).await?
    }

    /// The agent's changes to files: in the last prompt that made any, or in the whole session.
    pub async fn diff(&self, whole_session: bool) -> Result<Vec<FileDiff>, Error> {
        self.ask(|reply| Request::Diff { whole_session, reply }).await?
    }

    /// Tells a registry that was read afresh what only this session knows: its extensions' providers, and `--api-key`.
    pub async fn share_providers(&self, registry: &mut ModelRegistry) -> Result<(), Error> {
        let (shared, _) = self.ask(Request::Lend).await?;
        registry.flag_key.clone_from(&shared.registry.flag_key);
        // One that is malformed was reported when it loaded.
        shared.extensions.providers().into_iter().for_each(|(name, entry)| _ = registry.bind(name, entry));
        Ok(())
    }

    /// The models to choose from. `scope` holds patterns in place of the `enabledModels` setting.
    pub async fn models(&self, scope: Option<&[String]>) -> Result<Round, Error> {
        let (shared, _) = self.ask(Request::Lend).await?;
        let mut round = shared.registry.round(scope.unwrap_or(&shared.config.settings.enabled_models)).await;
        round.include(&self.status().await?.model);
        Ok(round)
    }

    /// What an extension would have in place of all that is typed after its command: values, each with its description.
    pub async fn completions(&self, command: &str, typed: &str) -> Result<Vec<(String, String)>, Error> {
        let (shared, shell) = self.ask(Request::Lend).await?;
        Ok(shared.extensions.complete_command(command, typed, &shell.grant.secrets).await.unwrap_or_default())
    }

    /// Like [`Command::Shell`], but beside any run, and with its output sent to `listener` and not as events.
    pub async fn shell(
        &self,
        command: &str,
        is_private: bool,
        listener: mpsc::Sender<String>,
        cancel: CancellationToken,
    ) -> Result<ShellOutcome, Error> {
        let (_, shell) = self.ask(Request::Lend).await?;
        let outcome = shell.run_for_user(command, listener, cancel).await;
        let outcome = outcome.map_err(|reason| Error::failed(reason, "check the shellPath setting"))?;
        if !is_private {
            let status = outcome.exit_code.map_or("unknown".into(), |status| status.to_string());
            let note = ShellNote { command, status: &status, output: &outcome.output }.message();
            self.ask(|reply| Request::Note(note.into(), reply)).await??;
        }
        Ok(outcome)
    }

    /// Whether the extensions let the user go to another session. They may open dialogs meanwhile.
    pub async fn may_leave(&self, departure: Departure) -> Result<bool, Error> {
        self.ask(|reply| Request::MayLeave(departure, reply)).await
    }

    /// A prompt for [`Command::Enqueue`] as the extensions want it, or `None` if one has dealt with it. They may open
    /// dialogs meanwhile.
    pub async fn hear_input(&self, prompt: Prompt, queue: Queue) -> Result<Option<Prompt>, Error> {
        self.ask(|reply| Request::HearInput(prompt, queue, reply)).await
    }

    /// Stops any run, suspends any workers, and returns once all is saved and every process has ended.
    pub async fn close(&self) {
        _ = self.ask(Request::Close).await;
    }

    async fn ask<T>(&self, request: impl FnOnce(oneshot::Sender<T>) -> Request) -> Result<T, Error> {
        let (reply, answer) = oneshot::channel();
        // If this fails the reply is dropped with it, and that is reported below.
        _ = self.0.send(request(reply)).await;
        answer.await.map_err(|_| Error::failed("the session is closed", "open it again"))
    }
}
