//! How a session's commands are started: which shell, where, and with what environment.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ai::Message;
use tokio::sync::{Semaphore, mpsc, watch};

use crate::config::{Config, Folders};
use crate::process::{Launch, Process, Processes};
use crate::tools::bash::Logs;

const DEFAULT_TIMEOUT_SECONDS: u64 = 300;
pub(super) const MAX_JOBS: usize = 32;
/// Linux refuses a single argument of 128 KiB.
const MAX_INLINE_BYTES: usize = 100 << 10;

/// Nobody is there to answer a prompt, close an editor or page through output.
const UNATTENDED: [(&str, &str); 15] = [
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    // Or a job's log stays empty, and a command that times out shows nothing.
    ("PYTHONUNBUFFERED", "1"),
    ("AI_AGENT", "pi"),
    ("PI_CODING_AGENT", "true"),
];

pub(crate) type Environment = Vec<(String, String)>;

pub(crate) struct Shell {
    program: PathBuf,
    prefix: Option<String>,
    cwd: PathBuf,
    /// What the session tells commands about itself.
    environment: watch::Receiver<Environment>,
    pub(super) timeout: Duration,
    pub(super) logs: Logs,
    pub(super) job_slots: Arc<Semaphore>,
    /// Takes word of each job's end. The owner reads it at once, or after closing the last `MAX_JOBS`.
    pub(super) notices: mpsc::UnboundedSender<Message>,
    pub(crate) processes: Processes,
}

impl Shell {
    pub(crate) fn new(
        config: &Config,
        logs: Logs,
        environment: watch::Receiver<Environment>,
        notices: mpsc::UnboundedSender<Message>,
    ) -> Self {
        let settings = &config.settings;
        let on_path = std::env::var_os("PATH").unwrap_or_default();
        let bash = [PathBuf::from("/bin")]
            .into_iter()
            .chain(std::env::split_paths(&on_path))
            .map(|folder| folder.join("bash"));
        let found =
            || bash.into_iter().find(|path| path.is_absolute() && path.is_file()).unwrap_or_else(|| "/bin/sh".into());
        Self {
            program: settings.shell_path.as_ref().map_or_else(found, Folders::expand_home),
            prefix: settings.shell_command_prefix.clone(),
            cwd: config.folders.cwd.clone(),
            environment,
            timeout: Duration::from_secs(
                settings.shell_timeout_seconds.filter(|limit| *limit > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS),
            ),
            logs,
            job_slots: Arc::new(Semaphore::new(MAX_JOBS)),
            notices,
            processes: Processes::default(),
        }
    }

    pub(super) async fn start(&self, command: &str, wait_for_all: bool) -> Result<Process, String> {
        let failed = |error| format!("Cannot start {} in {}: {error}.", self.program.display(), self.cwd.display());
        let script = self.prefix.as_ref().map_or_else(|| command.into(), |prefix| format!("{prefix}\n{command}"));
        let args = if script.len() <= MAX_INLINE_BYTES {
            vec!["-c".into(), script]
        } else {
            let (mut file, path) = self.logs.create_file("sh").map_err(failed)?;
            file.write_all(script.as_bytes()).map_err(failed)?;
            vec![path.to_string_lossy().into()]
        };
        let mut env: Environment = UNATTENDED.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect();
        env.extend(self.environment.borrow().iter().cloned());
        let launch =
            Launch { program: self.program.clone().into(), args, cwd: self.cwd.clone().into(), env, wait_for_all };
        self.processes.start(&launch).await.map_err(failed)
    }
}
