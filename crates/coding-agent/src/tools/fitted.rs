//! Fits a tool to a model's window: less output, and for a small one a plainer description.

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde_json::{Map, json};

use crate::window::Window;

/// Name, description, and the arguments, which are all text. A weak model fills in whatever it is shown, so the
/// optional ones are left out; they still work, and the result that calls for one names it.
const PLAIN: [(&str, &str, &[&str]); 5] = [
    ("read", "Read a file.", &["path"]),
    ("bash", "Run a shell command: run programs and tests, or list, count, move, copy or delete files.", &["command"]),
    ("edit", "Find and replace text in a file.", &["path", "oldText", "newText"]),
    ("write", "Create a file, or overwrite it with new content.", &["path", "content"]),
    ("grep", "Find which files contain a word.", &["pattern"]),
];

pub(crate) struct Fitted {
    tool: Box<dyn Tool>,
    plain: Option<ToolSpec>,
    max_output_bytes: usize,
}

impl Fitted {
    pub(crate) fn new(tool: Box<dyn Tool>, window: Window) -> Self {
        let plain = PLAIN.iter().find(|(name, ..)| window.is_small() && *name == tool.spec().name);
        let plain = plain.map(|&(name, description, arguments)| {
            let properties: Map<_, _> = arguments.iter().map(|&key| (key.into(), json!({"type": "string"}))).collect();
            let parameters = json!({"type": "object", "properties": properties, "required": arguments});
            ToolSpec { name: name.into(), description: description.into(), parameters }
        });
        Self { tool, plain, max_output_bytes: window.output_bytes() }
    }
}

impl Tool for Fitted {
    fn spec(&self) -> &ToolSpec {
        self.plain.as_ref().unwrap_or_else(|| self.tool.spec())
    }

    fn is_read_only(&self) -> bool {
        self.tool.is_read_only()
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            if self.plain.is_some() {
                // This also puts the one replacement of a plain `edit` into its list.
                (call.arguments, _) = agent::arguments::conform(&self.tool.spec().parameters, call.parse()?)?;
            }
            self.tool.run(Call { max_output_bytes: self.max_output_bytes, ..call }).await
        })
    }
}
