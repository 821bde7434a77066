//! Notices that the user is correcting the model. A miss costs less than a false alarm, so the rules are narrow.

use ai::{Content, Message};

use crate::wording::Wording;

const CUE: &str = "The user has just corrected you. Act on that first. If it will also hold in later sessions, propose \
                   one short note or a skill with the memory tool; if not, do not mention this.";
const OPENINGS: &str = "wrong|thats wrong|that is wrong|thats incorrect|that is incorrect|thats not right|\
    that is not right|thats not how|that is not how|not like that|stop doing|stop using|dont do that|never do that|\
    i said|actually we use|actually we always|actually we never|actually use|you forgot";
const ANYWHERE: &str = "not what i asked|not what i meant|not what i wanted|i told you|i already told|i asked you not|\
    you should have|you shouldnt have|you should not have|you used the wrong|you got it wrong|from now on|\
    how many times do i";
const REFUSALS: &str = "no|nope";
const FORBIDDING: &str = "dont|do not|never|please dont|please do not";
const DIRECTIONS: &str = "use|dont|do not|never|always|instead|wrong|not|stop|should";
const COURTESIES: &str = "thanks|thank you|dont worry|not now|not yet|not sure|dont know|never mind";
const MAX_WORDS: usize = 120;

/// What goes with `prompt`, if that corrects the reply before it.
pub(crate) fn cue(prompt: &Message, last_reply: &str) -> Option<Message> {
    let is_due = matches!(prompt, Message::User(_)) && is_correction(&Content::joined(prompt.input()), last_reply);
    is_due.then(|| Message::unshown("reflection", CUE))
}

fn is_correction(prompt: &str, last_reply: &str) -> bool {
    let words = Wording::of(prompt);
    // Not the "no" of "no tests fail", nor one that answers a question.
    let is_set_off = prompt
        .trim_start()
        .trim_start_matches(char::is_alphabetic)
        .trim_start()
        .starts_with([',', '.', '!', ':', ';', '-', '—']);
    let refuses = words.opens_with(REFUSALS) && is_set_off && !last_reply.trim_end().ends_with('?');
    let redirects = refuses && words.find(DIRECTIONS).is_some()
        || words.opens_with(FORBIDDING) && words.find("instead|again").is_some();
    let is_plain = words.opens_with(OPENINGS) || words.find(ANYWHERE).is_some();
    words.count() <= MAX_WORDS && (is_plain || redirects && words.find(COURTESIES).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_correction_is_taken_for_one() {
        for prompt in ["No, use pnpm.", "That’s wrong", "I told you to keep the API", "Don't use tabs; spaces instead"]
        {
            assert!(is_correction(prompt, "Done."), "{prompt}");
        }
        for prompt in ["No, thanks", "no tests should fail", "What is wrong here?", "Don't forget the docs", "No."] {
            assert!(!is_correction(prompt, "Done."), "{prompt}");
        }
        assert!(!is_correction("No, use pnpm.", "Shall I use npm?"));
        assert!(!is_correction("Explain:\n```\nI told you\n```", "Done."));
    }
}
