//! `ask`: puts a multiple-choice question to the user.

use std::sync::Arc;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde_json::json;

use crate::api::Question;
use crate::grant::Grant;

const MAX_OPTIONS: usize = 9;

pub(crate) struct Ask {
    spec: ToolSpec,
    grant: Arc<Grant>,
}

impl Ask {
    pub(crate) fn new(grant: Arc<Grant>) -> Self {
        let spec = ToolSpec {
            name: "ask".into(),
            description: "Ask the user to choose, when the decision is theirs. They may also type their own answer."
                .into(),
            parameters: json!({
                "type": "object",
                "properties": {"question": {"type": "string"}, "options": {"type": "array", "items": {"type": "string"}}},
                "required": ["question", "options"],
            }),
        };
        Self { spec, grant }
    }
}

impl Tool for Ask {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let question: Question = call.parse()?;
            if !(2..=MAX_OPTIONS).contains(&question.options.len()) {
                return Err(format!("Give from 2 to {MAX_OPTIONS} options.").into());
            }
            match call.cancel.run_until_cancelled(self.grant.approvals.inquire(question)).await.flatten() {
                Some(answer) if !answer.is_empty() => Ok(Output::text(format!("The user answered: {answer}"))),
                _ => Err("The user did not answer.".into()),
            }
        })
    }
}
