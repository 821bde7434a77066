//! The changes that `/review` sends to the reviewer.

use std::sync::Arc;

use agent::excerpt;

use crate::error::Error;
use crate::grant::Grant;

/// The reviewer has tools for the rest.
const MAX_DIFF_BYTES: usize = 60 << 10;
const MAX_FILES: usize = 500;

pub(super) async fn instructions(grant: Arc<Grant>, focus: String) -> Result<String, Error> {
    let changes = tokio::task::spawn_blocking(move || uncommitted(&grant)).await.ok().flatten();
    let changes = changes
        .ok_or_else(|| Error::usage("git cannot show what has changed here", "run it in a repository with a commit"))?;
    if changes.is_empty() {
        return Err(Error::usage("there are no uncommitted changes", "ask the model to review a commit or a branch"));
    }
    Ok(format!("Review the uncommitted changes. {focus}\n\n<diff>\n{}</diff>", excerpt(&changes, MAX_DIFF_BYTES)))
}

/// Leaves out the files that are kept from models.
fn uncommitted(grant: &Grant) -> Option<String> {
    let layout = grant.survey();
    let (git, root) = (layout.git.as_ref()?, &layout.workspace.repository.as_ref()?.root);
    let run = |args: &[&str]| {
        let output = git.command(root).arg("--literal-pathspecs").args(args).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let shown = |listing: String| -> Vec<String> {
        let paths = listing.split_terminator('\0').filter(|path| !grant.may_hold_secrets(&root.join(path)));
        paths.take(MAX_FILES).map(Into::into).collect()
    };
    let changed = shown(run(&["diff", "HEAD", "--name-only", "--no-renames", "-z"])?);
    let mut text = String::new();
    if !changed.is_empty() {
        let diff = ["diff", "HEAD", "--no-color", "--no-ext-diff", "--no-textconv", "--"];
        text = run(&diff.into_iter().chain(changed.iter().map(String::as_str)).collect::<Vec<_>>())?;
    }
    let new = shown(run(&["ls-files", "--others", "--exclude-standard", "-z"])?);
    text.extend(new.iter().map(|path| format!("New file, not shown: {path}\n")));
    grant.secrets.mask(&mut text);
    Some(text)
}
