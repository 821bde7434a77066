//! `python`: runs a script with the machine's python3.

use std::sync::Arc;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde::Deserialize;
use serde_json::json;

use crate::process::search_path;
use crate::tools::bash::Shell;

const PROGRAM: &str = "python3";

pub struct Python {
    spec: ToolSpec,
    shell: Arc<Shell>,
}

#[derive(Deserialize)]
struct Arguments {
    code: String,
    timeout: Option<f64>,
}

impl Python {
    pub fn new(shell: Arc<Shell>) -> Self {
        let spec = ToolSpec {
            name: "python".into(),
            description: "Run Python 3 code in the working directory and return what it prints. Each call is a new interpreter with no input.".into(),
            parameters: json!({
                "type": "object",
                "properties": {"code": {"type": "string"}, "timeout": shell.timeout_schema()},
                "required": ["code"],
            }),
        };
        Self { spec, shell }
    }
}

impl Tool for Python {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        false
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let Arguments { code, timeout } = call.parse()?;
            // A project's own virtual environment will do: the code can do all that a planted program could.
            let program = search_path::find(PROGRAM, |_| false)
                .ok_or("There is no python3 on PATH. Do this another way, or say that it has to be installed.")?;
            let command = Shell::spell(PROGRAM, &["-c".into(), code.clone()])?;
            let launch = self.shell.script(&program, code, "py")?;
            self.shell.run_program(&command, &launch, timeout, &call).await
        })
    }
}
