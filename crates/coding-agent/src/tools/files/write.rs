//! `write`: creates a file, or replaces one that nobody else has changed.

use std::path::Path;
use std::sync::Arc;

use agent::tool::{Call, Output, ToolError};
use ai::ToolSpec;
use memchr::{memchr_iter, memmem};
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::encoding::{Encoding, would_lose_bytes};
use super::seen::{SeenFiles, fingerprint};
use super::target::Target;
use super::{MAX_EDIT_BYTES, preview, save, syntax};
use crate::config::files;
use crate::grant::{Grant, open_resolved};

pub(super) fn spec() -> ToolSpec {
    ToolSpec {
        name: "write".into(),
        description:
            "Create a file, with its folders, or replace all of its content. To change part of a file, use edit.".into(),
        parameters: json!({
            "type": "object",
            "properties": { "path": { "type": "string" }, "content": { "type": "string" } },
            "required": ["path", "content"],
        }),
    }
}

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: String,
}

pub(super) async fn run(grant: &Arc<Grant>, seen: &Arc<SeenFiles>, mut call: Call) -> Result<Output, ToolError> {
    let Arguments { path, content } = call.parse()?;
    if path.ends_with('/') {
        return Err(format!("{path} names a directory. Add a file name; its folders will be made.").into());
    }
    // Replacing secrets that the model has not seen would lose them.
    grant.readable(&path, &call.cancel).await?;
    let diff = |path: &Path| {
        let old = open_resolved(path).and_then(|file| files::read_up_to(file, MAX_EDIT_BYTES as u64));
        preview::diff(grant, path, [(files::decode(&old.unwrap_or_default()).as_str(), content.as_str())])
    };
    let target = Target::writable(grant, &path, &call.cancel, diff).await?;
    let (buffers, seen, cancel) = (&seen.buffers, seen.clone(), call.cancel.clone());
    buffers.change(target, &cancel, move |target| write(&target, content, &seen, &call.cancel)).await
}

fn write(target: &Target, content: String, seen: &SeenFiles, cancel: &CancellationToken) -> Result<Output, ToolError> {
    let lock = save::lock(cancel)?;
    let failed = |error| format!("Cannot write {target}: {error}.");
    let (verb, old, bytes) = if target.path.try_exists().map_err(failed)? {
        let (old, _) = target.head(MAX_EDIT_BYTES)?;
        if seen.is_stale(&target.path, &old) {
            return Err(format!("{target} has changed since you last saw it. Read it again, then write.").into());
        }
        if content.contains(ai::auth::MASK) && target.grant.secrets.occur_in_file(&old) {
            return Err(format!(
                "{target} holds a key that you were shown masked, and this would destroy it. Use edit."
            )
            .into());
        }
        let bytes = in_form_of(&old, content)?;
        save::replace(&target.path, &bytes).map_err(failed)?;
        ("Replaced", Some(old), bytes)
    } else {
        save::create(&target.path, content.as_bytes()).map_err(failed)?;
        ("Created", None, content.into_bytes())
    };
    let details = json!({ "seen": seen.record(&target.path, fingerprint(&target.path, &bytes)) });
    drop(lock);
    let note = old.and_then(|old| syntax::note(target, &old, &bytes)).unwrap_or_default();
    Ok(Output::text(format!("{verb} {target} ({} bytes).{note}", bytes.len())).with_details(details))
}

/// `read` hides a byte-order mark and CRLF, so a model cannot be asked to repeat them.
pub(super) fn in_form_of(old: &[u8], mut content: String) -> Result<Vec<u8>, &'static str> {
    let encoding = Encoding::of(old);
    let text = encoding.decode(old).unwrap_or_default();
    if would_lose_bytes(&text, &content) {
        return Err("The file has bytes that are not UTF-8. They are shown as \u{fffd}, and writing that back would \
                    destroy them. Use edit, which keeps them.");
    }
    let line_ends = memchr_iter(b'\n', &text).count();
    if line_ends > 0 && memmem::find_iter(&text, "\r\n").count() == line_ends {
        content = content.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if encoding.has_mark() && content.starts_with('\u{feff}') {
        content.remove(0);
    }
    Ok(encoding.encode(content.into_bytes()))
}
