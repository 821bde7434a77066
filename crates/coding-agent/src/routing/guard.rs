//! Keeps a cheap model from changing files. Its tools look the same, so the request does too.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde_json::Value;

use crate::commands;
use crate::runtime::Runtime;
use crate::tools::delegate;

const LOOKING: [&str; 17] = [
    "ls *",
    "cat *",
    "head *",
    "tail *",
    "wc *",
    "grep *",
    "rg *",
    "stat *",
    "du *",
    "which *",
    "echo *",
    "pwd",
    "git status *",
    "git log *",
    "git diff *",
    "git show *",
    "git blame *",
];
const HELD: &str =
    "Not run, and nothing changed: a stronger model takes over here. Make the call again if it is right.";

/// Remembers whether a call was held back.
#[derive(Clone, Default)]
pub(crate) struct Guard(Arc<AtomicBool>);

struct Guarded {
    tools: Arc<[Box<dyn Tool>]>,
    position: usize,
    guard: Guard,
}

impl Guard {
    pub(crate) fn around(&self, runtime: &Runtime) -> Runtime {
        let guarded = |position| -> Box<dyn Tool> {
            Box::new(Guarded { tools: runtime.tools.clone(), position, guard: self.clone() })
        };
        let mut copy = runtime.clone();
        copy.tools = (0..runtime.tools.len()).map(guarded).collect();
        copy
    }

    /// Whether this is the result of a call that was held back.
    pub(crate) fn gave(result: &Output) -> bool {
        matches!(&result.content[..], [part] if part.as_text() == Some(HELD))
    }

    pub(crate) fn has_held(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Guarded {
    fn may_change_files(&self, arguments: &Value) -> bool {
        let text = |name: &str| arguments[name].as_str().unwrap_or_default();
        match self.spec().name.as_str() {
            // What follows a call that was held may count on it.
            "bash" => self.guard.has_held() || !commands::is_covered(text("command"), &LOOKING),
            // The worker would inherit the cheap model.
            delegate::NAME => text("action") == "start",
            _ => !self.is_read_only(),
        }
    }
}

impl Tool for Guarded {
    fn spec(&self) -> &ToolSpec {
        self.tools[self.position].spec()
    }

    fn is_read_only(&self) -> bool {
        self.tools[self.position].is_read_only()
    }

    fn run(&self, call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        if !self.may_change_files(&call.arguments) {
            return self.tools[self.position].run(call);
        }
        self.guard.0.store(true, Ordering::Relaxed);
        Box::pin(async { Err(HELD.into()) })
    }
}
