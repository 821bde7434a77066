//! Upstream's session files: where they are and how they begin. They are only ever read.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::archive::header::{ENTRY_FORMAT, check_id};
use crate::config::Folders;
use crate::error::Error;

const MAX_HEADER_BYTES: u64 = 1 << 20;

/// A file as it was when it was found.
pub(super) struct SessionFile {
    pub path: PathBuf,
    pub modified: Timestamp,
    /// Changes whenever the file does.
    pub stamp: String,
}

impl SessionFile {
    pub(super) fn at(path: &Path) -> Option<Self> {
        Self::new(path.canonicalize().ok()?, &path.metadata().ok()?)
    }

    pub(super) fn all_in(folder: &Path) -> impl Iterator<Item = Self> + use<> {
        let paths = children(folder).filter(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
        paths.filter_map(|path| path.metadata().ok().and_then(|metadata| Self::new(path, &metadata)))
    }

    fn new(path: PathBuf, metadata: &Metadata) -> Option<Self> {
        let modified = Timestamp::new(metadata.mtime(), metadata.mtime_nsec() as i32).unwrap_or_default();
        let stamp = format!("{} {}", metadata.len(), modified.as_nanosecond());
        metadata.is_file().then_some(Self { path, modified, stamp })
    }

    /// The header, in the current format, and the lines after it.
    pub(super) fn open(&self) -> Result<(Value, impl Iterator<Item = Result<String, Error>>), Error> {
        let unreadable = |error: io::Error| Error::unreadable(&self.path, &error);
        let file = File::open(&self.path).map_err(unreadable)?;
        let text = DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(file);
        let mut lines = BufReader::new(text).take(MAX_HEADER_BYTES);
        let first = lines.by_ref().lines().find(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
        let header = self.header(&first.transpose().map_err(unreadable)?.unwrap_or_default())?;
        Ok((header, lines.into_inner().lines().map(move |line| line.map_err(unreadable))))
    }

    fn header(&self, line: &str) -> Result<Value, Error> {
        let (found, path) = (ai::json::parse::<Value>(line).unwrap_or_default(), self.path.display());
        if found["type"] != "session" || found["id"].as_str().is_none_or(|id| check_id(id).is_err()) {
            let hint = r#"give a session's id, or a file whose first line is {"type":"session","id":...}"#;
            return Err(Error::usage(format!("{path} is not a session file"), hint));
        }
        if let Some(version) = found["version"].as_u64().filter(|version| *version > ENTRY_FORMAT.into()) {
            let message = format!("{path} has format {version}, and this pi reads up to {ENTRY_FORMAT}");
            return Err(Error::usage(message, "upgrade pi"));
        }
        let began = found["timestamp"].as_str().and_then(|time| time.parse().ok()).unwrap_or(self.modified);
        let mut header = json!({"type": "session"});
        ai::json::merge(&mut header, found);
        ai::json::merge(&mut header, json!({"version": ENTRY_FORMAT, "timestamp": began}));
        Ok(header)
    }
}

pub(super) fn usual_folder(folders: &Folders) -> PathBuf {
    let name = folders.cwd.to_string_lossy().trim_start_matches('/').replace(['/', '\\', ':'], "-");
    folders.agent.join(format!("sessions/--{name}--"))
}

/// Unlike the usual one, this may hold the sessions of several projects.
pub(super) fn chosen_folder(folders: &Folders) -> Option<PathBuf> {
    folders.cwd.join(Folders::expand_home(folders.session_dir.as_ref()?)).canonicalize().ok()
}

/// The working directories that upstream has sessions of.
pub(super) fn working_directories(folders: &Folders) -> Vec<PathBuf> {
    let cwd = |file: SessionFile| Some(PathBuf::from(file.open().ok()?.0["cwd"].as_str()?));
    let usual =
        children(&folders.agent.join("sessions")).filter_map(|folder| SessionFile::all_in(&folder).find_map(cwd));
    usual.chain(chosen_folder(folders).iter().flat_map(|folder| SessionFile::all_in(folder)).filter_map(cwd)).collect()
}

pub(super) fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
