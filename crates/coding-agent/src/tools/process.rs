//! `run_process`: starts a program from an allow-list, with no shell and little of the environment.

use std::path::Path;
use std::sync::Arc;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde::Deserialize;
use serde_json::json;

use crate::process::{Launch, search_path};
use crate::tools::bash::{Shell, shorten};
use crate::tools::git_rules;

const USUAL_VARIABLES: &str =
    "HOME LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME TMPDIR TMP TEMP";

pub struct RunProcess {
    spec: ToolSpec,
    shell: Arc<Shell>,
}

#[derive(Deserialize)]
struct Arguments {
    executable: String,
    #[serde(default)]
    args: Vec<String>,
    timeout: Option<f64>,
}

impl RunProcess {
    pub fn new(shell: Arc<Shell>) -> Self {
        let spec = ToolSpec {
            name: "run_process".into(),
            description: format!(
                "Run a program in the working directory and return its output. There is no shell: arguments are passed as they are. {}",
                allowed(&shell)
            ),
            parameters: json!({
                "type": "object",
                "properties": {
                    "executable": {"type": "string"},
                    "args": {"type": "array", "items": {"type": "string"}},
                    "timeout": shell.timeout_schema(),
                },
                "required": ["executable"],
            }),
        };
        Self { spec, shell }
    }
}

impl Tool for RunProcess {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        false
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let Arguments { executable, mut args, timeout } = call.parse()?;
            let (grant, policy) = (&self.shell.grant, self.shell.grant.execution());
            if !policy.allowed_executables.contains(&executable) {
                return Err(format!("Denied: `{executable}` is not on the list. {}", allowed(&self.shell)).into());
            }
            let mut env = grant.mandate().map(|mandate| mandate.variables.clone()).unwrap_or_default();
            if let Some(mandate) = grant.mandate().filter(|mandate| executable == "git" && mandate.holds_git()) {
                (args, env) = (git_rules::vet(&mandate.git, &args, grant.cwd())?, mandate.git_variables.clone());
            }
            let is_writable = |path: &Path| grant.is_open_to_models(path);
            let program = search_path::find(&executable, is_writable).ok_or_else(|| {
                format!("There is no `{executable}` on PATH, outside the folders that models can write in.")
            })?;
            // A script's first line may look its interpreter up there too.
            let path = std::env::join_paths(search_path::folders(is_writable)).unwrap_or_default();
            let usual = USUAL_VARIABLES.split(' ').map(Into::into);
            let launch = Launch {
                program: program.into(),
                args,
                cwd: grant.cwd().into(),
                inherited: Some(usual.chain(policy.allowed_environment_variables.iter().cloned()).collect()),
                env: env.into_iter().chain([("PATH".into(), path.to_string_lossy().into())]).collect(),
                wait_for_all: false,
            };
            let command = Shell::spell(&executable, &launch.args)?;
            let mut outcome = self.shell.run_program(&command, &launch, timeout, &call).await;
            let (Ok(output) | Err(ToolError(output))) = &mut outcome;
            policy.max_output_bytes.inspect(|limit| shorten(output, *limit));
            outcome
        })
    }
}

fn allowed(shell: &Shell) -> String {
    match shell.grant.execution().allowed_executables.as_slice() {
        [] => "No program is allowed.".into(),
        names => {
            let held = shell.grant.mandate().filter(|mandate| mandate.holds_git());
            let verbs = held.map(|mandate| format!(" Of git, only {}.", mandate.git.join(", "))).unwrap_or_default();
            format!("Allowed: {}.{verbs}", names.join(", "))
        }
    }
}
