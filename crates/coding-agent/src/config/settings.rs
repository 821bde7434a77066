//! settings.json, under upstream's names. The comments on keys are what an editor shows for them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use agent::queue::Delivery;
use agent::retry::RetryPolicy;
use ai::{TextCalls, ThinkingBudgets, ThinkingLevel, TransportOptions};
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::config::harnesses::HarnessSettings;
use crate::config::hooks::HookSettings;
use crate::config::routing::{ResearchSettings, RouterSettings};
use crate::config::screen::{BranchSummary, DoubleEscape, ExitOutput, OrAuto, TerminalSettings, TreeFilter, TuiMode};
use crate::config::trust::DefaultTrust;
use crate::config::workers::{WorkerSettings, WorktreeSettings};
use crate::config::{Folders, PackageEntry, SandboxSettings, files, jsonc, legacy, schema};
use crate::error::Error;

/// These decide where traffic goes and whom to trust, so no project may set them.
const USER_ONLY: [&str; 2] = ["httpProxy", "defaultProjectTrust"];

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    /// The provider of a new session's model.
    pub default_provider: Option<String>,
    /// The model of a new session.
    pub default_model: Option<String>,
    /// How hard it thinks.
    #[schemars(with = "Option<schema::ThinkingLevel>")]
    pub default_thinking_level: Option<ThinkingLevel>,
    /// Levels by `provider/id`, which beat the default.
    #[schemars(with = "HashMap<String, schema::ThinkingLevel>")]
    pub model_thinking_levels: HashMap<String, ThinkingLevel>,
    /// Tokens by level, for models that take a budget.
    #[schemars(with = "schema::ThinkingBudgets")]
    pub thinking_budgets: ThinkingBudgets,
    /// Models to go on with after a spent quota or a lasting outage.
    pub fallback_models: Vec<String>,
    /// A cheap, a medium and an expensive model, to choose from for each prompt.
    pub model_router: RouterSettings,
    /// Research on a goal, and its budget.
    #[serde(rename = "researchLane")]
    pub research: ResearchSettings,
    /// Patterns of the models that Ctrl+P cycles through.
    pub enabled_models: Vec<String>,
    /// A theme's name, or two as `light/dark`.
    pub theme: Option<String>,
    pub tui_mode: Option<TuiMode>,
    /// The command that Ctrl+G runs.
    pub external_editor: Option<String>,
    /// Whether thinking is folded to one line at first.
    pub(super) hide_thinking_block: Option<bool>,
    /// The rows of the editor's list of completions, from 3 to 20.
    pub(super) autocomplete_max_visible: Option<i64>,
    /// More blank columns on each side of the editor, up to 3.
    pub(super) editor_padding_x: i64,
    /// Whether text is copied as soon as the mouse has selected it.
    pub(super) fullscreen_copy_on_select: Option<bool>,
    /// What the full screen leaves in scrollback.
    pub fullscreen_exit_output: ExitOutput,
    /// The rows that one step of the wheel scrolls, from 1 to 100.
    pub(super) fullscreen_wheel_scroll_lines: OrAuto<i64>,
    /// What the terminal can show.
    pub terminal: TerminalSettings,
    /// What Esc twice opens, in an empty editor.
    pub double_escape_action: DoubleEscape,
    /// What /tree lists at first.
    pub tree_filter_mode: TreeFilter,
    pub branch_summary: BranchSummary,
    /// When and how far a long conversation is shrunk.
    pub compaction: CompactionSettings,
    /// How messages sent during a run are delivered.
    #[schemars(with = "schema::Delivery")]
    pub steering_mode: Delivery,
    /// How messages queued for after a run are delivered.
    #[schemars(with = "schema::Delivery")]
    pub follow_up_mode: Delivery,
    /// For a project that trust.json does not name. A project cannot set it.
    pub(crate) default_project_trust: DefaultTrust,
    /// Names replace the list; `+name` and `-name` adjust it.
    default_tools: Option<Vec<String>>,
    /// The shell of the `bash` tool.
    shell_path: Option<String>,
    /// A line that runs before each command.
    pub shell_command_prefix: Option<String>,
    /// The limit for a command that names none.
    pub shell_timeout_seconds: Option<u64>,
    /// A further folder in which to look for JSONL session files.
    pub(super) session_dir: Option<PathBuf>,
    pub images: Images,
    pub tool_repair: ToolRepair,
    /// What commands and file tools may do without asking.
    pub sandbox: SandboxSettings,
    /// Limits for workers.
    pub worker_delegation: WorkerSettings,
    /// The gate before a worker's worktree lands.
    pub worktree_sync: WorktreeSettings,
    /// Other agents that can be workers, by name.
    pub harnesses: BTreeMap<String, HarnessSettings>,
    /// Commands to run at events.
    pub hooks: HookSettings,
    pub extension_timeout_seconds: Option<u64>,
    /// Whether `/skill:name` works.
    pub enable_skill_commands: Option<bool>,
    // Left as JSON until one is chosen, so that a broken profile costs only itself.
    /// Profiles by name.
    pub(super) resource_profiles: BTreeMap<String, Value>,
    /// The profiles in use.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "schema::Names")]
    pub(super) active_resource_profile: Vec<String>,
    /// A proxy, where the environment names none. A project cannot set it.
    http_proxy: Option<String>,
    /// The wait for progress within a reply.
    #[serde(deserialize_with = "milliseconds")]
    #[schemars(with = "schema::Timeout")]
    http_idle_timeout_ms: Option<Duration>,
    retry: Retry,
    /// Each file's own `defaultTools`, which may adjust the list before it.
    #[serde(skip)]
    pub tool_lists: Vec<Vec<String>>,
    /// The user's, then a trusted project's.
    #[serde(skip)]
    pub(crate) resource_lists: Vec<ResourceLists>,
    #[serde(skip)]
    pub(super) merged: Value,
}

/// One file's resource paths. They are kept apart because each is relative to its own file.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ResourceLists {
    #[serde(skip)]
    pub folder: PathBuf,
    pub extensions: Vec<String>,
    pub skills: Vec<String>,
    pub prompts: Vec<String>,
    pub themes: Vec<String>,
    pub packages: Vec<PackageEntry>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct Images {
    pub block_images: bool,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct ToolRepair {
    /// Have every model write its tool calls as text.
    #[schemars(with = "schema::TextCalls")]
    pub text_protocol: Option<TextCalls>,
    teach: Option<bool>,
}

impl ToolRepair {
    pub(crate) fn teaches(&self) -> bool {
        self.teach != Some(false)
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct CompactionSettings {
    enabled: Option<bool>,
    reserve_tokens: Option<u64>,
    keep_recent_tokens: Option<u64>,
    model_overrides: HashMap<String, CompactionOverride>,
}

#[derive(Debug, Default, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub(super) struct CompactionOverride {
    reserve_tokens: Option<u64>,
    keep_recent_tokens: Option<u64>,
}

impl CompactionSettings {
    pub(crate) fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// The tokens to reserve for a reply, and those to keep as they are.
    pub(crate) fn tokens_for(&self, model: &ai::Model) -> (u64, u64) {
        let own = self.model_overrides.get(&model.to_string()).copied().unwrap_or_default();
        (
            own.reserve_tokens.or(self.reserve_tokens).unwrap_or(16_384),
            own.keep_recent_tokens.or(self.keep_recent_tokens).unwrap_or(20_000),
        )
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub(super) struct Retry {
    enabled: Option<bool>,
    max_retries: Option<u32>,
    base_delay_ms: Option<u64>,
    max_agent_delay_ms: Option<u64>,
    provider: ProviderRetry,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub(super) struct ProviderRetry {
    /// The wait for a reply's first byte.
    #[serde(deserialize_with = "milliseconds")]
    #[schemars(with = "schema::Timeout")]
    timeout_ms: Option<Duration>,
    max_retry_delay_ms: Option<u64>,
}

impl Settings {
    pub(super) fn load(path: &Path, notices: &mut Vec<String>) -> Result<Self, Error> {
        Self::default().with(path, read_layer(path, notices)?)
    }

    /// These settings, with a project's laid over them.
    pub(super) fn under(self, path: &Path, notices: &mut Vec<String>) -> Result<Self, Error> {
        let mut layer = read_layer(path, notices)?;
        for key in USER_ONLY {
            if layer.as_object_mut().and_then(|keys| keys.remove(key)).is_some() {
                notices.push(format!("a project cannot set {key}; move it to the agent folder's settings.json"));
            }
        }
        self.with(path, layer)
    }

    fn with(self, path: &Path, mut layer: Value) -> Result<Self, Error> {
        let Self { mut merged, mut tool_lists, mut resource_lists, .. } = self;
        let sets_tools = layer.get("defaultTools").is_some();
        let folder = path.parent().unwrap_or(path).into();
        resource_lists.push(ResourceLists { folder, ..jsonc::convert(path, &layer)? });
        add_up_lists(&merged["sandbox"], layer.get_mut("sandbox"));
        add_up_lists(&merged["hooks"], layer.get_mut("hooks"));
        ai::json::merge(&mut merged, layer);
        // The earlier layers passed, so any fault is this one's.
        let mut settings: Self = jsonc::convert(path, &merged)?;
        tool_lists.extend(settings.default_tools.take().filter(|_| sets_tools));
        Ok(Self { merged, tool_lists, resource_lists, ..settings })
    }

    /// The keys that must spell a model as `provider/id`, each after the setting that it is in.
    pub(crate) fn model_keys(&self) -> Vec<(&'static str, &str)> {
        let levels = self.model_thinking_levels.keys().map(|key| ("modelThinkingLevels", key.as_str()));
        let budgets = self.compaction.model_overrides.keys().map(|key| ("compaction.modelOverrides", key.as_str()));
        let mut keys: Vec<_> = levels.chain(budgets).collect();
        keys.sort();
        keys
    }

    /// Upstream's MCP support is an extension, which the last `+builtin:mcp` or `-builtin:mcp` turns on or off.
    pub(crate) fn starts_mcp_servers(&self) -> bool {
        let mut entries = self.resource_lists.iter().flat_map(|lists| &lists.extensions);
        entries.rfind(|entry| entry.ends_with("builtin:mcp")).is_none_or(|entry| !entry.starts_with(['-', '!']))
    }

    pub(crate) fn retries(&self) -> bool {
        self.retry.enabled != Some(false)
    }

    pub(crate) fn retry_policy(&self) -> RetryPolicy {
        self.retry_policy_if(self.retries())
    }

    pub(crate) fn retry_policy_if(&self, is_enabled: bool) -> RetryPolicy {
        let retry = &self.retry;
        RetryPolicy {
            max_retries: if is_enabled { retry.max_retries.unwrap_or(3) } else { 0 },
            base_delay: Duration::from_millis(retry.base_delay_ms.unwrap_or(2000)),
            max_delay: Duration::from_millis(retry.max_agent_delay_ms.unwrap_or(60_000)),
            max_requested_delay: match retry.provider.max_retry_delay_ms.unwrap_or(3_600_000) {
                0 => Duration::MAX,
                limit => Duration::from_millis(limit),
            },
        }
    }

    pub(crate) fn shell(&self) -> Option<PathBuf> {
        self.shell_path.as_ref().filter(|path| !path.trim().is_empty()).map(Folders::expand_home)
    }

    pub(crate) fn transport_options(&self) -> TransportOptions {
        TransportOptions {
            proxy: self.http_proxy.clone().filter(|proxy| !proxy.trim().is_empty()),
            first_byte_timeout: self.retry.provider.timeout_ms,
            idle_timeout: self.http_idle_timeout_ms,
        }
    }
}

fn read_layer(path: &Path, notices: &mut Vec<String>) -> Result<Value, Error> {
    let text = files::read_exactly(path)?.unwrap_or_default();
    let mut layer = jsonc::parse(path, &text)?.unwrap_or_else(|| Value::Object(Default::default()));
    let repeated = jsonc::repeated_keys(&text).into_iter();
    notices.extend(
        repeated.map(|key| format!("{} has `{key}` twice, and only the last counts; merge the two", path.display())),
    );
    drop_nulls(&mut layer);
    legacy::respell(&mut layer);
    Ok(layer)
}

/// Starts each list of `later` with that of `earlier`, so that a project cannot drop what the user denies.
fn add_up_lists(earlier: &Value, later: Option<&mut Value>) {
    for (key, list) in later.and_then(Value::as_object_mut).into_iter().flatten() {
        if let (Value::Array(earlier), Value::Array(list)) = (&earlier[key], list) {
            list.splice(..0, earlier.iter().cloned());
        }
    }
}

/// `null` means that a key is not set.
fn drop_nulls(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|_, value| !value.is_null());
        fields.values_mut().for_each(drop_nulls);
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(name) => Ok(vec![name]),
        list => serde_json::from_value(list).map_err(|_| D::Error::custom("expected a name or a list of names")),
    }
}

fn milliseconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let count = if value == "disabled" { Some(0) } else { value.as_u64() };
    count
        .map(|count| Some(Duration::from_millis(count)))
        .ok_or(D::Error::custom("expected milliseconds or \"disabled\""))
}
