//! Feeds bytes to a decoder, and sums up what came out.

use std::collections::BTreeMap;

use pirs_ai::{AssistantMessage, Decoder, Delta, Model, Target, ThinkingLevel, ToolProtocol};
use serde_json::{Value, json};
use testkit::Wire;

pub(crate) struct Decoded {
    pub message: AssistantMessage,
    /// The deltas of each block, joined.
    pub streamed: BTreeMap<usize, String>,
}

pub(crate) fn target(wire: Wire, base_url: &str) -> Target {
    let definition = json!({"provider": "test", "id": "m", "api": wire.api(), "baseUrl": base_url});
    Target {
        model: serde_json::from_value(Model::with_compat(definition)).unwrap(),
        credentials: Default::default(),
        thinking: ThinkingLevel::Off,
        thinking_budget: 0,
        tool_protocol: ToolProtocol::Native,
    }
}

pub(crate) fn decode(wire: Wire, packets: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Decoded {
    let mut decoder = Decoder::new(target(wire, ""));
    let mut deltas = Vec::new();
    for packet in packets {
        decoder.feed(packet.as_ref());
        deltas.extend(decoder.take_deltas());
    }
    decoder.end();
    let mut streamed = BTreeMap::<usize, String>::new();
    for delta in deltas.into_iter().chain(decoder.take_deltas()) {
        if let Delta::TextDelta { content_index, delta }
        | Delta::ThinkingDelta { content_index, delta }
        | Delta::ToolcallDelta { content_index, delta } = delta
        {
            streamed.entry(content_index).or_default().push_str(&delta);
        }
    }
    Decoded { message: decoder.message(), streamed }
}

pub(crate) fn decode_events(wire: Wire, events: &[Value]) -> AssistantMessage {
    decode(wire, events.iter().map(|event| format!("data: {event}\n\n"))).message
}

/// As `[[name, arguments], …]`.
pub(crate) fn calls(message: &AssistantMessage) -> Value {
    message.tool_calls().map(|call| json!([call.name, call.arguments])).collect()
}
