//! Halves of surrogate pairs in JSON's text, which a program that cuts UTF-16 strings leaves behind.

const ESCAPE_BYTES: usize = r"\ud83d".len();

/// `None` if there is no lone half.
pub(crate) fn replace_lone(json: &str) -> Option<String> {
    let mut mended: Option<String> = None;
    for (at, _) in lone(json) {
        mended.get_or_insert_with(|| json.into()).replace_range(at..at + ESCAPE_BYTES, "\\ufffd");
    }
    mended
}

/// Whether a string ends with the first half of a pair.
pub(crate) fn is_cut(json: &str) -> bool {
    cuts(json).next().is_some()
}

/// Moves the second half, if a string of `later` starts with one, to where `earlier` was cut.
pub(crate) fn rejoin(earlier: &str, later: &str) -> (String, String) {
    let starts: Vec<_> =
        lone(later).filter(|&(at, is_first)| !is_first && later[..at].ends_with('"')).map(|(at, _)| at).collect();
    let half = starts.first().map_or("", |&at| &later[at..at + ESCAPE_BYTES]);
    (spliced(earlier, cuts(earlier), 0, half), spliced(later, starts, ESCAPE_BYTES, ""))
}

fn cuts(json: &str) -> impl Iterator<Item = usize> {
    let ends = lone(json).filter(|(_, is_first)| *is_first).map(|(at, _)| at + ESCAPE_BYTES);
    ends.filter(|end| json[*end..].starts_with('"'))
}

fn spliced(text: &str, places: impl IntoIterator<Item = usize>, removed: usize, added: &str) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for at in places {
        result.extend([&text[copied..at], added]);
        copied = at + removed;
    }
    result + &text[copied..]
}

/// Where each escape is that lacks its other half, and whether it is the first of a pair.
fn lone(json: &str) -> impl Iterator<Item = (usize, bool)> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + ESCAPE_BYTES)?.strip_prefix("\\u")?, 16).ok();
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let at = next + memchr::memchr(b'\\', json.as_bytes().get(next..)?)?;
            next = at + 2;
            match (unit(at), unit(at + ESCAPE_BYTES)) {
                (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => next = at + 2 * ESCAPE_BYTES,
                (Some(half @ 0xD800..=0xDFFF), _) => return Some((at, half < 0xDC00)),
                _ => {}
            }
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_unpaired_surrogates_are_replaced() {
        let parsed: String = crate::json::parse(r#""\ud83d a \ud83d\ude00 \\ud83d \ude00""#).unwrap();
        assert_eq!(parsed, "\u{fffd} a 😀 \\ud83d \u{fffd}");
    }
}
