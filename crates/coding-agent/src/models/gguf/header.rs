//! Reads what a GGUF file says of its model. The format is ggml's `docs/gguf.md`, versions 2 and 3.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use crate::error::Error;

const U32: u32 = 4;
const STRING: u32 = 8;
const ARRAY: u32 = 9;
const U64: u32 = 10;
const MAX_TEXT_BYTES: u64 = 1 << 20;
const MAX_NESTING: u32 = 4;

#[derive(Debug, Default)]
pub(super) struct Header {
    pub architecture: String,
    /// The window that it was trained for.
    pub window: Option<u64>,
    pub chat_template: String,
}

impl Header {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(|error| Error::unreadable(path, &error))?;
        Fields(BufReader::new(file)).header().map_err(|_| {
            Error::usage(
                format!("{} is not a GGUF file, or only part of one", path.display()),
                "download it again; weights in other formats need llama.cpp's convert_hf_to_gguf.py",
            )
        })
    }
}

struct Fields(BufReader<File>);

impl Fields {
    fn header(&mut self) -> io::Result<Header> {
        if self.bytes()? != *b"GGUF" || self.small()? < 2 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let (_tensors, pairs, mut header) = (self.large()?, self.large()?, Header::default());
        for _ in 0..pairs {
            let (key, kind) = (self.text()?, self.small()?);
            let is_window = key.split_once('.').is_some_and(|(_, name)| name == "context_length");
            match (key.as_str(), kind) {
                ("general.architecture", STRING) => header.architecture = self.text()?,
                ("tokenizer.chat_template", STRING) => header.chat_template = self.text()?,
                (_, U32) if is_window => header.window = Some(self.small()?.into()),
                (_, U64) if is_window => header.window = Some(self.large()?),
                _ => self.skip(kind, 0)?,
            }
        }
        Ok(header)
    }

    fn skip(&mut self, kind: u32, depth: u32) -> io::Result<()> {
        let length = match kind {
            0 | 1 | 7 => 1,
            2 | 3 => 2,
            4..=6 => 4,
            10..=12 => 8,
            STRING => self.large()?,
            ARRAY if depth < MAX_NESTING => {
                let (kind, count) = (self.small()?, self.large()?);
                return (0..count).try_for_each(|_| self.skip(kind, depth + 1));
            }
            _ => return Err(io::ErrorKind::InvalidData.into()),
        };
        let skipped = io::copy(&mut self.0.by_ref().take(length), &mut io::sink())?;
        if skipped == length { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    fn text(&mut self) -> io::Result<String> {
        let length = Some(self.large()?).filter(|length| *length <= MAX_TEXT_BYTES);
        let mut bytes = vec![0; length.ok_or(io::ErrorKind::InvalidData)? as usize];
        self.0.read_exact(&mut bytes).map(|()| String::from_utf8_lossy(&bytes).into())
    }

    fn small(&mut self) -> io::Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn large(&mut self) -> io::Result<u64> {
        self.bytes().map(u64::from_le_bytes)
    }

    fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact(&mut bytes).map(|()| bytes)
    }
}

/// A file's name without its ending, which for a part of a split model is like `-00001-of-00003.gguf`.
pub(super) fn stem(name: &str) -> &str {
    split(name).map_or_else(|| name.rsplit_once('.').map_or(name, |(stem, _)| stem), |(stem, _)| stem)
}

/// The names of all the files of the model that this one belongs to, in order.
pub(super) fn parts(name: &str) -> Vec<String> {
    match split(name) {
        Some((stem, count)) => (1..=count).map(|part| format!("{stem}-{part:05}-of-{count:05}.gguf")).collect(),
        None => vec![name.into()],
    }
}

fn split(name: &str) -> Option<(&str, u32)> {
    let number = |digits: &str| digits.parse::<u32>().ok().filter(|number| digits.len() == 5 && *number > 0);
    let (rest, count) = name.strip_suffix(".gguf")?.rsplit_once("-of-")?;
    let (stem, part) = rest.rsplit_once('-')?;
    Some((stem, number(part).and(number(count))?))
}
