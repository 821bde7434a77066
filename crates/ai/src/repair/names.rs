//! Tool names and call ids, as a provider accepts them. The same input always maps to the same output.

use std::borrow::Cow;
use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::{Api, Model};

const MAX_NAME_LENGTH: usize = 64;
const MAX_ID_LENGTH: usize = 40;
/// Mistral takes exactly this many letters and digits, and every other provider accepts them.
const SHORT_ID_LENGTH: usize = 9;

pub(crate) fn tool_name<'a>(model: &Model, name: &'a str) -> Cow<'a, str> {
    if model.compat.reserved_tool_names.iter().any(|reserved| reserved == name) {
        return format!("pi_{name}").into();
    }
    if is_portable(name, MAX_NAME_LENGTH) && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return name.into();
    }
    let stem: String = name.chars().filter(|c| is_portable_char(*c)).take(MAX_NAME_LENGTH - 11).collect();
    format!("_{stem}_{}", short_hash(name, 0)).into()
}

/// The ids that a request has used so far.
#[derive(Debug, Default)]
pub(crate) struct CallIds(HashSet<String>);

impl CallIds {
    /// `is_own` says that this model issued the id. It then gets it back, since some encode meaning in it.
    pub(crate) fn claim(&mut self, model: &Model, id: &str, is_own: bool) -> String {
        let acceptable = if model.compat.requires_short_tool_call_ids {
            id.len() == SHORT_ID_LENGTH && id.chars().all(|c| c.is_ascii_alphanumeric())
        } else if is_own {
            // Such as Kimi's `functions.read:0`.
            is_portable(&if model.api == Api::Chat { id.replace(['.', ':'], "_") } else { id.into() }, MAX_NAME_LENGTH)
        } else {
            is_portable(id, MAX_ID_LENGTH)
        };
        // Seeding with the count keeps this linear where a server gives every call the same id.
        let substitutes = (self.0.len() as u64..).map(|seed| short_hash(id, seed));
        let mut candidates = acceptable.then(|| id.to_owned()).into_iter().chain(substitutes);
        candidates.find(|candidate| self.0.insert(candidate.clone())).expect("the substitutes never run out")
    }

    pub(crate) fn release(&mut self, id: &str) {
        self.0.remove(id);
    }
}

fn is_portable(text: &str, max_length: usize) -> bool {
    (1..=max_length).contains(&text.len()) && text.chars().all(is_portable_char)
}

fn is_portable_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn short_hash(text: &str, seed: u64) -> String {
    format!("{:016x}", xxh3_64_with_seed(text.as_bytes(), seed))[..SHORT_ID_LENGTH].into()
}
