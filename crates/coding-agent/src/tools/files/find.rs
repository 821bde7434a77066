//! `find`: the paths that match a glob.

use std::sync::Arc;

use agent::tool::{Call, Output, ToolError};
use ai::ToolSpec;
use ignore::DirEntry;
use serde::Deserialize;
use serde_json::json;

use super::blocking;
use super::listing::{Listing, Row};
use super::target::Target;
use super::walk::{self, Glob};
use crate::grant::Grant;

const DEFAULT_LIMIT: usize = 1000;

pub(super) fn spec() -> ToolSpec {
    ToolSpec {
        name: "find".into(),
        description: "Find files and folders by name. Skips what .gitignore lists.".into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "pattern": { "type": "string", "description": "Glob: *.rs matches names at any depth, src/**/*.rs paths" },
                "path": { "type": "string", "description": "Folder to search, default ." },
                "limit": { "type": "integer", "description": "Default 1000" },
            },
            "required": ["pattern"],
        }),
    }
}

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
    limit: Option<usize>,
}

pub(super) async fn run(grant: &Arc<Grant>, mut call: Call) -> Result<Output, ToolError> {
    let arguments: Arguments = call.parse()?;
    let root = Target::readable(grant, arguments.path.as_deref().unwrap_or("."), &call.cancel).await?;
    blocking::run(move || find(&root, &arguments, &call)).await
}

fn find(root: &Target, arguments: &Arguments, call: &Call) -> Result<Output, ToolError> {
    let cancel = &call.cancel;
    if !root.metadata()?.is_dir() {
        return Err(format!("{root} is not a directory. Give the folder to search as path.").into());
    }
    let glob = Glob::new(&arguments.pattern, root)?;
    let visit = |entry: &DirEntry| {
        if entry.depth() == 0 || !glob.matches(entry) {
            return Vec::new();
        }
        let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
        vec![Row::result(root.grant.display(entry.path()) + slash)]
    };
    let listing = walk::collect(root, Listing::new(arguments.limit, DEFAULT_LIMIT, call), cancel, || visit)?;
    Ok(listing.finish("matching paths", "narrow pattern or path"))
}
