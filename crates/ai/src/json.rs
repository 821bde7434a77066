//! JSON as it arrives from outside.

use serde::de::DeserializeOwned;
use serde_json::{Number, Value};

use crate::surrogates;

/// Parses JSON in which a string may hold half a surrogate pair, as JavaScript writes after cutting text.
/// Such a half reads as U+FFFD.
pub fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|error| match surrogates::replace_lone(text) {
        Some(mended) => serde_json::from_str(&mended),
        None => Err(error),
    })
}

/// A response's body, if it is JSON of at most `limit` bytes. The error is a reason.
pub async fn read(mut response: reqwest::Response, limit: usize) -> Result<Value, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| crate::root_cause(&error))? {
        if body.len() + chunk.len() > limit {
            return Err(format!("the answer is over {} MiB", limit >> 20));
        }
        body.extend_from_slice(&chunk);
    }
    serde_json::from_slice(&body).map_err(|_| "the answer is not JSON".into())
}

/// Lays `over` on `base`: objects merge key by key, and anything else replaces.
pub fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over,
    }
}

pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The integer that is meant by a number such as `5.0` or `1e6`. A larger one has lost its last digits by now.
pub fn whole(number: &Number) -> Option<i64> {
    let is_exact = |number: &f64| number.fract() == 0.0 && number.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64;
    number.as_f64().filter(is_exact).map(|number| number as i64)
}

/// Makes integers of all whole numbers. To JavaScript, and so in upstream's files, `5.0` and `5` are the same.
pub fn make_whole(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Object(fields) => fields.values_mut().for_each(make_whole),
        Value::Number(number) if let Some(integer) = whole(number) => *value = integer.into(),
        _ => {}
    }
}
