//! One line for each run, in the repository's `.kaizen/metrics`.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use serde_json::json;

use super::record::Record;
use crate::error::Error;
use crate::grant::Anchored;

pub(super) const FOLDER: &str = ".kaizen/metrics";
/// More than any line holds after its attempt's id, which comes last.
const TAIL_BYTES: u64 = 256;

/// Does nothing if a run that was killed got this far.
pub(super) fn append(repo: &Path, record: &Record) -> Result<(), Error> {
    let (folder, mut line) = (repo.join(FOLDER), json!(record.report));
    // These may quote mail or a check's output, and metrics are passed around.
    line.as_object_mut().into_iter().for_each(|fields| fields.retain(|key, _| key != "answer" && key != "reason"));
    (line["pi_version"], line["attempt"]) = (env!("CARGO_PKG_VERSION").into(), record.attempt.as_str().into());
    let path = folder.join(format!("{}.jsonl", record.report.agent.as_deref().unwrap_or("runs")));
    let write = || {
        let mut ignored = open(&folder.join(".gitignore"))?;
        if ignored.metadata()?.len() == 0 {
            ignored.write_all(b"*\n")?;
        }
        let (mut file, mut tail) = (open(&path)?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        file.read_to_end(&mut tail)?;
        if memchr::memmem::find(&tail, record.attempt.as_bytes()).is_some() {
            return Ok(());
        }
        let start = if tail.last().is_none_or(|last| *last == b'\n') { "" } else { "\n" };
        file.write_all(format!("{start}{line}\n").as_bytes())
    };
    write().map_err(|error| Error::unwritable(&path, error))
}

/// Through no link, since the repository could lead one anywhere.
fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDWR | OFlags::APPEND | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(&*Anchored::new(path, true)?, flags, Mode::from_raw_mode(0o666))?.into())
}
