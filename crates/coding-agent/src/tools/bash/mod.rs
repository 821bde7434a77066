//! `bash`: runs a command with no terminal, no input and a time limit.

mod capture;
mod check;
mod echo;
mod job;
mod log;
mod permission;
mod refusal;
mod shell;
mod wait;

use std::sync::Arc;
use std::time::Duration;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde_json::json;

use crate::api::Reach;

pub(crate) use self::capture::shorten;
pub use self::check::Checked;
pub(crate) use self::job::JobExit;
pub(crate) use self::log::Logs;
use self::shell::Arguments;
pub(crate) use self::shell::Environment;
pub use self::shell::Shell;
use self::wait::Caller;

pub(crate) struct Bash {
    spec: ToolSpec,
    shell: Arc<Shell>,
    author: Author,
}

/// Whose commands it runs.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    Model,
    User,
    /// The model must not hear of them.
    UserInPrivate,
}

impl Bash {
    pub(crate) fn new(shell: Arc<Shell>) -> Self {
        let mut spec = ToolSpec {
            name: "bash".into(),
            description:
                "Run a shell command in the working directory and return its output. Each call is a new shell \
                          with no terminal and no input. Long output is cut to its start and end."
                    .into(),
            parameters: json!({
                "type": "object",
                "properties": {
                    "command": {"type": "string"},
                    "timeout": shell.timeout_schema(),
                    "background": {"type": "boolean", "description": "For servers and watchers: return at once with a log file"},
                },
                "required": ["command"],
            }),
        };
        if shell.grant.is_confined() {
            let properties = &mut spec.parameters["properties"];
            let description =
                "Only if the sandbox is in the way; the user is asked. network: beyond localhost. full: no sandbox";
            properties["access"] =
                json!({"type": "string", "enum": ["sandbox", "network", "full"], "description": description});
            properties["reason"] = json!({"type": "string", "description": "Why it needs that access"});
        }
        Self { spec, shell, author: Author::Model }
    }

    /// Unconfined and with no time limit: the user is there to stop it.
    pub(crate) fn for_user(shell: Arc<Shell>, is_private: bool) -> Self {
        Self { author: if is_private { Author::UserInPrivate } else { Author::User }, ..Self::new(shell) }
    }
}

impl Tool for Bash {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        false
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let arguments: Arguments = call.parse()?;
            let (shell, limit) = (&self.shell, wait::limit(arguments.timeout));
            let (started, limit) = if self.author != Author::Model {
                (
                    shell.launch(&shell.command(&arguments.command, arguments.background)?, Reach::Full).await?,
                    Duration::MAX,
                )
            } else if arguments.background {
                return job::start(shell, arguments, limit.unwrap_or(Duration::MAX), &call.cancel).await;
            } else {
                (shell.start(&arguments, &call.cancel).await?, limit.unwrap_or(shell.timeout))
            };
            let caller = Caller::Bash { command: &arguments.command, is_private: self.author == Author::UserInPrivate };
            shell.wait(started, limit, &call, caller).await.into_result()
        })
    }
}
