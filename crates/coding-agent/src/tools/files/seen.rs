//! What the model last saw of each file, so that `write` can tell when it would undo someone else's work.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use agent::tree::EntryKind;
use serde::Deserialize;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::buffers::Buffers;
use crate::grant::real_path;

/// A file of this size or more is known by its length and time, which spares reading all of it.
pub(super) const HASH_LIMIT: usize = 4 << 20;
const ENTRY_TYPE: &str = "seen-files";

#[derive(Debug, Default)]
pub struct SeenFiles {
    fingerprints: Mutex<HashMap<PathBuf, String>>,
    pub(crate) buffers: Buffers,
}

#[derive(Deserialize)]
struct Sighting {
    path: PathBuf,
    fingerprint: String,
}

impl SeenFiles {
    /// Learns from a stored entry, when a session resumes. Call it in the order of the entries.
    pub(crate) fn recall_entry(&self, entry: &EntryKind) {
        match entry {
            EntryKind::Message { message } => {
                if let ai::Message::ToolResult(result) = &**message {
                    self.recall(result);
                }
            }
            EntryKind::Custom { custom_type, data } if custom_type == ENTRY_TYPE => {
                self.files().extend(HashMap::<PathBuf, String>::deserialize(data).unwrap_or_default());
            }
            _ => {}
        }
    }

    /// All that is known, for what a resumed session would not find among the results that it loads.
    pub(crate) fn entry(&self) -> Option<EntryKind> {
        let files = self.files();
        let data = files.iter().map(|(path, fingerprint)| (path.to_string_lossy(), fingerprint.as_str())).collect();
        (!files.is_empty()).then(|| EntryKind::Custom { custom_type: ENTRY_TYPE.into(), data })
    }

    pub fn recall(&self, result: &ai::ToolResult) {
        if let Some(details) = &result.details
            && matches!(result.tool_name.as_str(), "read" | "write" | "edit")
            && let Ok(Sighting { path, fingerprint }) = Sighting::deserialize(&details["seen"])
        {
            self.files().insert(path, fingerprint);
        }
    }

    /// Learns of a file that reached the model without a tool, such as an attachment.
    pub fn note(&self, path: &Path, bytes: &[u8]) {
        if let Ok(path) = std::path::absolute(path).and_then(|path| real_path(&path)) {
            self.record(&path, fingerprint(&path, bytes));
        }
    }

    /// Returns what belongs under `seen` in the result's details.
    pub(super) fn record(&self, path: &Path, fingerprint: String) -> Value {
        let sighting = json!({ "path": path.to_string_lossy(), "fingerprint": fingerprint });
        self.files().insert(path.into(), fingerprint);
        sighting
    }

    /// Whether the model has seen this file, and it has changed since.
    pub(super) fn is_stale(&self, path: &Path, head: &[u8]) -> bool {
        let now = fingerprint(path, head);
        self.files().get(path).is_some_and(|seen| *seen != now)
    }

    fn files(&self) -> MutexGuard<'_, HashMap<PathBuf, String>> {
        self.fingerprints.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `head` is the whole file, or at least [`HASH_LIMIT`] bytes of it.
pub(super) fn fingerprint(path: &Path, head: &[u8]) -> String {
    if head.len() < HASH_LIMIT {
        return format!("{:016x}", xxh3_64(head));
    }
    path.metadata().map(|file| format!("{}@{}.{}", file.len(), file.mtime(), file.mtime_nsec())).unwrap_or_default()
}
