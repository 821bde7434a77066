//! Shell commands that the settings attach to events. They may run what the model wrote, so they are sandboxed.

use std::sync::Arc;
use std::time::Duration;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::{Content, ToolSpec};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::config::hooks::{Hook, HookSettings};
use crate::snapshots::Snapshots;
use crate::tools::bash::{Checked, Shell};

const DEFAULT_TIMEOUT_SECONDS: u64 = 60;

#[derive(Clone)]
pub(crate) struct Hooks {
    pub settings: HookSettings,
    pub shell: Arc<Shell>,
    pub snapshots: Arc<Snapshots>,
}

/// A hook in the shape of a tool, so that what it changes is undone with the rest.
struct AsTool {
    spec: ToolSpec,
    hook: Hook,
    shell: Arc<Shell>,
    variables: Vec<(String, String)>,
}

impl Hooks {
    /// The error says why the call is blocked.
    pub(super) async fn admit(&self, tool: &str, input: &Value, cancel: &CancellationToken) -> Result<(), String> {
        for hook in self.settings.tool_call.iter().filter(|hook| hook.is_for(tool)) {
            let Checked { passed, output, .. } = run(hook, &self.shell, variables(tool, input), cancel).await;
            passed.then_some(()).ok_or_else(|| format!("the hook `{}` failed:\n{output}", hook.command))?;
        }
        Ok(())
    }

    pub(super) async fn add_findings(
        &self,
        tool: &str,
        input: &Value,
        to: &mut Vec<Content>,
        cancel: &CancellationToken,
    ) {
        for hook in self.settings.tool_result.iter().filter(|hook| hook.is_for(tool) && !cancel.is_cancelled()) {
            let spec = ToolSpec { name: "hook".into(), description: String::new(), parameters: Value::Null };
            let (hook, shell, variables) = (hook.clone(), self.shell.clone(), variables(tool, input));
            let recorded = self.snapshots.record(Box::new(AsTool { spec, hook, shell, variables }));
            let call = Call { cancel: cancel.clone(), ..Call::new(Value::Null) };
            let (Ok(Output { content, .. }) | Err(ToolError(Output { content, .. }))) = recorded.run(call).await;
            to.extend(content);
        }
    }

    /// Returns a notice for each that failed.
    pub(crate) async fn after_settling(&self, cancel: &CancellationToken) -> Vec<String> {
        let mut notices = Vec::new();
        for hook in &self.settings.agent_settled {
            let Checked { passed, output, .. } = run(hook, &self.shell, Vec::new(), cancel).await;
            notices.extend((!passed).then(|| format!("the hook `{}` failed: {output}", hook.command)));
        }
        notices
    }
}

impl Tool for AsTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        false
    }

    fn run(&self, call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let Self { hook, shell, variables, .. } = self;
            let Checked { output, .. } = run(hook, shell, variables.clone(), &call.cancel).await;
            let findings =
                (!output.is_empty()).then(|| Output::text(format!("\nThe hook `{}` says:\n{output}", hook.command)));
            Ok(findings.unwrap_or_default())
        })
    }
}

async fn run(hook: &Hook, shell: &Arc<Shell>, variables: Vec<(String, String)>, cancel: &CancellationToken) -> Checked {
    let limit = Duration::from_secs(hook.timeout_seconds.filter(|limit| *limit > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS));
    shell.hook(&hook.command, variables, hook.sandbox != Some(false), limit, cancel).await
}

/// In the environment, so that nothing which the model chose is ever part of the command.
fn variables(tool: &str, input: &Value) -> Vec<(String, String)> {
    let text = |key: &str| input[key].as_str().unwrap_or_default();
    let file = match text("path") {
        // Or a program would take the file for an option.
        path if path.starts_with('-') => format!("./{path}"),
        path => crate::config::Folders::expand_home(path).display().to_string(),
    };
    [("PI_TOOL", tool), ("PI_FILE", &file), ("PI_COMMAND", text("command"))]
        .map(|(name, value)| (name.into(), value.into()))
        .into()
}
