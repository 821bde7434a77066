//! A template's arguments: how they are split, and the placeholders that they fill.

/// Not a shell's rules, because this is prose: the apostrophe in `doesn't` and a quote left open are text.
pub(crate) fn split(typed: &str) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut rest = typed.trim_start();
    while !rest.is_empty() {
        let (quoted, after) = quoted(rest).unwrap_or((String::new(), rest));
        let (bare, after) = after.split_once(char::is_whitespace).unwrap_or((after, ""));
        arguments.push(quoted + bare);
        rest = after.trim_start();
    }
    arguments
}

/// The quotation that `text` starts with, and what follows it.
fn quoted(text: &str) -> Option<(String, &str)> {
    let quote = text.get(..1).filter(|first| matches!(*first, "\"" | "'"))?;
    let text = &text[1..];
    let (end, _) = text.match_indices(quote).find(|(at, _)| !text[..*at].ends_with('\\'))?;
    Some((text[..end].replace(&format!("\\{quote}"), quote), &text[end + 1..]))
}

/// In one pass, so that a `$1` inside an argument stays as it was typed.
pub(super) fn substitute(body: &str, arguments: &[String]) -> String {
    let mut filled = String::new();
    let mut rest = body;
    while let Some((before, after)) = rest.split_once('$') {
        let (value, after) = placeholder(after, arguments).unwrap_or(("$".into(), after));
        filled.extend([before, &value]);
        rest = after;
    }
    filled + rest
}

/// The value of the placeholder that follows a `$`, and the text after it.
fn placeholder<'a>(text: &'a str, arguments: &[String]) -> Option<(String, &'a str)> {
    let Some(braced) = text.strip_prefix('{') else { return reference(text, arguments) };
    let (inside, rest) = braced.split_once('}')?;
    let (value, modifier) = reference(inside, arguments)?;
    if let Some(default) = modifier.strip_prefix(":-") {
        return Some((if value.is_empty() { default.into() } else { value }, rest));
    }
    let range = inside.strip_prefix("@:")?;
    let (first, count): (usize, _) = match range.split_once(':') {
        Some((first, count)) => (first.parse().ok()?, count.parse().ok()?),
        None => (range.parse().ok()?, usize::MAX),
    };
    let chosen = arguments.get(first.saturating_sub(1)..).unwrap_or_default();
    Some((chosen[..count.min(chosen.len())].join(" "), rest))
}

/// `@`, `ARGUMENTS`, or a position counted from 1.
fn reference<'a>(text: &'a str, arguments: &[String]) -> Option<(String, &'a str)> {
    if let Some(rest) = text.strip_prefix('@').or(text.strip_prefix("ARGUMENTS")) {
        return Some((arguments.join(" "), rest));
    }
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let position: usize = text[..text.len() - rest.len()].parse().ok()?;
    Some((position.checked_sub(1).and_then(|index| arguments.get(index)).cloned().unwrap_or_default(), rest))
}
