//! `recall`: searches and rereads what has been pruned or compacted out of the model's view.

use std::sync::{Arc, LazyLock};

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use agent::tree::Entry;
use ai::{Content, Message, ToolSpec};
use grep_matcher::Matcher;
use grep_regex::RegexMatcherBuilder;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use crate::error::Error;

pub(crate) const NAME: &str = "recall";
const MAX_HITS: usize = 10;
const SNIPPET_BYTES: usize = 320;
/// Small, since it is asked for when room is short.
const PAGE_BYTES: usize = 8 << 10;

static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| ToolSpec {
    name: NAME.into(),
    description: "Search this whole conversation, also what was pruned or compacted away, or read one entry of it."
        .into(),
    parameters: json!({
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "Words that must all occur"},
            "id": {"type": "string"},
            "offset": {"type": "integer"},
        },
    }),
});

/// Asks the session for every entry from the leaf back to the root.
pub(crate) type PathRequest = oneshot::Sender<Result<Vec<Arc<Entry>>, Error>>;

#[derive(Deserialize)]
struct Arguments {
    #[serde(default)]
    query: String,
    #[serde(default)]
    id: String,
    #[serde(default)]
    offset: usize,
}

pub(crate) struct Recall(pub mpsc::Sender<PathRequest>);

impl Tool for Recall {
    fn spec(&self) -> &ToolSpec {
        &SPEC
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let Arguments { query, id, offset } = call.parse()?;
            let (reply, path) = oneshot::channel();
            _ = self.0.send(reply).await;
            let path = call.cancel.run_until_cancelled(path).await.and_then(Result::ok).ok_or("Cancelled.")?;
            let path = path.map_err(|error| error.message)?;
            let page = PAGE_BYTES.min(call.max_output_bytes);
            let work =
                move || if id.is_empty() { search(&path, &query, offset) } else { read(&path, &id, offset, page) };
            Ok(tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string())??)
        })
    }
}

fn read(path: &[Arc<Entry>], id: &str, offset: usize, page: usize) -> Result<Output, String> {
    let message = path.iter().find(|entry| entry.id == id).and_then(|entry| entry.kind.message());
    let message = message.ok_or_else(|| format!("There is no entry {id}. Give a query to find one."))?;
    let text = text(&message);
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(start + page);
    let rest = if end < text.len() {
        format!("\n[Bytes {start}-{end} of {}. Continue with offset={end}.]", text.len())
    } else {
        String::new()
    };
    let mut output = Output::text(format!("{}{rest}", &text[start..end]));
    output.content.extend(message.input().iter().filter(|part| start == 0 && part.as_text().is_none()).cloned());
    Ok(output)
}

fn search(path: &[Arc<Entry>], query: &str, skip: usize) -> Result<Output, String> {
    let matcher = |word| RegexMatcherBuilder::new().case_insensitive(true).fixed_strings(true).build(word);
    let words =
        query.split_whitespace().map(matcher).collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
    if words.is_empty() {
        return Err("Give a query, or an id.".into());
    }
    let hits = path.iter().filter_map(|entry| {
        let message = entry
            .kind
            .message()
            .filter(|message| !matches!(&**message, Message::ToolResult(result) if result.tool_name == NAME))?;
        let text = text(&message);
        let found: Vec<_> =
            words.iter().map(|word| word.find(text.as_bytes()).ok().flatten()).collect::<Option<_>>()?;
        let start = text.floor_char_boundary(found[0].start().saturating_sub(SNIPPET_BYTES / 3));
        let who = match &*message {
            Message::User(_) => "user",
            Message::Assistant(_) => "you",
            Message::ToolResult(result) => &result.tool_name,
            Message::Custom(_) => "note",
        };
        Some(format!(
            "[id {}, {who}, at offset {start}]\n{}",
            entry.id,
            &text[start..text.floor_char_boundary(start + SNIPPET_BYTES)]
        ))
    });
    let mut hits: Vec<_> = hits.skip(skip).take(MAX_HITS + 1).collect();
    if let Some(one_too_many) = hits.get_mut(MAX_HITS) {
        *one_too_many = format!("[There are older matches. Add words, or continue with offset={}.]", skip + MAX_HITS);
    }
    Ok(Output::text(if hits.is_empty() { "No entry has all of these words.".into() } else { hits.join("\n\n") }))
}

fn text(message: &Message) -> String {
    let Some(reply) = message.as_assistant() else { return Content::joined(message.input()).into() };
    let calls = reply
        .tool_calls()
        .filter(|call| call.name != NAME)
        .map(|call| format!("\n{} {}", call.name, json!(call.arguments)));
    reply.text() + &calls.collect::<String>()
}
