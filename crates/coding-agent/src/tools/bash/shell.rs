//! How a session's commands are started: which shell, where, and with what environment.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::api::Reach;
use crate::config::Config;
use crate::grant::Grant;
use crate::process::{Launch, Process, Processes, search_path};
use crate::sandbox::{Presence, Sandbox};
use crate::tools::bash::job::{JobExit, Jobs};
use crate::tools::bash::{Logs, permission, refusal};

const DEFAULT_TIMEOUT_SECONDS: u64 = 300;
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

pub struct Shell {
    program: PathBuf,
    prefix: Option<String>,
    pub(crate) grant: Arc<Grant>,
    /// What the session tells commands about itself.
    environment: watch::Receiver<Environment>,
    pub(super) timeout: Duration,
    pub(crate) logs: Logs,
    pub(crate) jobs: Jobs,
    /// Takes word of each job's end. The owner reads it at once, or those of the last jobs after closing.
    pub(super) notices: mpsc::UnboundedSender<JobExit>,
    pub(crate) sandbox: Sandbox,
}

/// A command as the model asks for it.
#[derive(serde::Deserialize)]
pub(super) struct Arguments {
    pub command: String,
    pub timeout: Option<f64>,
    #[serde(default)]
    pub background: bool,
    #[serde(default)]
    access: Reach,
    reason: Option<String>,
}

pub(super) struct Started {
    pub process: Process,
    pub reach: Reach,
    pub processes: Arc<Processes>,
    pub presence: Presence,
}

impl Shell {
    pub(crate) fn new(
        config: &Config,
        grant: Arc<Grant>,
        logs: Logs,
        environment: watch::Receiver<Environment>,
        notices: mpsc::UnboundedSender<JobExit>,
    ) -> Self {
        let settings = &config.settings;
        Self {
            program: settings.shell().unwrap_or_else(|| usual_shell(&grant)),
            prefix: settings.shell_command_prefix.clone(),
            environment,
            timeout: Duration::from_secs(
                settings.shell_timeout_seconds.filter(|limit| *limit > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS),
            ),
            logs,
            jobs: Jobs::default(),
            notices,
            sandbox: Sandbox::new(grant.clone()),
            grant,
        }
    }

    /// For checks and tools outside any session.
    pub fn standalone(config: &Config, grant: Arc<Grant>, keeps_logs: bool) -> Arc<Self> {
        let (environment, notices) = (watch::channel(Environment::new()).1, mpsc::unbounded_channel().0);
        Arc::new(Self::new(config, grant, Logs::new(&config.folders, keeps_logs), environment, notices))
    }

    /// Returns once every process that it started has ended.
    pub async fn close(&self) {
        self.sandbox.close().await;
    }

    pub(crate) fn timeout_schema(&self) -> Value {
        json!({"type": "number", "description": format!("Seconds; default {}", self.timeout.as_secs())})
    }

    /// A program and its arguments, as a command.
    pub(crate) fn spell(program: &str, args: &[String]) -> Result<String, String> {
        let words = [program].into_iter().chain(args.iter().map(String::as_str));
        shlex::try_join(words).map_err(|_| "An argument holds a NUL character, which no program can be given.".into())
    }

    /// Gets whatever approval the command needs, then starts it.
    pub(super) async fn start(&self, arguments: &Arguments, cancel: &CancellationToken) -> Result<Started, String> {
        let reach = self.permit(&arguments.command, arguments.access, arguments.reason.clone(), cancel).await?;
        self.launch(&self.command(&arguments.command, arguments.background)?, reach).await
    }

    /// Returns the reach at which it may run.
    pub(super) async fn permit(
        &self,
        command: &str,
        mut wanted: Reach,
        mut reason: Option<String>,
        cancel: &CancellationToken,
    ) -> Result<Reach, String> {
        if wanted != Reach::Full
            && let Some(why) = self.sandbox.unenforceable().await
        {
            (wanted, reason) = (Reach::Full, Some(format!("The sandbox cannot be enforced here: {why}.")));
        }
        permission::obtain(&self.grant, command, wanted, reason.as_deref(), cancel).await
    }

    /// What the model should know of the sandbox's part in a command that has ended.
    pub(super) async fn notes_on(&self, reach: Reach, output: &str, has_failed: bool) -> Vec<String> {
        let mut notes = self.sandbox.take_notes().await;
        if notes.is_empty() {
            notes.extend(refusal::explain(&self.grant, reach, output, has_failed));
        }
        notes
    }

    pub(super) fn command(&self, command: &str, wait_for_all: bool) -> Result<Launch, String> {
        let script = self.prefix.as_ref().map_or_else(|| command.into(), |prefix| format!("{prefix}\n{command}"));
        Ok(Launch { wait_for_all, ..self.script(&self.program, script, "sh")? })
    }

    /// For an interpreter that takes `-c` or a file.
    pub(crate) fn script(&self, program: &Path, script: String, extension: &str) -> Result<Launch, String> {
        let args = if script.len() <= MAX_INLINE_BYTES {
            vec!["-c".into(), script]
        } else {
            let failed = |error| format!("Cannot save the script for {}: {error}.", program.display());
            let (mut file, path) = self.logs.create_file(extension).map_err(failed)?;
            file.write_all(script.as_bytes()).map_err(failed)?;
            vec![path.to_string_lossy().into()]
        };
        let mut env: Environment = UNATTENDED.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect();
        env.extend(self.grant.mandate().into_iter().flat_map(|mandate| mandate.variables.clone()));
        env.extend(self.environment.borrow().iter().cloned());
        let cwd = self.grant.cwd().into();
        Ok(Launch { program: program.into(), args, cwd, inherited: None, env, wait_for_all: false })
    }

    pub(super) async fn launch(&self, launch: &Launch, reach: Reach) -> Result<Started, String> {
        let failed =
            |error: String| format!("Cannot start {} in {}: {error}.", launch.program.display(), launch.cwd.display());
        let processes = self.sandbox.processes(reach).await.map_err(|error| failed(error.to_string()))?;
        let presence = self.sandbox.before_command(reach).await;
        match processes.start(launch).await {
            Ok(process) => Ok(Started { process, reach, processes, presence }),
            Err(error) => {
                self.sandbox.after_command(presence).await;
                Err(failed(error.to_string()))
            }
        }
    }
}

/// It also runs the user's own commands, outside the sandbox, so it is never one that a model could have written.
fn usual_shell(grant: &Grant) -> PathBuf {
    let usual = Some(PathBuf::from("/bin/bash")).filter(|bash| bash.is_file());
    usual
        .or_else(|| search_path::find("bash", |path| grant.is_open_to_models(path)))
        .unwrap_or_else(|| "/bin/sh".into())
}
