//! Joins streamed fragments into tool calls, for servers that omit, repeat or change indexes and ids.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::http::Problem;
use crate::reply::Reply;
use crate::wire::text_of;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fragment {
    index: Option<i64>,
    id: Value,
    function: Option<Function>,
    /// Where Gemini puts a signature, which it wants back in the same place.
    extra_content: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Function {
    name: Value,
    arguments: Value,
}

#[derive(Default)]
pub(super) struct Calls(Vec<Known>);

struct Known {
    index: Option<i64>,
    /// As the server gave it, which the reply's may not be.
    id: String,
    at: usize,
    nesting: Nesting,
}

/// Follows a call's arguments as they arrive, so that they are not read again for each fragment.
#[derive(Default)]
struct Nesting {
    depth: isize,
    in_string: bool,
    is_escaped: bool,
    ends_in_brace: bool,
}

impl Calls {
    pub(super) fn add(&mut self, fragment: Fragment, reply: &mut Reply) -> Result<(), Problem> {
        let function = fragment.function.unwrap_or_default();
        let (index, id, name) = (fragment.index, text_of(&fragment.id), text_of(&function.name));
        let arguments = match function.arguments {
            Value::String(text) => text,
            Value::Null => String::new(),
            whole => whole.to_string(),
        };
        // Some servers give every call the same index or id. A name after finished arguments starts the next one.
        let starts_next = |known: &Known| {
            let draft = &reply.drafts[known.at];
            let is_other = !id.is_empty() && id != known.id;
            let renamed = is_other && !draft.name.is_empty() && draft.name != name;
            let restarts = (is_other || arguments.starts_with('{')) && known.nesting.is_finished();
            !name.is_empty() && (renamed || restarts)
        };
        let slot = match self.find(index, id, name, reply)?.filter(|slot| !starts_next(&self.0[*slot])) {
            Some(slot) => slot,
            None if id.is_empty() && name.is_empty() && arguments.is_empty() => return Ok(()),
            None => {
                self.0.push(Known { index, id: id.into(), at: reply.open_call(id, name), nesting: Nesting::default() });
                self.0.len() - 1
            }
        };
        let known = &mut self.0[slot];
        if known.id.is_empty() && !id.is_empty() {
            known.id = id.into();
            reply.drafts[known.at].id = reply.unique_id(id);
        }
        if reply.drafts[known.at].name.is_empty() {
            reply.drafts[known.at].name = name.into();
        }
        if fragment.extra_content.is_object() {
            let signature = json!({"extra_content": fragment.extra_content}).to_string();
            reply.progress += signature.len();
            reply.drafts[known.at].signature = Some(signature);
        }
        known.nesting.follow(&arguments);
        reply.append(known.at, &arguments);
        reply.check_limits()
    }

    fn find(&self, index: Option<i64>, id: &str, name: &str, reply: &Reply) -> Result<Option<usize>, Problem> {
        let by_id = |known: &Known| !id.is_empty() && known.id == id;
        if index.is_some() {
            let exact = self.0.iter().rposition(|known| known.index == index && by_id(known));
            return Ok(exact.or_else(|| self.0.iter().rposition(|known| known.index == index)));
        }
        if !id.is_empty() {
            return Ok(self.0.iter().rposition(by_id));
        }
        let Some((last, earlier)) = self.0.split_last() else { return Ok(None) };
        if !name.is_empty() {
            return Ok((reply.drafts[last.at].name == name).then_some(earlier.len()));
        }
        if earlier.iter().any(|known| !known.nesting.ends_in_brace) {
            return Err(Problem::transient("sent arguments that could belong to several tool calls", ""));
        }
        Ok(Some(earlier.len()))
    }
}

impl Nesting {
    fn follow(&mut self, piece: &str) {
        for byte in piece.bytes() {
            match byte {
                _ if std::mem::take(&mut self.is_escaped) => {}
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.is_escaped = byte == b'\\',
                b'{' => self.depth += 1,
                b'}' => self.depth -= 1,
                _ => {}
            }
        }
        self.ends_in_brace = piece.trim_end().bytes().next_back().map_or(self.ends_in_brace, |last| last == b'}');
    }

    fn is_finished(&self) -> bool {
        self.ends_in_brace && self.depth == 0 && !self.in_string
    }
}
