//! Reads the text files that people write by hand, and the small records that pi keeps for itself.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::disk;
use crate::error::Error;

const MAX_BYTES: u64 = 4 << 20;

/// `None` if there is no such file.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>, Error> {
    Ok(read_bytes(path)?.as_deref().map(decode))
}

/// The same, but a file in another encoding is refused, where that would lose some of its letters.
pub fn read_exactly(path: &Path) -> Result<Option<String>, Error> {
    let Some(bytes) = read_bytes(path)? else { return Ok(None) };
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(Some(text.into())),
        _ => Err(Error::usage(format!("{} is not UTF-8 text", path.display()), "save it as UTF-8")),
    }
}

fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match File::open(path).and_then(|file| read_up_to(file, MAX_BYTES)) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(Error::unreadable(path, &error)),
    }
}

/// Fails as soon as the source proves longer than `limit`, which is a whole number of MiB.
pub fn read_up_to(source: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it is over the limit of {} MiB", limit >> 20),
        ));
    }
    Ok(bytes)
}

/// UTF-8, unless a byte-order mark says otherwise.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// For text that is read as prose or by its lines, however its editor ended them.
pub(crate) fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// `None` if there is no such file.
pub(crate) fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    match std::fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map_err(|error| Error::unreadable(path, &error)),
    }
}

pub(crate) fn store(path: &Path, record: &impl Serialize) -> Result<(), Error> {
    disk::save(path, serde_json::to_vec(record).map_err(|error| Error::unwritable(path, error))?)
}

/// On one line, and without the parser's advice about its own options.
pub(crate) fn yaml_fault(error: &serde_saphyr::Error) -> String {
    error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter)
}
