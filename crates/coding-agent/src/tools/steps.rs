//! `steps`: the model's list of what it means to do. The session stores it, shows it and carries it across compactions.

use std::sync::LazyLock;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde::Deserialize;
use serde_json::json;

use crate::api::{Step, StepStatus};

pub(crate) const NAME: &str = "steps";
const MAX_STEPS: usize = 100;
const MAX_STEP_CHARS: usize = 200;

static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| ToolSpec {
    name: NAME.into(),
    description: "For long tasks, keep a step list that the user sees. Each call replaces the whole list.".into(),
    parameters: json!({
        "type": "object",
        "properties": {"steps": {"type": "array", "items": {
            "type": "object",
            "properties": {
                "text": {"type": "string"},
                "status": {"type": "string", "enum": ["pending", "in_progress", "completed"]},
            },
            "required": ["text"],
        }}},
        "required": ["steps"],
    }),
});

#[derive(Deserialize)]
struct Arguments {
    steps: Vec<Step>,
}

pub(crate) struct Steps;

impl Tool for Steps {
    fn spec(&self) -> &ToolSpec {
        &SPEC
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let Arguments { steps } = call.parse()?;
            if steps.len() > MAX_STEPS || steps.iter().any(|step| step.text.chars().count() > MAX_STEP_CHARS) {
                return Err(format!("Give at most {MAX_STEPS} steps, of at most {MAX_STEP_CHARS} characters.").into());
            }
            let done = steps.iter().filter(|step| step.status == StepStatus::Completed).count();
            Ok(Output::text(format!("{done} of {} steps are done.", steps.len())).with_details(json!(steps)))
        })
    }
}
