//! An editor's unsaved buffers, which the file tools take in place of what is on disk.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use agent::tool::{Output, ToolError};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_64;

use super::blocking;
use super::encoding::Encoding;
use super::seen::HASH_LIMIT;
use super::target::Target;
use super::write::in_form_of;
use crate::api::BufferRequest;

/// After this, the disk counts.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(crate) struct Buffers {
    pub editor: OnceLock<mpsc::Sender<BufferRequest>>,
    /// Hashes of the texts that a tool has changed since. An editor that still shows one is behind, not ahead.
    outdated: Mutex<HashMap<PathBuf, HashSet<u64>>>,
}

impl Buffers {
    /// Gives the target its buffer, if that differs from the file. Returns the hash of what the editor showed.
    pub(super) async fn consult(&self, target: &mut Target, cancel: &CancellationToken) -> Option<u64> {
        self.editor.get()?;
        let saved = if target.path.exists() { target.head(HASH_LIMIT).ok()?.0 } else { Vec::new() };
        let saved_text = plain(&decoded(&saved)?);
        let shown = self.ask(|reply| BufferRequest::Read(target.path.clone(), reply), cancel).await?;
        let (shown, mut outdated) = (plain(&shown), self.outdated());
        let hash = xxh3_64(shown.as_bytes());
        if shown == saved_text {
            outdated.remove(&target.path);
        } else if !outdated.get(&target.path).is_some_and(|known| known.contains(&hash)) {
            target.unsaved = in_form_of(&saved, shown).ok().map(Into::into);
        }
        Some(hash)
    }

    /// Runs `work` on the buffer or the file. An editor reloads a clean buffer by itself, but has to be given an
    /// unsaved one.
    pub(super) async fn change(
        &self,
        mut target: Target,
        cancel: &CancellationToken,
        work: impl FnOnce(Target) -> Result<Output, ToolError> + Send + 'static,
    ) -> Result<Output, ToolError> {
        let shown = self.consult(&mut target, cancel).await;
        let subject = target.clone();
        let output = blocking::run(move || work(subject)).await?;
        if let Some(shown) = shown {
            self.outdated().entry(target.path.clone()).or_default().insert(shown);
        }
        let saved = target.unsaved.take().and_then(|_| decoded(&target.head(HASH_LIMIT).ok()?.0));
        if let Some(text) = saved {
            self.ask(|reply| BufferRequest::Write(target.path, text, reply), cancel).await;
        }
        Ok(output)
    }

    async fn ask<T>(
        &self,
        request: impl FnOnce(oneshot::Sender<T>) -> BufferRequest,
        cancel: &CancellationToken,
    ) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        let asked = async {
            self.editor.get()?.send(request(reply)).await.ok()?;
            answer.await.ok()
        };
        cancel.run_until_cancelled(timeout(PATIENCE, asked)).await?.ok()?
    }

    fn outdated(&self) -> MutexGuard<'_, HashMap<PathBuf, HashSet<u64>>> {
        self.outdated.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `None` for a file that would not survive the trip through an editor's text.
fn decoded(bytes: &[u8]) -> Option<String> {
    let text = Encoding::of(bytes).decode(bytes).filter(|text| bytes.len() < HASH_LIMIT && !text.contains(&0))?;
    String::from_utf8(text.into()).ok()
}

/// Editors differ in whether they show a byte-order mark and CRLF.
fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}
