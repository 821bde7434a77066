//! The encoding that a byte-order mark declares. A file without one is bytes, and stays so.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

#[derive(Clone, Copy)]
pub(super) struct Encoding(Option<(&'static encoding_rs::Encoding, usize)>);

impl Encoding {
    pub(super) fn of(bytes: &[u8]) -> Self {
        Self(encoding_rs::Encoding::for_bom(bytes))
    }

    /// The text after the mark: UTF-8, with any legacy bytes left as they are.
    /// `None` for broken UTF-16, which [`Self::encode`] could not restore.
    pub(super) fn decode(self, bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
        match self.0 {
            None => Some(bytes.into()),
            Some((encoding, mark)) if encoding == UTF_8 => Some(bytes[mark..].into()),
            Some((encoding, mark)) => encoding
                .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
                .map(|text| text.into_owned().into_bytes().into()),
        }
    }

    pub(super) fn has_mark(self) -> bool {
        self.0.is_some()
    }

    pub(super) fn encode(self, text: Vec<u8>) -> Vec<u8> {
        let Some((encoding, _)) = self.0 else { return text };
        let marked = ["\u{feff}".as_bytes(), &text].concat();
        // encoding_rs has no UTF-16 encoder.
        let utf16 =
            |order: fn(u16) -> [u8; 2]| String::from_utf8_lossy(&marked).encode_utf16().flat_map(order).collect();
        if encoding == UTF_16LE {
            utf16(u16::to_le_bytes)
        } else if encoding == UTF_16BE {
            utf16(u16::to_be_bytes)
        } else {
            marked
        }
    }
}

/// Whether `new` holds the U+FFFD that a model was shown for bytes of `text`. Saving it would destroy them.
pub(super) fn would_lose_bytes(text: &[u8], new: &str) -> bool {
    new.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(text).is_err()
}

/// Whether `new` would put UTF-8 into a file of another encoding.
pub(super) fn would_mix_encodings(text: &[u8], new: &str) -> bool {
    !new.is_ascii() && str::from_utf8(text).is_err()
}
