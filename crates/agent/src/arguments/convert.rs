//! Turns a value into one of another type, where that loses nothing.

use serde_json::Value;

use crate::arguments::Repair;
use crate::arguments::schema::is_of_type;

/// Not for a list of commands or one with the shell's operators in it, which quoting would give another meaning.
pub(super) fn command_line(argv: &Value) -> Option<String> {
    let words: Vec<_> = argv.as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
    let is_operator = |word: &&str| word.trim_start_matches(['1', '2']).starts_with(['|', '&', ';', '<', '>']);
    let is_argv = words.len() > 1 && !words[0].contains(char::is_whitespace) && !words.iter().any(is_operator);
    shlex::try_join(words).ok().filter(|_| is_argv)
}

pub(super) fn coerce(value: &Value, wanted: &str) -> Option<(Value, Repair)> {
    let coerced = match (value, wanted) {
        (Value::String(text), "boolean") => text.trim().to_lowercase().parse::<bool>().ok()?.into(),
        (Value::String(text), _) => match ai::json::parse::<Value>(text) {
            Ok(Value::String(_)) | Err(_) if wanted == "array" => vec![value.clone()].into(),
            Ok(inner) if is_of_type(&inner, wanted) => inner,
            inner => coerce(&inner.ok().filter(|inner| !inner.is_string())?, wanted)?.0,
        },
        (Value::Null, _) => return None,
        (_, "array") => vec![value.clone()].into(),
        (Value::Array(items), _) if items.len() == 1 => items[0].clone(),
        (Value::Number(number), "integer") => ai::json::whole(number)?.into(),
        // Not a fraction, whose spelling is lost by now: 1.10 would become "1.1".
        (Value::Number(number), "string") if !number.is_f64() => number.to_string().into(),
        _ => return None,
    };
    let repair = match (value, &coerced) {
        (Value::Array(_), _) => Repair::Unwrapped,
        (_, Value::Array(items)) if items.first() == Some(value) => Repair::Wrapped,
        (_, Value::Array(_) | Value::Object(_)) => Repair::Stringified,
        _ => Repair::Scalar,
    };
    is_of_type(&coerced, wanted).then_some((coerced, repair))
}
