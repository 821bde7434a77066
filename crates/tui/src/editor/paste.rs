//! What a paste becomes: plain text, a chip that holds it, or the image that it names.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use coding_agent::config::Folders;
use coding_agent::images;
use image::ImageFormat;
use percent_encoding::percent_decode_str;

use super::content::{Chip, Content, with_line_feeds};
use crate::desk::Wake;

const MAX_PLAIN_LINES: usize = 10;
const MAX_PLAIN_CHARS: usize = 1000;
const MAX_IMAGE_BYTES: u64 = 64 << 20;

pub(super) fn text(pasted: &str) -> Content {
    let text = with_line_feeds(pasted);
    let label = match (text.lines().count(), text.chars().count()) {
        (..=MAX_PLAIN_LINES, ..=MAX_PLAIN_CHARS) => return text.as_str().into(),
        (1, chars) => format!("[paste {chars} characters]"),
        (lines, _) => format!("[paste {lines} lines]"),
    };
    Chip::Paste { label, text: text.into() }.into()
}

/// A pasted path of an image, which is being read on a thread of its own.
pub(super) struct Dropped {
    pasted: String,
    chip: Arc<OnceLock<Option<Chip>>>,
}

impl Dropped {
    pub(super) fn read(pasted: &str, cwd: &Path, wake: Wake) -> Option<Self> {
        let (path, file) = image_file(pasted, cwd)?;
        let chip = Arc::new(OnceLock::new());
        let slot = chip.clone();
        let read = move || {
            let image = fs::read(file).ok().and_then(|bytes| images::prepare(&bytes).ok()?);
            _ = slot.set(image.map(|image| Chip::Image { path: Some(path), image: image.into() }));
            wake();
        };
        std::thread::Builder::new().name("image".into()).spawn(read).ok()?;
        Some(Self { pasted: with_line_feeds(pasted), chip })
    }

    pub(super) fn is_read(&self) -> bool {
        self.chip.get().is_some()
    }

    /// Waits for the image. Returns the text that was pasted, and what takes its place.
    pub(super) fn finish(self) -> Option<(String, Chip)> {
        Some((self.pasted, self.chip.wait().clone()?))
    }
}

/// Terminals paste a dropped file as its path: bare, quoted as for a shell, or as a URL.
fn image_file(pasted: &str, cwd: &Path) -> Option<(String, PathBuf)> {
    let bare = Some(pasted.trim()).filter(|path| path.len() <= MAX_PLAIN_CHARS)?;
    // Hidden from the splitter, which would drop the text after a `#` as a comment.
    let words = shlex::split(&bare.replace('#', "\0"));
    let unquoted = words.filter(|words| words.len() == 1).map(|words| words[0].replace('\0', "#"));
    let from_url = bare.strip_prefix("file://").map(|path| percent_decode_str(path).decode_utf8_lossy().into_owned());
    [Some(bare.to_owned()), unquoted, from_url].into_iter().flatten().find_map(|path| {
        let file = cwd.join(Folders::expand_home(&path));
        ImageFormat::from_path(&file).ok()?;
        file.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_IMAGE_BYTES)?;
        Some((path, file))
    })
}
