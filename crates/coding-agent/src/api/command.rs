//! What a front end can tell a session to do.

use std::path::PathBuf;

use ai::{Content, Image, ThinkingLevel};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Answer, Delivery, DialogAnswer, Queue, WorkCommand};

/// Names the latest goal, wherever a task is named.
pub const LATEST_GOAL: &str = "goal";
/// How the call id of a [`Command::Shell`] begins.
pub const OWN_COMMAND: &str = "own-command-";

#[derive(Debug)]
pub enum Command {
    /// Starts a run. Refused while one is under way. One that an extension takes for itself settles all the same.
    Prompt(Prompt),
    /// Lands once the current reply's tool calls are done. Starts a run if there is none.
    Steer(Prompt),
    /// Lands once the model has nothing more to do. Starts a run if there is none.
    FollowUp(Prompt),
    /// Waits in that queue, for this run or the next, and starts nothing.
    Enqueue(Queue, Prompt),
    /// Goes ahead of the next prompt, and starts nothing.
    AddContext(Prompt),
    /// Summarises the older part of the conversation. Settles like a prompt.
    Compact {
        focus: Option<String>,
    },
    /// Goes on from an entry, or with `None` from nothing. With a summary of what is left, it settles like a prompt.
    Branch {
        to: Option<String>,
        summarise: bool,
    },
    Label {
        entry: String,
        label: Option<String>,
    },
    /// Stops the run and drops what was queued for it. Workers go on.
    Abort,
    /// Takes `pattern[:thinking]`, and holds from the next request on. With a router, `auto` hands the choice back.
    SetModel(String),
    SetThinking(ThinkingLevel),
    SetName(String),
    SetSwitches(Switches),
    /// Answers the approval request with this id.
    Answer(u64, Answer),
    /// Answers the question with this id. An empty answer declines.
    Reply(u64, String),
    /// Runs the user's own command, outside the sandbox. Unless it is private, the model is shown the result with
    /// the next prompt. Settles like a prompt.
    Shell {
        command: String,
        private: bool,
    },
    /// Lets the command that is running, the model's or the user's, go on as a job. Its call returns at once.
    Background,
    StopJob(i32),
    Work(WorkCommand),
    /// Answers the extension's dialog with this id.
    AnswerDialog(u64, DialogAnswer),
    /// Reads the profile, resources and extensions again, and keeps the old ones if the new are not sound. Settles
    /// like a prompt.
    Reload,
    /// Tells in a notice how the MCP servers stand.
    ShowServers,
}

#[derive(Debug, Clone, Default)]
pub struct Prompt {
    pub text: String,
    pub images: Vec<Image>,
    pub attachments: Vec<Attachment>,
    /// A JSON Schema that the run's answer must meet.
    pub output_schema: Option<Value>,
}

/// They start as the settings say, and a change lasts until the session closes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Switches {
    pub steering: Delivery,
    pub follow_up: Delivery,
    pub auto_compaction: bool,
    pub auto_retry: bool,
}

/// A text file or an image that the user hands over.
#[derive(Debug, Clone)]
pub struct Attachment {
    /// `None` for what was piped in.
    pub path: Option<PathBuf>,
    pub bytes: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum UndoScope {
    Both,
    Files,
    Conversation,
}

impl Command {
    /// An empty focus is none.
    pub fn compact(focus: &str) -> Self {
        Self::Compact { focus: (!focus.is_empty()).then(|| focus.into()) }
    }
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl From<&[Content]> for Prompt {
    fn from(content: &[Content]) -> Self {
        let image = |part: &Content| if let Content::Image(image) = part { Some(image.clone()) } else { None };
        Self {
            text: Content::joined(content).into(),
            images: content.iter().filter_map(image).collect(),
            ..Self::default()
        }
    }
}
