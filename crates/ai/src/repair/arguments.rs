//! Reads a tool call's argument text. It mends spelling, and never guesses at content that is missing.

use serde_json::{Map, Value};

use crate::json;

/// Well under the parser's own limit of 128, so that a stored entry that wraps the arguments can be read back.
const MAX_DEPTH: usize = 64;

/// The error completes the sentence "the arguments …".
pub(crate) fn parse(text: &str) -> Result<Map<String, Value>, String> {
    let too_deep = || format!("nest deeper than the limit of {MAX_DEPTH} levels");
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    match json::parse(text).or_else(|error| json::parse(&respell(text)).map_err(|_| error)) {
        Ok(value) if json::depth(&value) > MAX_DEPTH => Err(too_deep()),
        Ok(Value::Object(arguments)) => Ok(arguments),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(Value::String(inner)) if inner.trim_start().starts_with('{') => parse(&inner),
        Ok(_) => Err("are not a JSON object".into()),
        Err(error) if error.is_eof() => Err("end before their JSON is complete".into()),
        Err(error) if error.to_string().starts_with("recursion limit") => Err(too_deep()),
        Err(error) => Err(format!("are not valid JSON: {error}")),
    }
}

/// Escapes raw control characters and stray backslashes in strings, and drops commas before a closing bracket.
fn respell(text: &str) -> String {
    let mut mended = String::with_capacity(text.len());
    let mut in_string = false;
    let mut chars = text.chars();
    while let Some(next) = chars.next() {
        let rest = chars.as_str();
        match next {
            '\\' if in_string && rest.starts_with(['"', '\\', '/', 'b', 'f', 'n', 'r', 't', 'u']) => {
                mended.extend([next].into_iter().chain(chars.next()));
            }
            '\\' if in_string => mended.push_str("\\\\"),
            '\0'..='\x1f' if in_string => mended.push_str(&format!("\\u{:04x}", next as u32)),
            ',' if !in_string && rest.trim_start().starts_with(['}', ']']) => {}
            _ => {
                in_string ^= next == '"';
                mended.push(next);
            }
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn slips_with_one_meaning_are_mended() {
        for (text, meant) in [
            ("", json!({})),
            ("null", json!({})),
            (r#"{"a":[1,],"b":",}",}"#, json!({"a": [1], "b": ",}"})),
            ("{\"a\":\"x\ny\\d\\\"\"}", json!({"a": "x\ny\\d\""})),
            (r#""{\"a\":1}""#, json!({"a": 1})),
        ] {
            assert_eq!(parse(text).map(Value::Object), Ok(meant), "{text}");
        }
    }

    #[test]
    fn what_was_cut_off_or_is_absurd_is_refused() {
        let nested = |depth| format!("{{\"a\":{}{}}}", "[".repeat(depth), "]".repeat(depth));
        for (text, reason) in [
            (r#"{"path":"a","content":"hal"#, "before their JSON is complete"),
            (r#"{"a":1}{"a":2}"#, "not valid JSON"),
            ("[1]", "not a JSON object"),
            (&nested(100), "64 levels"),
            (&nested(100_000), "64 levels"),
        ] {
            assert!(parse(text).unwrap_err().contains(reason), "{reason}");
        }
    }
}
