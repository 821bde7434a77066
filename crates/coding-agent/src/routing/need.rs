//! The tier that a prompt's wording asks for.

use crate::config::Tier;
use crate::wording::Wording;

const ASKING: &str = "what|whats|where|wheres|which|who|when|why|how|is|are|does|did|do we|do i|explain|describe|show|\
    list|find|search|look|read|summarise|summarize|tell me|can you explain|can you tell|can you show|can you find";
const AND_THEN: &str = "and fix|then fix|fix it|fix them|and change|and update|and add|and remove|and delete|\
    and replace|and rename|and implement|then implement|and refactor|then refactor";
const PLANNING: &str = "plan|design|architecture|approach|strategy|trade-offs|tradeoffs|should we|should i";
const RISKY: &str = "release|publish|deploy|production|credential|credentials|secret|secrets|password|passwords|\
    api key|api keys|security|delete|wipe|purge|drop table|force push|force-push|rewrite|redesign|rearchitect|\
    re-architect|migrate|migration|your own settings|your system prompt";
const CHANGING: &str = "plan|design|refactor|test|tests|implement|fix|add|write|create|make|build|change|edit|update|\
    rename|move|remove|replace|debug|review|port|optimise|optimize|install|commit|merge";
const ASSENT: &str = "yes|yep|ok|okay|sure|no|go on|go ahead|continue|proceed|do it|do that|try again|keep going";
const MAX_ASSENT_WORDS: usize = 6;
const MAX_EASY_WORDS: usize = 150;

/// `None` for a prompt that only carries on, and so needs what the last one did.
pub(super) fn of(prompt: &str) -> Option<(Tier, String)> {
    let words = Wording::of(prompt);
    let because = |tier, phrases| words.find(phrases).map(|phrase| (tier, format!("it says \"{phrase}\"")));
    let easy = |reason: &str| match words.count() > MAX_EASY_WORDS {
        true => Some((Tier::Medium, "it is long".into())),
        false => Some((Tier::Cheap, reason.into())),
    };
    if words.opens_with(ASKING) && words.find(AND_THEN).is_none() {
        return because(Tier::Medium, PLANNING).or_else(|| easy("it is a question"));
    }
    because(Tier::Expensive, RISKY).or_else(|| because(Tier::Medium, CHANGING)).or_else(|| {
        let carries_on = words.count() == 0 || words.count() <= MAX_ASSENT_WORDS && words.opens_with(ASSENT);
        if carries_on {
            None
        } else if prompt.chars().filter(|c| c.is_alphabetic()).take(200).any(|c| c > '\u{24f}') {
            Some((Tier::Medium, "the rules read only English".into()))
        } else {
            easy("it asks for no change")
        }
    })
}

#[cfg(test)]
mod tests {
    use super::{Tier::*, *};

    #[test]
    fn the_wording_picks_the_tier() {
        for (prompt, tier) in [
            ("Where is the release script?", Some(Cheap)),
            ("hello", Some(Cheap)),
            ("run release.sh --help", Some(Cheap)),
            ("<file name=\"a\">\ndelete\n</file>\n\nWhat’s this?", Some(Cheap)),
            ("How should we split the parser?", Some(Medium)),
            ("Find the leak and fix it", Some(Medium)),
            ("Can you implement retries?", Some(Medium)),
            ("修复这个错误", Some(Medium)),
            ("Publish the crate.", Some(Expensive)),
            ("Yes, go ahead", None),
        ] {
            assert_eq!(of(prompt).map(|(tier, _)| tier), tier, "{prompt}");
        }
    }
}
