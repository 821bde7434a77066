//! One generation of what a session works with: its tools and the preamble that tells the model of them.

use std::sync::Arc;

use agent::tool::Tool;
use agent::tree::Preamble;

use crate::grant::Grant;
use crate::tools::bash::{Bash, Shell};
use crate::tools::files::{Edit, Find, Grep, Ls, Read, SeenFiles, Write};

#[derive(Clone)]
pub(crate) struct Runtime {
    pub preamble: Arc<Preamble>,
    pub tools: Arc<[Box<dyn Tool>]>,
}

impl Runtime {
    /// A tool that the grant does not name is never constructed.
    pub(crate) fn build(grant: &Arc<Grant>, system: String, seen: &Arc<SeenFiles>, shell: &Arc<Shell>) -> Self {
        let construct = |name: &String| -> Option<Box<dyn Tool>> {
            Some(match name.as_str() {
                "read" => Box::new(Read::new(grant.clone(), seen.clone())),
                "bash" => Box::new(Bash::new(shell.clone())),
                "edit" => Box::new(Edit::new(grant.clone(), seen.clone())),
                "write" => Box::new(Write::new(grant.clone(), seen.clone())),
                "grep" => Box::new(Grep::new(grant.clone())),
                "find" => Box::new(Find::new(grant.clone())),
                "ls" => Box::new(Ls::new(grant.clone())),
                _ => return None,
            })
        };
        let tools: Arc<[_]> = grant.tools().iter().filter_map(construct).collect();
        let preamble = Preamble { system, tools: tools.iter().map(|tool| tool.spec().clone()).collect() };
        Self { preamble: preamble.into(), tools }
    }
}
