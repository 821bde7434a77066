//! The command line. Names are upstream's wherever it has one.

mod given;
mod lacking;
mod options;
mod read;
mod subcommand;

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use ai::ThinkingLevel;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, ArgGroup, Parser, ValueEnum};
use coding_agent::config::{SandboxMode, TuiMode};

pub(crate) use given::Given;
pub(crate) use lacking::no_config_screen;
pub(crate) use subcommand::Subcommand;

/// A coding agent for the terminal
#[derive(Debug, Parser)]
#[command(name = "pi", version, disable_version_flag = true, disable_help_subcommand = true, args_override_self = true)]
#[command(group = ArgGroup::new("whose_key").args(["model", "provider"]).multiple(true))]
#[command(after_help = "Exit status: 0 done, 1 failed or cut off, 2 bad usage or configuration, 128+n signal n.")]
pub(crate) struct Flags {
    #[command(subcommand)]
    pub command: Option<Subcommand>,

    /// Prompts, sent one after another. @FILE attaches a text file or an image to the first
    #[arg(value_name = "PROMPT")]
    pub words: Vec<String>,

    /// Run the prompts, print the answer and exit
    #[arg(short, long)]
    pub print: bool,

    /// What goes to stdout
    #[arg(long, default_value = "text")]
    pub mode: Mode,

    /// Print the answer as JSON that is valid against the JSON Schema in FILE
    #[arg(long, value_name = "FILE")]
    pub output_schema: Option<PathBuf>,

    /// Keep the model at work on the last prompt until this command passes; may be repeated
    #[arg(long, value_name = "COMMAND", value_parser = command_line, help_heading = "Goals and budgets")]
    pub until: Vec<String>,

    /// Stop once the model and its workers have used this many tokens
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u64).range(1..), help_heading = "Goals and budgets")]
    budget_tokens: Option<u64>,

    /// Stop once the model and its workers have cost this many US dollars
    #[arg(long, value_name = "AMOUNT", value_parser = dollars, help_heading = "Goals and budgets")]
    budget_usd: Option<f64>,

    /// Do not read a prompt from stdin
    #[arg(long)]
    pub no_stdin: bool,

    /// Wait for stdin however long it stays silent
    #[arg(long, conflicts_with = "no_stdin")]
    pub wait_stdin: bool,

    /// A model's id or part of it, as in sonnet, openai/gpt-6.2-sol or opus:high
    #[arg(long, value_name = "PATTERN[:THINKING]", help_heading = "Model")]
    model: Option<String>,

    /// The models that Ctrl+P cycles through; a new session starts with one of them
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', help_heading = "Model")]
    pub models: Vec<String>,

    /// Use only this provider
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    provider: Option<String>,

    /// How hard the model thinks
    #[arg(long, value_name = "LEVEL", help_heading = "Model")]
    #[arg(value_parser = one_of::<ThinkingLevel>(&ThinkingLevel::ALL.map(ThinkingLevel::name)))]
    thinking: Option<ThinkingLevel>,

    /// The key for the provider that --model or --provider names; it is not stored
    #[arg(long, value_name = "KEY", requires = "whose_key", help_heading = "Model")]
    api_key: Option<String>,

    /// List the models that can be used, and exit
    #[arg(long, value_name = "SEARCH", num_args = 0..=1, default_missing_value = "", help_heading = "Model")]
    pub list_models: Option<String>,

    /// Continue this folder's latest session
    #[arg(short = 'c', long = "continue", group = "which_session", help_heading = "Session")]
    continue_latest: bool,

    /// Choose a session to continue
    #[arg(short, long, group = "which_session", help_heading = "Session")]
    pub resume: bool,

    /// Continue the session whose id is or starts with ID, or the one in a file of upstream's
    #[arg(long, value_name = "ID|FILE", group = "which_session", help_heading = "Session")]
    session: Option<String>,

    /// Continue in a copy of this session, which may be in use or another folder's
    #[arg(long, value_name = "ID|FILE", group = "which_session", help_heading = "Session")]
    fork: Option<String>,

    /// Continue the session with this id, or create it; with --fork, the copy's id
    #[arg(long, value_name = "ID", help_heading = "Session")]
    #[arg(conflicts_with_all = ["continue_latest", "session", "no_session"])]
    session_id: Option<String>,

    /// Look for upstream's session files here too [default: $PI_CODING_AGENT_SESSION_DIR]
    #[arg(long, value_name = "DIR", global = true, help_heading = "Session")]
    session_dir: Option<PathBuf>,

    /// Store nothing
    #[arg(long, group = "which_session", help_heading = "Session")]
    no_session: bool,

    /// Write a session to an HTML file, and exit
    #[arg(long, num_args = 1..=2, value_names = ["ID|FILE", "OUTPUT"], action = ArgAction::Set, help_heading = "Session")]
    pub export: Vec<String>,

    /// Name the session
    #[arg(short, long, help_heading = "Session")]
    pub name: Option<String>,

    /// Only these tools, of read, bash, edit, write, grep, find, fetch, delegate, steps and ls; or changes, as in +ls,-bash
    #[arg(short, long, value_name = "LIST", allow_hyphen_values = true, help_heading = "Tools")]
    tools: Option<String>,

    /// Leave these tools out (-xt)
    #[arg(long, value_name = "LIST", help_heading = "Tools")]
    exclude_tools: Vec<String>,

    /// No tools at all (-nt)
    #[arg(long, conflicts_with = "tools", help_heading = "Tools")]
    no_tools: bool,

    /// No tools but those of extensions (-nbt)
    #[arg(long, help_heading = "Tools")]
    no_builtin_tools: bool,

    /// Start no MCP server
    #[arg(long, help_heading = "Tools")]
    no_mcp: bool,

    /// Where commands and file tools may write [default: workspace]
    #[arg(long, value_name = "MODE", global = true, help_heading = "Sandbox")]
    #[arg(value_parser = one_of::<SandboxMode>(&SandboxMode::NAMES))]
    sandbox: Option<SandboxMode>,

    /// Open the network to commands and fetch
    #[arg(long, global = true, help_heading = "Sandbox")]
    allow_network: bool,

    /// Let fetch reach this host, or *.domain
    #[arg(long, value_name = "HOST", help_heading = "Sandbox")]
    allow_host: Vec<String>,

    /// Make this file or folder writable too
    #[arg(long, value_name = "PATH", global = true, help_heading = "Sandbox")]
    allow_write: Vec<String>,

    /// Make this .env file or credential store readable
    #[arg(long, value_name = "PATH", global = true, help_heading = "Sandbox")]
    allow_read: Vec<String>,

    /// Approve commands like this in advance, whatever they ask for, as in 'git push *'
    #[arg(long, value_name = "RULE", help_heading = "Sandbox")]
    allow_command: Vec<String>,

    /// Use only the tools and resources that these profiles allow
    #[arg(long, value_name = "NAME", help_heading = "Resources")]
    resource_profile: Vec<String>,

    /// The same, with the profile given in place
    #[arg(long, value_name = "JSON", help_heading = "Resources")]
    resource_profile_json: Option<String>,

    /// Load an extension, or a folder of them
    #[arg(short, long, value_name = "PATH", value_parser = lacking::extension_path, help_heading = "Resources")]
    extension: Vec<PathBuf>,

    /// Load no extensions but those of --extension (-ne)
    #[arg(long, help_heading = "Resources")]
    no_extensions: bool,

    /// Set a flag that an extension has registered; --NAME does too, unless pi has a flag of that name
    #[arg(long, value_name = "NAME[=VALUE]", help_heading = "Resources")]
    flag: Vec<String>,

    /// Load a skill, or a folder of them
    #[arg(long, value_name = "PATH", help_heading = "Resources")]
    skill: Vec<PathBuf>,

    /// Load no skills but those of --skill (-ns)
    #[arg(long, help_heading = "Resources")]
    no_skills: bool,

    /// Load a prompt template, or a folder of them
    #[arg(long, value_name = "PATH", help_heading = "Resources")]
    prompt_template: Vec<PathBuf>,

    /// Load no templates but those of --prompt-template (-np)
    #[arg(long, help_heading = "Resources")]
    no_prompt_templates: bool,

    /// With regular, write into the terminal's own scrollback [default: fullscreen]
    #[arg(long, value_name = "MODE", value_parser = one_of::<TuiMode>(&TuiMode::NAMES), help_heading = "Screen")]
    pub tui_mode: Option<TuiMode>,

    /// Use this theme for this run
    #[arg(long, value_name = "NAME", help_heading = "Screen")]
    pub use_theme: Option<String>,

    /// Offer a theme, or a folder of them
    #[arg(long, value_name = "PATH", help_heading = "Screen")]
    theme: Vec<PathBuf>,

    /// Offer no themes but the built-in ones and those of --theme
    #[arg(long, help_heading = "Screen")]
    no_themes: bool,

    /// Replace the system prompt
    #[arg(long, value_name = "TEXT|FILE", allow_hyphen_values = true, help_heading = "Configuration")]
    system_prompt: Option<String>,

    /// Add to the system prompt; may be repeated
    #[arg(long, value_name = "TEXT|FILE", allow_hyphen_values = true, help_heading = "Configuration")]
    append_system_prompt: Vec<String>,

    /// Do not read AGENTS.md or CLAUDE.md (-nc)
    #[arg(long, help_heading = "Configuration")]
    no_context_files: bool,

    /// Trust this project's .pi folder for this run
    #[arg(short, long, global = true, help_heading = "Configuration")]
    approve: bool,

    /// Ignore this project's .pi folder for this run (-na)
    #[arg(long, conflicts_with = "approve", global = true, help_heading = "Configuration")]
    no_approve: bool,

    /// Where settings, keys and sessions are kept [default: $PI_CODING_AGENT_DIR, else ~/.pi/agent]
    #[arg(long, value_name = "DIR", global = true, help_heading = "Configuration")]
    agent_dir: Option<PathBuf>,

    /// Always so: pi makes no request that it was not asked for
    #[arg(long, hide = true)]
    offline: bool,

    /// Upstream's, which is answered with a notice
    #[arg(long, hide = true)]
    verbose: bool,

    /// Passed by a pi that starts this one as a harness
    #[arg(long, hide = true)]
    pub guest: bool,

    /// Print the licences of the built-in syntax definitions, for a release archive
    #[arg(long, hide = true)]
    pub syntax_notices: bool,

    /// Print the version
    #[arg(short = 'v', long, action = ArgAction::Version)]
    version: (),

    /// The command line, with each flag in the form that is declared here.
    #[arg(skip)]
    words_read: Vec<OsString>,

    /// What to say of the first flag that pi does not know, unless it may be an extension's.
    #[arg(skip)]
    refusal: Option<clap::Error>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Mode {
    /// The answer
    Text,
    /// Every event, as a line of JSON
    Json,
    /// The same, with commands read from stdin
    Rpc,
}

/// Help and completions list the names.
fn one_of<T>(names: &[&'static str]) -> impl TypedValueParser<Value = T> + use<T>
where
    T: FromStr<Err: Into<Box<dyn std::error::Error + Send + Sync>>> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

/// An empty one would pass at once.
fn command_line(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("give a command, as in 'cargo test'") } else { Ok(text.into()) }
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    amount.ok_or("give an amount above 0, as in 2.50")
}
