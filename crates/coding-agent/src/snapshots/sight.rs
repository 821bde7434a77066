//! What is at a path: how it is told apart from what was there before, and which content may be copied.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::FileType;
use rustix::io::Errno;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::grant::{Anchored, Grant, open_resolved};

pub(super) const MAX_FILE_BYTES: u64 = 16 << 20;
/// A file this fresh could change again within the same tick of the clock, and look the same.
const FRESH: Time = 20_000_000;

/// Nanoseconds since 1970.
pub(super) type Time = i64;
pub(super) type Hash = [u8; 16];

/// All that undo puts back. The default stands for nothing at the path.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Version {
    /// Type and permissions, as `stat` gives them.
    pub mode: u32,
    /// Of a file's bytes or a link's target, if they were copied.
    pub content: Option<Hash>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Stat {
    pub mode: u32,
    pub len: u64,
    /// Follows a file through a rename.
    pub identity: i64,
    /// Differs after any change, except to what a folder holds.
    pub stamp: i64,
    pub changed: Time,
    pub written: Time,
    pub born: Option<Time>,
}

/// A path as it was at one moment.
#[derive(Default)]
pub(super) struct Sight {
    pub stat: Stat,
    pub version: Version,
    pub bytes: Vec<u8>,
}

impl Version {
    pub(super) const ABSENT: Self = Self { mode: 0, content: None };

    pub(super) fn kind(self) -> FileType {
        FileType::from_raw_mode(self.mode as _)
    }

    pub(super) fn is_folder(self) -> bool {
        self.kind() == FileType::Directory
    }

    pub(super) fn is_file(self) -> bool {
        self.kind() == FileType::RegularFile
    }

    /// Whether it can be put back. Two versions that cannot may differ although they compare equal.
    pub(super) fn is_whole(self) -> bool {
        self.content.is_some() || self.is_folder() || self == Self::ABSENT
    }
}

impl From<&Metadata> for Stat {
    fn from(metadata: &Metadata) -> Self {
        let digest = |fields: [i64; 4]| xxh3_64(fields.map(i64::to_le_bytes).as_flattened()) as i64;
        let time = |seconds: i64, nanoseconds| seconds.saturating_mul(1_000_000_000).saturating_add(nanoseconds);
        let changed = time(metadata.ctime(), metadata.ctime_nsec());
        let written = time(metadata.mtime(), metadata.mtime_nsec());
        let (mode, len, born) = (metadata.mode(), metadata.len(), metadata.created().ok().map(time_of));
        // Inode numbers are reused at once.
        let identity = digest([metadata.ino() as i64, born.unwrap_or_default(), 0, 0]);
        let fields =
            if metadata.is_dir() { [identity, mode.into(), 0, 0] } else { [identity, changed, written, len as i64] };
        Self { mode, len, identity, stamp: digest(fields), changed, written, born }
    }
}

impl Sight {
    /// Follows no link. Secrets, special files and files of over `limit` bytes are seen without their content.
    pub(super) fn take(grant: &Grant, path: &Path, limit: u64) -> io::Result<Self> {
        let is_absent = |error| matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP));
        let (metadata, anchored) = match Anchored::new(path, false).and_then(|at| Ok((at.symlink_metadata()?, at))) {
            Err(ref error) if is_absent(error) => return Ok(Self::default()),
            Err(error) => return Err(error),
            Ok(found) => found,
        };
        let mut stat = Stat::from(&metadata);
        let bytes = if metadata.is_symlink() {
            fs::read_link(&*anchored).ok().map(|target| target.into_os_string().into_vec())
        } else if metadata.is_file() && stat.len <= limit && !grant.may_hold_secrets(path) {
            let mut bytes = Vec::with_capacity(stat.len as usize + 1);
            let len = open_resolved(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
            len.is_ok_and(|len| len as u64 <= limit && !grant.secrets.occur_in_file(&bytes)).then_some(bytes)
        } else {
            None
        };
        if bytes.is_some() && time_of(SystemTime::now()) - stat.changed < FRESH {
            stat.stamp = 0;
        }
        let version = Version { mode: stat.mode, content: bytes.as_deref().map(hash) };
        Ok(Self { stat, version, bytes: bytes.unwrap_or_default() })
    }
}

pub(super) fn hash(bytes: &[u8]) -> Hash {
    xxh3_128(bytes).to_le_bytes()
}

pub(super) fn time_of(moment: SystemTime) -> Time {
    moment.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as Time)
}
