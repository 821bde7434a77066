//! The keys that pi knows of, so that they can be kept from commands and out of results.

use std::borrow::Cow;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use ai::auth::{MASK, MIN_SECRET_LENGTH, is_secret};
use memchr::memmem;
use serde_json::Value;

use crate::config::files;

#[derive(Default)]
pub struct Secrets(RwLock<Known>);

#[derive(Default)]
struct Known {
    takes_short: bool,
    values: Vec<String>,
    variables: Vec<String>,
    model_key_variables: Vec<String>,
}

/// Masks a stream, in which a key may be split between two pieces.
pub(crate) struct StreamMask<'a> {
    secrets: &'a Secrets,
    held: Vec<u8>,
    /// How many of the next bytes could be the end of a key whose start was skipped.
    suspect: usize,
}

impl Secrets {
    /// Also takes a short key, which a session leaves alone: it may well be in the project's own files and variables.
    pub(crate) fn for_export() -> Self {
        Self(Known { takes_short: true, ..Known::default() }.into())
    }

    pub(crate) fn add(&self, value: &str) {
        let Known { values, takes_short, .. } = &mut *self.0.write().unwrap_or_else(PoisonError::into_inner);
        if is_secret(value)
            && (*takes_short || value.len() >= MIN_SECRET_LENGTH)
            && values.iter().all(|known| known != value)
        {
            // Longest first, since one key may hold another.
            values.insert(values.partition_point(|known| known.len() > value.len()), value.into());
        }
    }

    pub(crate) fn add_variable(&self, name: &str) {
        if let Some(value) = ai::auth::variable(name) {
            self.add(&value);
            self.0.write().unwrap_or_else(PoisonError::into_inner).variables.push(name.into());
        }
    }

    pub(crate) fn add_model_key_variable(&self, name: &str) {
        if ai::auth::variable(name).is_some() {
            self.add_variable(name);
            self.0.write().unwrap_or_else(PoisonError::into_inner).model_key_variables.push(name.into());
        }
    }

    pub(crate) fn model_key_variables(&self) -> Vec<String> {
        self.known().model_key_variables.clone()
    }

    /// The variables that are meant for a key, or that hold one.
    pub(crate) fn variables(&self) -> Vec<String> {
        let holders = std::env::vars_os().filter(|(_, value)| self.occur_in(value.as_encoded_bytes()));
        let holders: Vec<_> = holders.filter_map(|(name, _)| name.into_string().ok()).collect();
        [holders, self.known().variables.clone()].concat()
    }

    pub(super) fn values(&self) -> Vec<String> {
        self.known().values.clone()
    }

    /// In bytes.
    pub(crate) fn longest(&self) -> usize {
        self.known().values.first().map_or(0, String::len)
    }

    pub(crate) fn occur_in(&self, bytes: &[u8]) -> bool {
        self.known().values.iter().any(|value| memmem::find(bytes, value.as_bytes()).is_some())
    }

    /// Also in UTF-16, which a byte-order mark declares.
    pub(crate) fn occur_in_file(&self, bytes: &[u8]) -> bool {
        self.occur_in(bytes)
            || encoding_rs::Encoding::for_bom(bytes).is_some() && self.occur_in(files::decode(bytes).as_bytes())
    }

    pub(crate) fn mask(&self, text: &mut String) {
        if self.occur_in(text.as_bytes()) {
            *text = ai::auth::mask(text, self.known().values.iter().map(String::as_str));
        }
    }

    pub(crate) fn masked(&self, text: impl Into<String>) -> String {
        let mut text = text.into();
        self.mask(&mut text);
        text
    }

    pub(crate) fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_json(field)),
            _ => {}
        }
    }

    pub(crate) fn stream(&self) -> StreamMask<'_> {
        StreamMask { secrets: self, held: Vec::new(), suspect: 0 }
    }

    fn known(&self) -> RwLockReadGuard<'_, Known> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Secrets").finish_non_exhaustive()
    }
}

impl StreamMask<'_> {
    /// Passes on all of `piece` but an ending that could be the start of a key.
    pub(crate) fn push(&mut self, piece: &[u8], mut sink: impl FnMut(&[u8])) {
        let known = self.secrets.known();
        let mut bytes = if self.held.is_empty() { Cow::Borrowed(piece) } else { [&self.held, piece].concat().into() };
        for value in &known.values {
            let starts: Vec<_> = memmem::find_iter(&bytes, value.as_bytes()).collect();
            if !starts.is_empty() {
                let after = [0].into_iter().chain(starts.iter().map(|start| start + value.len()));
                let gaps = after.zip(starts.iter().copied().chain([bytes.len()])).map(|(from, to)| &bytes[from..to]);
                bytes = gaps.collect::<Vec<_>>().join(MASK.as_bytes()).into();
            }
        }
        let longest = known.values.first().map_or(0, String::len);
        let could_start_key = |at: &usize| known.values.iter().any(|value| value.as_bytes().starts_with(&bytes[*at..]));
        let safe = (bytes.len().saturating_sub(longest)..bytes.len()).find(could_start_key).unwrap_or(bytes.len());
        let dropped = self.suspect.min(safe);
        sink(&bytes[dropped..safe]);
        (self.held, self.suspect) = (bytes[safe..].into(), self.suspect - dropped);
    }

    /// The stream has a gap here, which may cut a key. Returns how many bytes beside it are dropped for that.
    pub(crate) fn skip(&mut self) -> usize {
        self.suspect = self.secrets.known().values.first().map_or(0, String::len);
        std::mem::take(&mut self.held).len() + self.suspect
    }

    /// What was held back, at the stream's end.
    pub(crate) fn finish(self) -> Vec<u8> {
        self.held
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_wherever_the_stream_is_split() {
        let (secrets, text) = (Secrets::default(), b"a sk-0123456789 b sk-0123456789sk-0");
        secrets.add("sk-0123456789");
        for size in 1..=text.len() {
            let (mut mask, mut seen) = (secrets.stream(), Vec::new());
            text.chunks(size).for_each(|piece| mask.push(piece, |safe| seen.extend_from_slice(safe)));
            seen.extend(mask.finish());
            assert_eq!(String::from_utf8(seen).unwrap(), "a [masked] b [masked]sk-0");
        }
    }
}
