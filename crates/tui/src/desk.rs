//! What a slash command works with. It runs as a task of its own, and acts on the screen by sending orders.

use std::sync::Arc;

use coding_agent::Error;
use coding_agent::api::Status;
use coding_agent::config::{Config, Folders, SandboxMode};
use coding_agent::session::{AgentSession, SessionChoice, SessionOptions};
use tokio::sync::{mpsc, oneshot};

use crate::dialogs::Dialog;
use crate::keys::Keymap;

const PLANNING: &str =
    "The user wants a plan before any change. Look at what you need, change nothing, and end with the plan.";

/// All that a session is opened from.
#[derive(Debug, Clone)]
pub struct Launch {
    pub folders: Folders,
    pub trust: Option<bool>,
    pub options: SessionOptions,
    /// Model patterns to cycle through, in place of the `enabledModels` setting.
    pub scoped_models: Option<Vec<String>>,
    /// The sandbox is read-only until the user accepts a plan.
    pub is_planning: bool,
}

#[derive(Clone)]
pub struct Desk {
    /// The error says why there is none, as on a first run with no key.
    pub session: Result<AgentSession, Error>,
    /// Opens the current session again, as it is now.
    pub launch: Launch,
    pub keys: Arc<Keymap>,
    pub orders: mpsc::UnboundedSender<ScreenOrder>,
}

pub enum ScreenOrder {
    Open(Box<dyn Dialog>),
    /// A dim line in the transcript.
    Note(String),
    Error(Error),
    Markdown(String),
    /// Goes ahead of whatever is in the editor.
    Draft(String),
    Paste(String),
    Attach(ai::Image),
    Copy(String),
    /// Closes the session and opens another, or the same one differently. If that fails, the old one is opened again.
    Reopen(Box<Launch>, oneshot::Sender<Result<AgentSession, Error>>),
    ScopeModels(Vec<String>),
    /// Settings have been saved, or the session has changed in a way that no event tells of.
    Refresh,
    Rebind(Arc<Keymap>),
    /// A dialog has something new to show.
    Redraw,
    Board,
    /// Shows this worker's transcript.
    Visit(String),
    Quit,
    /// Quits, and leaves the run and the workers to go on without the screen.
    Detach,
}

/// Asks for a redraw from any thread.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

impl Launch {
    pub fn config(&self) -> Result<Config, Error> {
        Config::load(self.folders.clone(), self.trust)
    }

    /// Makes this open the session again as it is now. A key from the command line stays with its provider.
    pub fn follow(&mut self, status: &Status) {
        let (session, model) = (&mut self.options.session, &mut self.options.model);
        if status.is_stored {
            *session = SessionChoice::Id(status.id.clone());
        }
        if model.provider.as_ref().is_some_and(|provider| !provider.eq_ignore_ascii_case(&status.model.provider)) {
            model.api_key = None;
        }
        (model.provider, model.pattern, model.thinking) =
            (Some(status.model.provider.clone()), Some(status.model.id.clone()), status.wanted_thinking);
        model.is_implied = !status.is_pinned;
    }

    /// With what planning changes in them.
    pub fn session_options(&self) -> SessionOptions {
        let mut options = self.options.clone();
        if self.is_planning {
            options.grant.sandbox.mode = Some(SandboxMode::ReadOnly);
            options.prompt.append.push(PLANNING.into());
        }
        options
    }
}

impl Desk {
    pub fn order(&self, order: ScreenOrder) {
        // It fails only while the program is ending.
        _ = self.orders.send(order);
    }

    pub async fn reopen(&self, launch: Launch) -> Result<AgentSession, Error> {
        let (reply, opened) = oneshot::channel();
        self.order(ScreenOrder::Reopen(Box::new(launch), reply));
        opened.await.map_err(|_| Error::failed("pi is closing", "start it again"))?
    }
}
