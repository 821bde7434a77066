//! The user's own words in a prompt, for rules that look for English phrases.

/// Beyond this, a prompt is pasted material.
const MAX_BYTES: usize = 4096;

/// In lower case, each with one space on either side. Attached files and code blocks are left out.
pub(crate) struct Wording(String);

/// What the user attached or pasted as code is not their own voice. Only the first `max_bytes` after any files count.
pub(crate) fn own_words(prompt: &str, max_bytes: usize) -> impl Iterator<Item = &str> {
    let own = prompt.rsplit_once("\n</file>").map_or(prompt, |(_, own)| own);
    own[..own.floor_char_boundary(max_bytes)].split("```").step_by(2)
}

impl Wording {
    pub(crate) fn of(prompt: &str) -> Self {
        let prose = own_words(prompt, MAX_BYTES).collect::<Vec<_>>().join(" ");
        let prose = prose.to_lowercase().replace(['\'', '’'], "");
        // The parts of a name such as `release.sh` are not words.
        let words = prose.split(|c: char| !c.is_alphanumeric() && !"._/-".contains(c));
        let words = words.map(|word| word.trim_matches(['.', '-'])).filter(|word| !word.is_empty());
        Self(words.fold(" ".into(), |all, word| all + word + " "))
    }

    pub(crate) fn count(&self) -> usize {
        self.0.split_whitespace().count()
    }

    /// The first of some phrases, which `|` parts, that occurs anywhere.
    pub(crate) fn find<'a>(&self, phrases: &'a str) -> Option<&'a str> {
        phrases.split('|').find(|phrase| self.0.contains(&format!(" {phrase} ")))
    }

    pub(crate) fn opens_with(&self, phrases: &str) -> bool {
        phrases.split('|').any(|phrase| self.0.starts_with(&format!(" {phrase} ")))
    }
}
