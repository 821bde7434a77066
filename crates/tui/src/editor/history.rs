//! Earlier prompts, kept one to a line in a private file that several processes share.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use coding_agent::disk;

use super::content::Content;

/// Past this size the file keeps only its newer half.
const MAX_FILE_BYTES: usize = 1 << 20;
/// A larger prompt would push out too many others, so it lasts only as long as the process.
const MAX_LINE_BYTES: usize = MAX_FILE_BYTES / 8;

#[derive(Default)]
pub(super) struct History {
    file: Option<PathBuf>,
    is_loaded: bool,
    /// Oldest first.
    prompts: Vec<Content>,
    /// The prompt on show, and the draft that made way for it.
    recalled: Option<(usize, Content)>,
}

impl History {
    pub(super) fn new(file: Option<PathBuf>) -> Self {
        Self { file, ..Self::default() }
    }

    pub(super) fn prompts(&mut self) -> &[Content] {
        if !self.is_loaded {
            self.is_loaded = true;
            self.prompts.splice(..0, self.file.as_deref().and_then(|file| read(file).ok()).unwrap_or_default());
            let mut seen = HashSet::new();
            self.prompts.reverse();
            self.prompts.retain(|prompt| seen.insert(prompt.expanded()));
            self.prompts.reverse();
        }
        &self.prompts
    }

    pub(super) fn add(&mut self, prompt: Content) {
        self.rewind();
        if prompt.text().trim().is_empty() {
            return;
        }
        if let Some(file) = &self.file {
            // A full disk must not keep a prompt from being sent.
            _ = append(file, &prompt);
        }
        self.prompts.retain(|earlier| *earlier != prompt);
        self.prompts.push(prompt);
    }

    /// The prompt one step older (-1) or newer (1). After the newest comes the draft that was put aside.
    pub(super) fn step(&mut self, step: isize, draft: &Content) -> Option<Content> {
        let count = self.prompts().len();
        let index = self.recalled.as_ref().map_or(count, |(index, _)| *index).checked_add_signed(step)?;
        if index >= count {
            return self.recalled.take().map(|(_, draft)| draft);
        }
        self.recalled.get_or_insert_with(|| (index, draft.clone())).0 = index;
        Some(self.prompts[index].clone())
    }

    pub(super) fn rewind(&mut self) {
        self.recalled = None;
    }
}

fn read(path: &Path) -> io::Result<Vec<Content>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.lock_shared()?;
    file.read_to_end(&mut bytes)?;
    let lines = bytes.split(|&byte| byte == b'\n');
    Ok(lines.filter_map(|line| serde_json::from_slice(line).ok()).filter(Content::is_sound).collect())
}

fn append(path: &Path, prompt: &Content) -> io::Result<()> {
    // The line break comes first, so that a line cut short by a crash spoils only itself.
    let line = format!("\n{}", serde_json::to_string(prompt)?);
    if line.len() > MAX_LINE_BYTES {
        return Ok(());
    }
    path.parent().map_or(Ok(()), disk::create_private)?;
    let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
    file.lock()?;
    file.write_all(line.as_bytes())?;
    if file.metadata()?.len() > MAX_FILE_BYTES as u64 {
        // It shrinks in place, because others may be waiting for the lock on this very file.
        let mut newer = Vec::new();
        file.seek(io::SeekFrom::End(-(MAX_FILE_BYTES as i64) / 2))?;
        file.read_to_end(&mut newer)?;
        file.set_len(0)?;
        file.write_all(&newer[newer.iter().position(|&byte| byte == b'\n').unwrap_or(0)..])?;
    }
    Ok(())
}
