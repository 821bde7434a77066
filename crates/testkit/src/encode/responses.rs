//! OpenAI Responses streams.

use serde_json::{Value, json};

use super::{named_event, pieces};
use crate::issued::Issued;
use crate::reply::{Call, Turn, Usage};

pub(super) fn stream(turn: &Turn, model: &str, serial: u32, issued: &mut Issued) -> Vec<Vec<u8>> {
    let mut stream = Stream { turn, events: Vec::new(), output: Vec::new() };
    let mut response = json!({
        "id": format!("resp_{serial}"), "object": "response", "model": model, "status": "in_progress", "output": [],
    });
    stream.emit("created", json!({"response": response}));

    let reasoning_id = format!("rs_{serial}");
    if let Some(thinking) = &turn.thinking {
        let encrypted = format!("encrypted_{serial}");
        let summary = stream.reasoning(&reasoning_id, thinking, &encrypted);
        issued.bind(&encrypted, json!({"id": reasoning_id, "summary": summary}));
    }
    if !turn.text.is_empty() {
        stream.message(&format!("msg_{serial}"));
    }
    for (index, call) in turn.calls.iter().enumerate() {
        let id = format!("fc_{serial}_{index}");
        stream.call(&id, &format!("call_{serial}_{index}"), call);
        if turn.thinking.is_some() {
            issued.bind(&id, json!(reasoning_id));
        }
    }

    let status = if turn.truncated { "incomplete" } else { "completed" };
    let Usage { input, cached, output } = turn.usage;
    response["status"] = json!(status);
    response["incomplete_details"] = json!(turn.truncated.then(|| json!({"reason": "max_output_tokens"})));
    response["output"] = json!(stream.output);
    response["usage"] = json!({
        "input_tokens": input + cached,
        "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": output,
        "total_tokens": input + cached + output,
    });
    stream.emit(status, json!({"response": response}));
    stream.events
}

struct Stream<'a> {
    turn: &'a Turn,
    events: Vec<Vec<u8>>,
    output: Vec<Value>,
}

impl Stream<'_> {
    /// Returns the item's summary.
    fn reasoning(&mut self, id: &str, text: &str, encrypted: &str) -> Value {
        // As on the real wire, only the finished item is fit for replay.
        self.open(json!({"type": "reasoning", "id": id, "summary": [], "encrypted_content": "partial"}));
        let mut summary = Vec::new();
        if !text.is_empty() {
            let part = json!({"type": "summary_text", "text": ""});
            self.update(id, "reasoning_summary_part.added", json!({"summary_index": 0, "part": part}));
            for piece in pieces(text, self.turn.chunk) {
                self.update(id, "reasoning_summary_text.delta", json!({"summary_index": 0, "delta": piece}));
            }
            summary.push(json!({"type": "summary_text", "text": text}));
        }
        self.close(json!({"type": "reasoning", "id": id, "summary": summary, "encrypted_content": encrypted}));
        json!(summary)
    }

    fn message(&mut self, id: &str) {
        let phase = if self.turn.calls.is_empty() { "final_answer" } else { "commentary" };
        let part = |text: &str| json!({"type": "output_text", "text": text, "annotations": []});
        let item = |status: &str, content: Value| {
            json!({
                "type": "message", "id": id, "role": "assistant", "phase": phase,
                "content": content, "status": status,
            })
        };
        self.open(item("in_progress", json!([])));
        self.update(id, "content_part.added", json!({"content_index": 0, "part": part("")}));
        for piece in pieces(&self.turn.text, self.turn.chunk) {
            self.update(id, "output_text.delta", json!({"content_index": 0, "delta": piece}));
        }
        self.close(item(self.item_status(), json!([part(&self.turn.text)])));
    }

    fn call(&mut self, id: &str, call_id: &str, call: &Call) {
        let item = |status: &str, arguments: &str| {
            json!({
                "type": "function_call", "id": id, "call_id": call_id, "name": call.name,
                "arguments": arguments, "status": status,
            })
        };
        self.open(item("in_progress", ""));
        for piece in pieces(&call.arguments, self.turn.chunk) {
            self.update(id, "function_call_arguments.delta", json!({"delta": piece}));
        }
        self.update(id, "function_call_arguments.done", json!({"arguments": call.arguments}));
        self.close(item(self.item_status(), &call.arguments));
    }

    fn item_status(&self) -> &'static str {
        if self.turn.truncated { "incomplete" } else { "completed" }
    }

    fn open(&mut self, item: Value) {
        self.emit("output_item.added", json!({"output_index": self.output.len(), "item": item}));
    }

    fn update(&mut self, id: &str, kind: &str, mut event: Value) {
        event["item_id"] = json!(id);
        event["output_index"] = json!(self.output.len());
        self.emit(kind, event);
    }

    fn close(&mut self, item: Value) {
        self.emit("output_item.done", json!({"output_index": self.output.len(), "item": item}));
        self.output.push(item);
    }

    fn emit(&mut self, kind: &str, mut event: Value) {
        event["type"] = json!(format!("response.{kind}"));
        event["sequence_number"] = json!(self.events.len());
        self.events.push(named_event(&event));
    }
}
