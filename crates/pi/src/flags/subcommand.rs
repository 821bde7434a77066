//! The words that are commands, and not prompts.

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Subcommand {
    /// Serve an editor over the Agent Client Protocol
    Acp,
    /// Store, remove and check API keys
    #[command(subcommand)]
    Auth(crate::auth::AuthCommand),
    /// List, add, probe and measure models
    #[command(subcommand)]
    Models(crate::models::ModelsCommand),
    /// List, search, export and delete sessions
    Sessions(crate::sessions::Arguments),
    /// Show a session's workers and goal, and answer their requests
    Workers(crate::workers::Arguments),
    /// List and probe other agents, which can be workers
    #[command(subcommand)]
    Harness(crate::harness::HarnessCommand),
    /// Run a task with nobody watching, and verify what it commits
    Run(crate::unattended::RunArguments),
    /// Check and run a repository's .kaizen/schedule.yml
    #[command(subcommand)]
    Schedule(crate::unattended::ScheduleCommand),
    /// Show the notes, and accept, reject or roll back changes to them
    Memory(crate::memory::Arguments),
    #[command(flatten)]
    Undo(crate::undo::UndoCommand),
    /// Add, remove, try and sign in to MCP servers
    #[command(subcommand)]
    Mcp(crate::mcp::McpCommand),
    #[command(flatten)]
    Packages(crate::packages::PackageCommand),
    /// Check keys, servers, the sandbox, git, Node and the store, and say how to fix each
    Doctor,
    /// Print a script that completes pi's commands and flags in a shell
    Completions { shell: crate::completions::ShellKind },
    /// Print the manual page, as in `pi man | man -l -`
    Man,
    /// Upstream's, which must not be taken for a prompt
    #[command(hide = true, disable_help_flag = true)]
    Config {
        #[arg(allow_hyphen_values = true)]
        words: Vec<String>,
    },
}
