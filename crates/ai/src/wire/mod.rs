//! One encoder and one decoder for each API.

mod anthropic;
mod bedrock;
mod chat;
mod decoder;
mod gemini;
mod responses;

use serde_json::{Value, json};

use crate::compat::AffinityFormat;
use crate::http::Problem;
use crate::message::{Image, ToolSpec};
use crate::model::{Api, Model};
use crate::repair::history::RoleTurn;
use crate::reply::Reply;
use crate::request::{ANSWER_TOKENS, Target};

pub use decoder::Decoder;

pub(crate) trait Wire: Sync {
    /// All of a request but its history.
    fn envelope(&self, request: &Request) -> Envelope;

    /// The items of the history array for one exchange.
    fn items(&self, model: &Model, turns: &[RoleTurn]) -> Vec<Value>;

    /// Marks a request's last item as the end of what the provider should cache.
    fn mark_cache(&self, _model: &Model, _last: &mut Value) {}

    fn events(&self, model: &Model) -> Box<dyn EventReader>;
}

/// The state of one stream.
pub(crate) trait EventReader: Send {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Problem>;

    /// The server closed the stream. A wire without a terminal event may finish the reply here.
    fn end(&mut self, _reply: &mut Reply) {}
}

/// What a wire makes its envelope from.
pub(crate) struct Request<'a> {
    pub target: &'a Target,
    pub system: &'a str,
    /// Under their names on the wire.
    pub tools: &'a [ToolSpec],
    pub has_tool_history: bool,
    pub cache_key: &'a str,
    pub output_limit: u64,
}

pub(crate) struct Envelope {
    /// Follows the model's base URL.
    pub path: String,
    /// Where the key goes, if not into `Authorization` as a bearer token.
    pub key_header: Option<&'static str>,
    pub headers: Vec<(&'static str, String)>,
    /// An object.
    pub fields: Value,
    pub history_field: &'static str,
    /// An item that goes ahead of the history.
    pub lead: Option<Value>,
}

pub(crate) fn of(api: Api) -> &'static dyn Wire {
    match api {
        Api::Anthropic => &anthropic::Anthropic,
        Api::Responses => &responses::Responses,
        Api::Chat => &chat::Chat,
        Api::Gemini => &gemini::Gemini,
        Api::Bedrock => &bedrock::Bedrock,
    }
}

impl Request<'_> {
    fn model_name(&self) -> &str {
        self.target.credentials.account.model_name(&self.target.model)
    }

    /// The budget, less what the answer needs out of the same output limit.
    fn thinking_budget(&self) -> u64 {
        self.target.thinking_budget.min(self.output_limit.saturating_sub(ANSWER_TOKENS))
    }

    /// For models whose efforts begin at `low`.
    fn effort_from_low(&self) -> Option<&str> {
        self.target.model.effort(self.target.thinking).map(|effort| if effort == "minimal" { "low" } else { effort })
    }

    fn affinity_headers(&self) -> Vec<(&'static str, String)> {
        let model = &self.target.model;
        let names: &[_] = match (model.compat.session_affinity_format, model.api) {
            _ if !model.compat.send_session_affinity_headers => &[],
            (Some(AffinityFormat::Openrouter), _) => &["x-session-id"],
            (Some(AffinityFormat::Mistral), _) => &["x-affinity"],
            (_, Api::Anthropic) => &["x-session-affinity"],
            (Some(AffinityFormat::OpenaiNosession), _) => &["x-client-request-id", "x-session-affinity"],
            (Some(AffinityFormat::Openai) | None, _) => &["session_id", "x-client-request-id", "x-session-affinity"],
        };
        names.iter().map(|name| (*name, self.cache_key.into())).collect()
    }

    /// The user's own fields come last, so that they win.
    fn add_sampling_params(&self, fields: &mut Value) {
        let model = &self.target.model;
        let for_level = model.sampling_params_by_thinking_level.get(&self.target.thinking);
        for (name, value) in model.sampling_params.iter().chain(for_level.into_iter().flatten()) {
            fields[name] = value.clone();
        }
    }

    fn system_role(&self) -> &'static str {
        let model = &self.target.model;
        if model.reasoning && model.compat.supports_developer_role { "developer" } else { "system" }
    }
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.mime_type, image.data)
}

/// Marks the last of some blocks, in Anthropic's way, as the end of a prefix to cache.
fn mark_last_block(blocks: &mut Value) {
    if let Some(last) = blocks.as_array_mut().and_then(|blocks| blocks.last_mut()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}

/// What a gateway says that a reply cost. With the user's own key, OpenRouter's `cost` is only its fee.
fn billed(counts: &Value) -> Option<f64> {
    let of_provider = match counts["is_byok"].as_bool() {
        Some(true) => counts["cost_details"]["upstream_inference_cost"].as_f64()?,
        _ => 0.0,
    };
    Some(counts["cost"].as_f64()? + of_provider)
}

/// A reply that a content filter ended. Azure gives each of its filters' `results`.
fn filtered<'a>(results: impl IntoIterator<Item = &'a Value>) -> Problem {
    let results = results.into_iter().filter_map(Value::as_object).flatten();
    let names: Vec<_> = results.filter(|(_, result)| result["filtered"] == true).map(|(name, _)| &**name).collect();
    Problem::declined(if names.is_empty() {
        "content_filter".into()
    } else {
        format!("content_filter: {}", names.join(", "))
    })
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn parse<T: serde::de::DeserializeOwned>(data: &str) -> Result<T, Problem> {
    crate::json::parse(data).map_err(|error| {
        // A typed parse may stumble over something else before it gets that deep.
        if crate::json::parse::<Value>(data).is_err_and(|error| error.to_string().starts_with("recursion limit")) {
            Problem::new(crate::FailureKind::Refused, "sent JSON that nests too deeply", "the limit is 128 levels")
        } else {
            Problem::transient("sent an event that cannot be read", error.to_string())
        }
    })
}
