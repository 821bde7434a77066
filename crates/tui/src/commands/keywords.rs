//! The fixed words that a command takes as its argument. Parsing, completion and the hint for a wrong one read one list.

use coding_agent::Error;

use crate::commands::arguments::{Values, bare};
use crate::commands::flow::unknown_argument;

/// Each with what it means.
pub(super) struct Keywords<T: 'static>(pub &'static [(&'static str, T)]);

impl<T: Copy> Keywords<T> {
    /// `None` if there is no word.
    pub(super) fn parse(&self, given: &str) -> Result<Option<T>, Error> {
        let meaning = self.0.iter().find(|(word, _)| *word == given).map(|(_, meaning)| *meaning);
        if meaning.is_none() && !given.is_empty() {
            return Err(unknown_argument(given, format!("give {}, or nothing", self.words().join(", "))));
        }
        Ok(meaning)
    }

    pub(super) fn values(&self) -> Values {
        bare(self.words())
    }

    fn words(&self) -> Vec<&'static str> {
        self.0.iter().map(|(word, _)| *word).collect()
    }
}

#[cfg(test)]
mod tests {
    use coding_agent::slash;

    use crate::commands::{access, changes, memory};

    #[test]
    fn the_help_shows_the_words_that_are_taken() {
        for (command, words) in [
            ("/undo", changes::UNDO_WORDS.words()),
            ("/diff", changes::DIFF_WORDS.words()),
            ("/trust", access::TRUST_WORDS.words()),
            ("/memory", memory::WORDS.words()),
        ] {
            assert_eq!(slash::parse(command).unwrap().0.arguments, format!("[{}]", words.join("|")));
        }
    }

    #[test]
    fn a_wrong_word_is_answered_with_the_right_ones() {
        assert_eq!(access::TRUST_WORDS.parse("maybe").unwrap_err().hint.usual, "give yes, no, or nothing");
    }
}
