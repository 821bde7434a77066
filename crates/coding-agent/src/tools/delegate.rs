//! `delegate`: the root's hold on its workers. The tool only carries each call to the session and back.

use std::sync::LazyLock;
use std::time::Duration;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::{ThinkingLevel, ToolSpec};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

pub(crate) const NAME: &str = "delegate";
const USUAL_WAIT: Duration = Duration::from_secs(600);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// A model that sent one of these would think that it had been obeyed.
const HOSTS_OWN: [&str; 5] = ["budget", "authority", "sandbox", "criteria", "verifier"];
/// Names that models bring from other harnesses. Dropping one in silence could drop a profile, and its verifier.
const SYNONYMS: [(&str, &[&str]); 6] = [
    ("instructions", &["message", "prompt", "task"]),
    ("profile", &["profileId", "profile_id"]),
    ("toolNames", &["tools"]),
    ("path", &["cwd"]),
    ("taskId", &["id", "laneId"]),
    ("agentId", &["agent_id", "workerId"]),
];

static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| {
    let (text, texts) = (json!({"type": "string"}), json!({"type": "array", "items": {"type": "string"}}));
    let about = |description: &str| json!({"type": "string", "description": description});
    let actions =
        ["start", "tasks", "wait", "result", "transcript", "follow_up", "interrupt", "resume", "cancel", "retire"];
    ToolSpec {
        name: NAME.into(),
        description: "Hand large, independent parts of the work to workers, which run side by side. start returns at \
                      once. End your turn when you have nothing else to do: you are woken when a worker ends."
            .into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "action": {"type": "string", "enum": actions},
                "instructions": about("For start and follow_up. The worker sees nothing else"),
                "profile": about("explore or review (read-only), implement (verified), or the user's own"),
                "dependsOn": texts,
                "check": about("A command that must pass for the task to complete"),
                "worktree": {"type": "boolean", "description": "Work apart from HEAD on, and land as a commit"},
                "path": about("The one folder that it works in"),
                "toolNames": texts,
                "model": text,
                "thinkingLevel": text,
                "forkTurns": about("none, all or how many of this conversation's last turns it is shown"),
                "taskId": text,
                "cursor": {"type": "integer"},
            },
            "required": ["action"],
        }),
    }
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Start,
    Tasks,
    Wait,
    Result,
    Transcript,
    FollowUp,
    Interrupt,
    Resume,
    Cancel,
    Retire,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Arguments {
    pub action: Action,
    task_id: Option<String>,
    agent_id: Option<String>,
    #[serde(default)]
    pub cursor: usize,
    #[serde(alias = "limit")]
    pub max_messages: Option<usize>,
    timeout_ms: Option<u64>,
    #[serde(flatten)]
    pub order: WorkOrder,
}

/// A task as the root asks for it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct WorkOrder {
    pub instructions: String,
    pub profile: Option<String>,
    pub depends_on: Vec<String>,
    pub check: Option<String>,
    pub worktree: bool,
    pub path: Option<String>,
    pub tool_names: Option<Vec<String>>,
    pub model: Option<String>,
    pub thinking_level: Option<ThinkingLevel>,
    pub fork_turns: Option<String>,
}

pub(crate) type Reply = oneshot::Sender<Result<Output, String>>;
pub(crate) type Delegation = (Box<Arguments>, Reply);

pub(crate) struct Delegate(pub mpsc::UnboundedSender<Delegation>);

impl Arguments {
    pub(crate) fn subject(&self) -> Option<&str> {
        self.task_id.as_deref().or(self.agent_id.as_deref())
    }
}

impl WorkOrder {
    /// Whether it asks for what is settled once, when a worker starts.
    pub(crate) fn has_overrides(&self) -> bool {
        [&self.profile, &self.check, &self.path, &self.model].iter().any(|field| field.is_some())
            || self.worktree
            || self.thinking_level.is_some()
            || !self.depends_on.is_empty()
            || self.tool_names.as_ref().is_some_and(|names| !names.is_empty())
            || self.fork_turns.as_deref().is_some_and(|turns| turns != "none")
    }
}

impl Delegate {
    async fn ask(&self, arguments: Arguments) -> Result<Output, String> {
        let (reply, answer) = oneshot::channel();
        _ = self.0.send((Box::new(arguments), reply));
        answer.await.map_err(|_| "The session is closing.")?
    }
}

impl Tool for Delegate {
    fn spec(&self) -> &ToolSpec {
        &SPEC
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            if let Some(field) = HOSTS_OWN.iter().find(|field| !call.arguments[field].is_null()) {
                return Err(format!("`{field}` is the user's to set, in a profile. Call again without it.").into());
            }
            tidy(&mut call.arguments);
            let arguments: Arguments = call.parse()?;
            if arguments.action != Action::Wait {
                return Ok(self.ask(arguments).await?);
            }
            let limit = arguments.timeout_ms.map_or(USUAL_WAIT, Duration::from_millis).min(LONGEST_WAIT);
            let waited = call.cancel.run_until_cancelled(timeout(limit, self.ask(arguments))).await;
            let still_open = || Ok(Output::text(json!({"timedOut": true, "note": "The work goes on."}).to_string()));
            Ok(waited.ok_or("The user stopped the wait. The workers go on.")?.unwrap_or_else(|_| still_open())?)
        })
    }
}

fn tidy(arguments: &mut Value) {
    let Some(fields) = arguments.as_object_mut() else { return };
    // Some models fill every field, with "" for those that they have no use for. A list has made that [""] by now.
    fields.retain(|_, value| !value.is_null() && *value != "" && *value != json!([""]));
    for (name, synonyms) in SYNONYMS {
        if let Some(value) = synonyms.iter().find_map(|synonym| fields.shift_remove(*synonym)) {
            fields.entry(name).or_insert(value);
        }
    }
}
