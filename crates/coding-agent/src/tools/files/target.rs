//! The path that a call names, and what to tell the model when it cannot be used.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;
use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::nearby;
use crate::grant::{Grant, open_resolved};

/// How many names to look at for a suggestion.
const MAX_CANDIDATES: usize = 5000;

/// A path that the grant has allowed. It displays as the model should see it.
#[derive(Clone)]
pub(super) struct Target {
    pub path: PathBuf,
    pub grant: Arc<Grant>,
    /// What the user's editor has in place of the file's bytes.
    pub unsaved: Option<Arc<[u8]>>,
}

impl Target {
    pub(super) async fn readable(grant: &Arc<Grant>, path: &str, cancel: &CancellationToken) -> Result<Self, String> {
        Ok(Self { path: grant.readable(path, cancel).await?.into_path(), grant: grant.clone(), unsaved: None })
    }

    pub(super) async fn writable(
        grant: &Arc<Grant>,
        path: &str,
        cancel: &CancellationToken,
        diff: impl FnOnce(&Path) -> String,
    ) -> Result<Self, String> {
        Ok(Self { path: grant.writable(path, cancel, diff).await?.into_path(), grant: grant.clone(), unsaved: None })
    }

    pub(super) fn metadata(&self) -> Result<Metadata, String> {
        fs::metadata(&self.path).map_err(|error| self.cannot_read(error))
    }

    /// Opens a regular file and reads up to `limit` bytes of it.
    pub(super) fn head(&self, limit: usize) -> Result<(Vec<u8>, Box<dyn Read>), String> {
        if let Some(bytes) = &self.unsaved {
            return Ok((bytes.to_vec(), Box::new(io::empty())));
        }
        let metadata = self.metadata()?;
        if metadata.is_dir() {
            return Err(format!("{self} is a directory. Files in it: {}", nearby::names(&self.grant, &self.path)));
        } else if !metadata.is_file() {
            return Err(format!("{self} is a pipe, socket or device, not a regular file. Use bash for it."));
        }
        let mut bytes = Vec::with_capacity(metadata.len().min(limit as u64) as usize);
        let file = open_resolved(&self.path).map_err(|error| self.cannot_read(error))?;
        (&file).take(limit as u64).read_to_end(&mut bytes).map_err(|error| self.cannot_read(error))?;
        Ok((bytes, Box::new(file)))
    }

    pub(super) fn cannot_read(&self, error: io::Error) -> String {
        if error.kind() != io::ErrorKind::NotFound {
            return format!("Cannot read {self}: {error}.");
        }
        match self.near_matches().as_slice() {
            [] => format!("{self} does not exist. {}", nearby::overview(&self.grant)),
            near => format!("{self} does not exist. Did you mean {}?", near.join(" or ")),
        }
    }

    /// Files of the same name elsewhere, names much like the first missing part of the path, then other extensions.
    fn near_matches(&self) -> Vec<String> {
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let missing = self.path.ancestors().take_while(|path| !path.exists()).last().unwrap_or(&self.path);
        let siblings = missing.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
        let mut alike: Vec<_> = (siblings.take(MAX_CANDIDATES).flatten().map(|entry| entry.path()))
            .map(|path| (strsim::jaro_winkler(&name(&path), &name(missing)), path))
            .filter(|(likeness, _)| *likeness > 0.85)
            .collect();
        alike.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));

        // The same name beats the same stem; then the more of the path's end agrees, the better.
        let stem = |path: &Path| path.file_stem().map(|stem| stem.to_ascii_lowercase());
        let agreement = |path: &Path| path.iter().rev().zip(self.path.iter().rev()).take_while(|(a, b)| a == b).count();
        let project = nearby::entries(&self.grant, self.grant.cwd()).take(MAX_CANDIDATES).map(|(path, _)| path);
        let mut namesakes: Vec<_> = project.filter(|path| stem(path) == stem(&self.path)).collect();
        namesakes.sort_by_key(|path| Reverse(agreement(path)));
        let (same, others): (Vec<_>, Vec<_>) = namesakes.into_iter().partition(|path| agreement(path) > 0);
        let mut named = HashSet::new();
        let near = same.into_iter().chain(alike.into_iter().map(|(_, path)| path)).chain(others);
        near.filter(|path| !self.grant.is_hidden(path) && named.insert(path.clone()))
            .take(3)
            .map(|path| self.grant.display(&path))
            .collect()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.grant.display(&self.path))
    }
}
