//! `edit`: replaces pieces of a file and leaves every other byte alone.

mod diff;
mod miss;
mod splice;
mod view;

use std::cell::LazyCell;
use std::sync::Arc;

use agent::tool::{Call, Output, ToolError};
use ai::ToolSpec;
use ai::auth::MASK;
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::splice::{Match, Splice};
use self::view::{Fold, View};
use super::encoding::{Encoding, would_lose_bytes, would_mix_encodings};
use super::seen::{SeenFiles, fingerprint};
use super::target::Target;
use super::{MAX_EDIT_BYTES, save, syntax};
use crate::grant::Grant;

pub(super) fn spec() -> ToolSpec {
    ToolSpec {
        name: "edit".into(),
        description: "Replace text in a file. Each oldText must occur exactly once in the file as it is now, and must \
                      not overlap another. If one edit fails, none is made."
            .into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "path": { "type": "string" },
                "edits": {
                    "type": "array",
                    "items": {
                        "type": "object",
                        "properties": {
                            "oldText": { "type": "string", "description": "Exact text from the file; short but unique" },
                            "newText": { "type": "string", "description": "What replaces it" },
                        },
                        "required": ["oldText", "newText"],
                    },
                },
            },
            "required": ["path", "edits"],
        }),
    }
}

#[derive(Deserialize)]
struct Arguments {
    path: String,
    edits: Vec<Replacement>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Replacement {
    old_text: String,
    new_text: String,
}

pub(super) async fn run(grant: &Arc<Grant>, seen: &Arc<SeenFiles>, mut call: Call) -> Result<Output, ToolError> {
    let Arguments { path, edits } = call.parse()?;
    if edits.is_empty() {
        return Err("edits is empty. Give at least one {oldText, newText}.".into());
    }
    // A miss quotes the file.
    grant.readable(&path, &call.cancel).await?;
    let changes = edits.iter().map(|edit| (edit.old_text.as_str(), edit.new_text.as_str()));
    let diff = |path: &std::path::Path| super::preview::diff(grant, path, changes);
    let target = Target::writable(grant, &path, &call.cancel, diff).await?;
    let (buffers, seen, cancel) = (&seen.buffers, seen.clone(), call.cancel.clone());
    buffers.change(target, &cancel, move |target| edit(&target, &edits, &seen, &call.cancel)).await
}

fn edit(
    target: &Target,
    edits: &[Replacement],
    seen: &SeenFiles,
    cancel: &CancellationToken,
) -> Result<Output, ToolError> {
    let lock = save::lock(cancel)?;
    let (before, _) = target.head(MAX_EDIT_BYTES + 1)?;
    if before.len() > MAX_EDIT_BYTES {
        return Err(
            format!("{target} is over edit's limit of {} MB. Change it with bash.", MAX_EDIT_BYTES >> 20).into()
        );
    }
    let encoding = Encoding::of(&before);
    let text = (encoding.decode(&before))
        .ok_or_else(|| format!("{target} holds broken UTF-16, which saving would alter. Change it with bash."))?;
    let Plan { splices, loose } =
        plan(&text, edits, cancel).map_err(|why| format!("{target} was not changed. {why}"))?;
    if splices.iter().any(|splice| splice.text.contains(MASK)) && target.grant.secrets.occur_in(&text) {
        return Err(format!("{target} holds a key that you were shown as {MASK}. Leave that out of newText.").into());
    }
    let after = encoding.encode(splice::apply(&text, 0..text.len(), &splices));
    let stale = seen.is_stale(&target.path, &before);
    save::replace(&target.path, &after).map_err(|error| format!("Cannot write {target}: {error}."))?;
    drop(lock);

    let mut report = format!("Edited {target}.");
    let mut details = diff::details(&target.to_string(), &text, &splices);
    if loose {
        report += " The match was loose: the file differs from oldText in quotes, dashes or spaces.";
    }
    if stale {
        report += " Something else has changed it since you last saw it.";
    } else {
        details["seen"] = seen.record(&target.path, fingerprint(&target.path, &after));
    }
    report.extend(syntax::note(target, &before, &after));
    Ok(Output::text(report).with_details(details))
}

struct Plan {
    /// In order, apart, and at least one.
    splices: Vec<Splice>,
    loose: bool,
}

fn plan(text: &[u8], edits: &[Replacement], cancel: &CancellationToken) -> Result<Plan, String> {
    let exact = View::new(text, Fold::Exact);
    let loose = LazyCell::new(|| View::new(text, Fold::Loose));
    let mut matches = Vec::new();
    for (index, edit) in edits.iter().enumerate() {
        if cancel.is_cancelled() {
            return Err("Cancelled.".into());
        }
        let name = if edits.len() == 1 { "oldText".into() } else { format!("edits[{index}].oldText") };
        let found = locate(&exact, &loose, edit).map_err(|why| format!("{name} {why}"))?;
        matches.push((index, found));
    }

    matches.sort_by_key(|(_, found)| found.source().start);
    for [(first, earlier), (second, later)] in matches.array_windows() {
        if earlier.source().end > later.source().start {
            return Err(format!("edits[{first}] and edits[{second}] overlap. Merge them into one edit."));
        }
    }
    let mut splices: Vec<_> = matches.iter().flat_map(|(_, found)| found.splices()).collect();
    splices.retain(|splice| text[splice.range.clone()] != *splice.text.as_bytes());
    if splices.is_empty() {
        return Err("newText is the same as the text it replaces, line endings aside.".into());
    }
    let added = String::from_iter(splices.iter().map(|splice| splice.text.as_str()));
    if would_lose_bytes(text, &added) {
        return Err(
            "\u{fffd} stands for bytes that are not UTF-8, and cannot be written back. Use smaller edits that \
                    leave each \u{fffd} out of oldText and newText."
                .into(),
        );
    } else if would_mix_encodings(text, &added) {
        return Err("It is not UTF-8, so only ASCII can be added to it here. Use bash and iconv for the rest.".into());
    }
    Ok(Plan { splices, loose: matches.iter().any(|(_, found)| found.view.fold == Fold::Loose) })
}

/// The error continues a sentence that begins with the name of `oldText`.
fn locate<'a>(
    exact: &'a View<'a>,
    loose: &'a LazyCell<View<'a>, impl FnOnce() -> View<'a>>,
    edit: &Replacement,
) -> Result<Match<'a>, String> {
    let (old, new) = (Fold::Exact.apply(&edit.old_text), Fold::Exact.apply(&edit.new_text));
    if old.is_empty() {
        return Err(
            "is empty. To insert, quote a nearby line and repeat it in newText; to fill a file, use write.".into()
        );
    }
    let attempt = |view: &'a View<'a>, suffix: &str| {
        let (old, new) = (old.clone() + suffix, new.clone() + suffix);
        let needle = view.fold.apply(&old);
        let places: Vec<_> = view.occurrences(&needle).take(miss::MAX_PLACES + 1).collect();
        match places[..] {
            [] => None,
            [start] => Some(Ok(Match { view, range: start..start + needle.len(), old, new })),
            _ => Some(Err(miss::ambiguous(view, &places))),
        }
    };
    attempt(exact, "")
        .or_else(|| attempt(loose, ""))
        // Blanks at the very end of `old` are trailing only where the file's line ends too.
        .or_else(|| old.ends_with([' ', '\t']).then(|| attempt(loose, "\n"))?)
        .unwrap_or_else(|| Err(miss::not_found(exact, &old)))
}
