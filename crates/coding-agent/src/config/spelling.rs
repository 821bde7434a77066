//! Names as people write them: patterns, and the hint for one that is not known.

use globset::GlobBuilder;

use crate::listing::first_of;

const MAX_LISTED: usize = 12;
/// A glob with none of these matches only itself.
pub(crate) const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// As in a shell, `a{,b}` matches `a`. By default it would not.
pub(crate) fn glob(pattern: &str) -> GlobBuilder<'_> {
    let mut builder = GlobBuilder::new(pattern);
    builder.empty_alternates(true);
    builder
}

/// Without a `*`, a pattern is a plain name.
pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    pattern == name
        || pattern.contains('*') && glob(pattern).build().is_ok_and(|glob| glob.compile_matcher().is_match(name))
}

/// Offers the closest of the known names, or else lists them. `None` if there are none.
pub(crate) fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let known: Vec<_> = known.into_iter().collect();
    if known.is_empty() {
        return None;
    }
    Some(if let Some(closest) = closest(given, &known) {
        format!("did you mean `{closest}`?")
    } else {
        format!("choose from {}", first_of(&known, MAX_LISTED))
    })
}

/// The first, of those that are equally close. `None` if none is close.
pub(crate) fn closest<'a>(given: &str, known: &[&'a str]) -> Option<&'a str> {
    let scored = known.iter().map(|name| (strsim::jaro_winkler(&given.to_lowercase(), &name.to_lowercase()), *name));
    scored.rev().max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(score, _)| *score > 0.8).map(|(_, name)| name)
}

/// Stricter than [`closest`]: a letter is off, or two in a long name. Case, `_` and `-` do not count.
pub(crate) fn is_slip(given: &str, name: &str) -> bool {
    let allowed = if name.len() < 8 { 1 } else { 2 };
    let letters = |text: &str| text.to_lowercase().replace(['_', '-'], "");
    strsim::osa_distance(&letters(given), &letters(name)) <= allowed
}
