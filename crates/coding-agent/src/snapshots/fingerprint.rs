//! One word for the state of a folder's files.

use std::path::{Path, PathBuf};
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::walk::Walk;
use crate::grant::Workspace;

/// File times move in steps of at most this. After it, any change gets a time of its own.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// Changes whenever a file that git would not ignore changes, also outside a repository. No file is read.
pub async fn fingerprint(folder: &Path) -> String {
    let folder = folder.to_owned();
    let sum = tokio::task::spawn_blocking(move || {
        let folder = folder.canonicalize().unwrap_or(folder);
        let list = |root: PathBuf| {
            // What cannot be listed is never taken for unchanged.
            let unknown = |_| vec![(folder.clone(), Some(ai::now_ms() as i64))];
            let mut listing = Walk::of_files(root).list().unwrap_or_else(unknown);
            listing.retain(|(path, stamp)| stamp.is_some() && path.starts_with(&folder));
            listing
        };
        // The ignore files above it apply too, unless they leave nothing of it.
        let above = Workspace::around(&folder).root.filter(|root| *root != folder).map(list);
        let files = above.filter(|files| !files.is_empty()).unwrap_or_else(|| list(folder.clone()));
        let digests = files.iter().map(|(path, stamp)| {
            xxh3_128_with_seed(path.as_os_str().as_encoded_bytes(), stamp.unwrap_or_default() as u64)
        });
        digests.fold(0, u128::wrapping_add)
    });
    let sum = sum.await.unwrap_or_default();
    tokio::time::sleep(CLOCK_TICK).await;
    format!("{sum:032x}")
}
