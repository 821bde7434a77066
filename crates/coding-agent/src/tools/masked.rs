//! Keeps known keys out of whatever a tool returns.

use std::sync::Arc;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::{Content, ToolSpec};

use crate::grant::Secrets;

pub(crate) struct Masked {
    pub tool: Box<dyn Tool>,
    pub secrets: Arc<Secrets>,
}

impl Tool for Masked {
    fn spec(&self) -> &ToolSpec {
        self.tool.spec()
    }

    fn is_read_only(&self) -> bool {
        self.tool.is_read_only()
    }

    fn run(&self, call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let mut outcome = self.tool.run(call).await;
            let (Ok(output) | Err(ToolError(output))) = &mut outcome;
            for part in &mut output.content {
                if let Content::Text { text } = part {
                    self.secrets.mask(text);
                }
            }
            output.details.iter_mut().for_each(|details| self.secrets.mask_json(details));
            outcome
        })
    }
}
