//! `ls`: the entries of one folder.

use std::sync::Arc;

use agent::tool::{Call, Output, ToolError};
use ai::ToolSpec;
use serde::Deserialize;
use serde_json::json;

use super::blocking;
use super::listing::{Listing, Row};
use super::target::Target;
use crate::grant::Grant;

const DEFAULT_LIMIT: usize = 500;

pub(super) fn spec() -> ToolSpec {
    ToolSpec {
        name: "ls".into(),
        description: "List everything in one folder. Folders end in /.".into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "path": { "type": "string", "description": "Default ." },
                "limit": { "type": "integer", "description": "Default 500" },
            },
        }),
    }
}

#[derive(Deserialize)]
struct Arguments {
    path: Option<String>,
    limit: Option<usize>,
}

pub(super) async fn run(grant: &Arc<Grant>, mut call: Call) -> Result<Output, ToolError> {
    let arguments: Arguments = call.parse()?;
    let root = Target::readable(grant, arguments.path.as_deref().unwrap_or("."), &call.cancel).await?;
    blocking::run(move || ls(&root, &arguments, &call)).await
}

fn ls(root: &Target, arguments: &Arguments, call: &Call) -> Result<Output, ToolError> {
    let cancel = &call.cancel;
    if !root.metadata()?.is_dir() {
        return Err(format!("{root} is not a directory. Use read for a file.").into());
    }
    let mut listing = Listing::new(arguments.limit, DEFAULT_LIMIT, call);
    let is_hidden = root.grant.hider(&root.path);
    for entry in root.path.read_dir().map_err(|error| root.cannot_read(error))? {
        if cancel.is_cancelled() {
            return Err("Cancelled.".into());
        }
        let entry = entry.map_err(|error| root.cannot_read(error))?;
        let path = entry.path();
        if !is_hidden(&path) && listing.has_room_for(&path) {
            let name = format!("{}{}", entry.file_name().display(), if path.is_dir() { "/" } else { "" });
            listing.add(path, vec![Row::result(name)]);
        }
    }
    Ok(listing.finish("entries", "use find with a pattern"))
}
