//! What a session asks the user, and the answers.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PendingApproval {
    pub id: u64,
    /// `None` if the root asks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    #[serde(flatten)]
    pub request: ApprovalRequest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ApprovalRequest {
    /// Completes "the model asks to …".
    pub action: String,
    /// The exact command, diff, path or address.
    pub detail: String,
    pub reason: String,
    /// What a lasting answer would remember. Where there is nothing, such an answer counts only once.
    pub rules: Vec<Rule>,
    /// What would allow it from the command line, if anything would.
    pub flag: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Answer {
    Once,
    Session,
    /// In every session of this project.
    Always,
    No {
        reason: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "allow", rename_all = "camelCase")]
pub enum Rule {
    Read {
        path: PathBuf,
    },
    Write {
        path: PathBuf,
    },
    Host {
        host: String,
    },
    /// An MCP tool, in a read-only session.
    Tool {
        name: String,
    },
    /// Shell words; a last `*` stands for any more.
    Command {
        pattern: String,
        reach: Reach,
    },
}

/// How far a command may go.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reach {
    #[default]
    Sandbox,
    /// The sandbox, with the network open.
    Network,
    /// No sandbox.
    Full,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    pub options: Vec<String>,
}

/// Completes "this allows …".
impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Read { path } => write!(f, "reading {}", path.display()),
            Self::Write { path } => write!(f, "writing {}", path.display()),
            Self::Tool { name } => write!(f, "using {name}"),
            Self::Host { host } => write!(f, "fetching from {host}"),
            Self::Command { pattern, reach: Reach::Sandbox } => write!(f, "`{pattern}` in the sandbox"),
            Self::Command { pattern, reach: Reach::Network } => write!(f, "`{pattern}` with the network"),
            Self::Command { pattern, reach: Reach::Full } => write!(f, "`{pattern}` with no sandbox"),
        }
    }
}
