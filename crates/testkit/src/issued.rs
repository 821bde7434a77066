//! The signatures that one model has handed out, so that their replay can be verified.

use std::collections::HashMap;

use serde_json::Value;

#[derive(Default)]
pub(crate) struct Issued {
    /// What must come back with each token; every wire has its own idea of that.
    bound: HashMap<String, Value>,
    /// Streams that a test wrote out itself. Their tokens are genuine, but bound to nothing.
    raw: String,
}

impl Issued {
    pub(crate) fn bind(&mut self, token: &str, to: Value) {
        self.bound.insert(token.into(), to);
    }

    pub(crate) fn add_raw(&mut self, stream: &[u8]) {
        self.raw.push_str(&String::from_utf8_lossy(stream));
    }

    pub(crate) fn bound_to(&self, token: &str) -> Option<&Value> {
        self.bound.get(token)
    }

    pub(crate) fn verify(&self, token: &str, replayed: &Value) -> Result<(), String> {
        match self.bound_to(token) {
            Some(original) if original == replayed => Ok(()),
            Some(original) => Err(format!("signature {token:?} was issued for {original}, not for {replayed}")),
            None if self.raw.contains(&Value::from(token).to_string()) => Ok(()),
            None => Err(format!("signature {token:?} was not issued by this model")),
        }
    }
}
