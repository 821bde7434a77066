//! For each wire, a good request that replays a signed reply, and a table of edits that each break one rule.

mod anthropic;
mod completions;
mod gemini;
mod responses;

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Verdict, accept};
use crate::http::Head;
use crate::issued::Issued;
use crate::{Reply, Request, Wire, encode};

/// Sets the value at a JSON pointer into `{"model", "headers", "body"}`; null removes it.
type Edit<'a> = (&'a str, Value);

/// The good request. Its model has answered "go" with thinking "hm", text "on it" and two calls to `read`.
struct Sample {
    wire: Wire,
    model: &'static str,
    headers: Value,
    body: Value,
}

impl Sample {
    fn send(&self, edits: &[Edit]) -> Verdict<Request> {
        let mut request = json!({"model": self.model, "headers": self.headers, "body": self.body});
        edits.iter().for_each(|edit| apply(&mut request, edit));
        let model = request["model"].as_str().unwrap().to_owned();

        let reply = Reply::text("on it").thinking("hm").redacted();
        let reply = reply.and_call("read", json!({})).and_call("read", json!({}));
        let mut issued = Issued::default();
        encode::response(&reply.content, self.wire, &model, 0, &mut issued);
        issued.add_raw(br#"data: {"signature":"written_by_hand"}"#);

        if self.wire != Wire::Gemini {
            request["body"]["model"] = json!(model);
        }
        let headers = request["headers"].as_object().unwrap().iter();
        let head = Head {
            method: "POST".into(),
            target: format!("/v1beta/models/{model}:streamGenerateContent?alt=sse"),
            headers: headers.map(|(name, value)| (name.clone(), value.as_str().unwrap().into())).collect(),
        };
        accept(self.wire, head, request["body"].to_string().into(), &HashMap::from([((self.wire, model), issued)]))
    }

    #[track_caller]
    fn accepts(&self, edits: &[Edit]) {
        assert_eq!(self.send(edits).err(), None, "after {edits:?}");
    }

    #[track_caller]
    fn refuses(&self, edits: &[Edit], reason: &str) {
        let refusal = self.send(edits).err().unwrap_or_else(|| "accepted".into());
        assert!(refusal.contains(reason), "after {edits:?}: expected {reason:?}, got {refusal:?}");
    }

    fn refuses_each<const N: usize>(&self, cases: [(&str, Value, &str); N]) {
        for (pointer, value, reason) in cases {
            self.refuses(&[(pointer, value)], reason);
        }
    }

    fn at(&self, pointer: &str) -> Value {
        self.body.pointer(pointer).unwrap().clone()
    }
}

fn apply(root: &mut Value, (pointer, value): &Edit) {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match (root.pointer_mut(parent).unwrap(), value) {
        (Value::Array(items), Value::Null) => drop(items.remove(key.parse().unwrap())),
        (Value::Array(items), _) => items[key.parse::<usize>().unwrap()] = value.clone(),
        (Value::Object(fields), Value::Null) => drop(fields.shift_remove(key).unwrap()),
        (object, _) => object[key] = value.clone(),
    }
}

#[test]
fn the_same_conversation_reads_alike_on_every_wire() {
    for sample in [completions::sample(), responses::sample(), anthropic::sample(), gemini::sample()] {
        let request = sample.send(&[]).unwrap();
        assert_eq!(request.model, sample.model);
        assert_eq!(request.system, "be brief");
        assert_eq!(request.tools, ["read"]);
        assert_eq!(request.user_texts(), ["go", "next"]);
        assert_eq!(request.assistant_texts(), ["on it"]);
        assert_eq!(request.results(), ["one", "two"]);
        assert_eq!(request.images(), 1);
    }
}
