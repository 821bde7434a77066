//! What the six file tools share as tools.

use std::sync::Arc;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;

use super::{SeenFiles, edit, find, grep, ls, read, write};
use crate::grant::Grant;

pub struct FileTool {
    operation: Operation,
    spec: ToolSpec,
    grant: Arc<Grant>,
    seen: Arc<SeenFiles>,
}

enum Operation {
    Read,
    Write,
    Edit,
    Grep,
    Find,
    Ls,
}

impl FileTool {
    /// `None` if no file tool has that name.
    pub fn named(name: &str, grant: Arc<Grant>, seen: Arc<SeenFiles>) -> Option<Self> {
        let (operation, spec) = match name {
            "read" => (Operation::Read, read::spec()),
            "write" => (Operation::Write, write::spec()),
            "edit" => (Operation::Edit, edit::spec()),
            "grep" => (Operation::Grep, grep::spec()),
            "find" => (Operation::Find, find::spec()),
            "ls" => (Operation::Ls, ls::spec()),
            _ => return None,
        };
        Some(Self { operation, spec, grant, seen })
    }
}

impl Tool for FileTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        !matches!(self.operation, Operation::Write | Operation::Edit)
    }

    fn run(&self, call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        let Self { grant, seen, .. } = self;
        match self.operation {
            Operation::Read => Box::pin(read::run(grant, seen, call)),
            Operation::Write => Box::pin(write::run(grant, seen, call)),
            Operation::Edit => Box::pin(edit::run(grant, seen, call)),
            Operation::Grep => Box::pin(grep::run(grant, call)),
            Operation::Find => Box::pin(find::run(grant, call)),
            Operation::Ls => Box::pin(ls::run(grant, call)),
        }
    }
}
