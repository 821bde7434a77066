//! Brings a file from the hub. It takes its name only once it is whole and checked.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use aws_lc_rs::digest::{Context, SHA256};
use reqwest::StatusCode;

use crate::disk;
use crate::error::Error;
use crate::models::gguf::hub::{Hub, RemoteFile, SILENCE_LIMIT, header};

#[derive(Debug, Clone, Copy)]
pub struct Downloaded<'a> {
    pub file: &'a str,
    /// Bytes that are on disk, also those of an earlier try.
    pub done: u64,
    pub total: u64,
}

pub(super) async fn fetch(
    hub: &Hub<'_>,
    remote: &RemoteFile,
    path: &Path,
    progress: &mut impl FnMut(Downloaded),
) -> Result<(), Error> {
    if File::open(path).and_then(digest_of).is_ok_and(|(size, digest)| is_intact(remote, size, digest)) {
        return Ok(());
    }
    let draft = path.with_added_extension("part");
    let unwritable = |error| Error::unwritable(&draft, error);
    let folder = path.parent().expect("a download has a folder");
    disk::create_private(folder).map_err(unwritable)?;
    let mut file = File::options().create(true).read(true).append(true).open(&draft).map_err(unwritable)?;
    file.try_lock().map_err(|_| {
        Error::failed(format!("another pi is downloading {}", remote.path), "wait for it to finish, or stop it")
    })?;
    let (mut done, mut digest) = digest_of(&file).map_err(unwritable)?;
    if done < remote.size {
        let discard_if_empty = |_: &Error| {
            if done == 0 {
                _ = fs::remove_file(&draft);
            }
        };
        check_room(folder, remote.size - done).inspect_err(discard_if_empty)?;
        let mut response = hub.content(remote, done).await.inspect_err(discard_if_empty)?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            file.set_len(0).map_err(unwritable)?;
            (done, digest) = (0, Context::new(&SHA256));
        } else if !header(&response, "content-range").is_some_and(|sent| sent.starts_with(&format!("bytes {done}-"))) {
            return Err(hub.unreachable("it sent another part of the file than was asked for"));
        }
        while done < remote.size {
            progress(Downloaded { file: &remote.path, done, total: remote.size });
            let chunk = tokio::time::timeout(SILENCE_LIMIT, response.chunk()).await.map_err(|_| hub.silent())?;
            let chunk = chunk.ok().flatten().ok_or_else(|| hub.unreachable("the download broke off"))?;
            file.write_all(&chunk).map_err(unwritable)?;
            digest.update(&chunk);
            done += chunk.len() as u64;
        }
        progress(Downloaded { file: &remote.path, done, total: remote.size });
    }
    if !is_intact(remote, done, digest) {
        fs::remove_file(&draft).map_err(unwritable)?;
        return Err(Error::failed(
            format!("{} does not match the hub's checksum, and was discarded", remote.path),
            "run the command again to download it afresh",
        ));
    }
    file.sync_all().and_then(|()| fs::rename(&draft, path)).map_err(unwritable)
}

fn check_room(folder: &Path, needed: u64) -> Result<(), Error> {
    // Some network file systems report no size at all.
    let disk = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0);
    match disk.map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize)) {
        Some(free) if free < needed => Err(Error::failed(
            format!(
                "the disk is too full: {} MB are needed in {}, and {} MB are free",
                needed.div_ceil(1_000_000),
                folder.display(),
                free / 1_000_000
            ),
            "free some space and run the command again, or choose a smaller quantisation",
        )),
        _ => Ok(()),
    }
}

fn digest_of(mut file: impl Read) -> io::Result<(u64, Context)> {
    let (mut size, mut digest, mut block) = (0, Context::new(&SHA256), vec![0; 1 << 20]);
    loop {
        match file.read(&mut block)? {
            0 => return Ok((size, digest)),
            count => {
                digest.update(&block[..count]);
                size += count as u64;
            }
        }
    }
}

/// The hub has a SHA-256 only of files in large-file storage, which is where every real model is.
fn is_intact(remote: &RemoteFile, size: u64, digest: Context) -> bool {
    let found: String = digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    size == remote.size && remote.lfs.as_ref().is_none_or(|lfs| lfs.oid == found)
}
