//! A model's identity and metadata, and the thinking levels that it offers.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::compat::{self, Compat};
use crate::dialect::TextCalls;
use crate::json;
use crate::usage::Prices;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Api {
    #[serde(rename = "anthropic-messages")]
    Anthropic,
    #[serde(rename = "openai-responses", alias = "azure-openai-responses")]
    Responses,
    #[serde(rename = "openai-completions")]
    Chat,
    #[serde(rename = "google-generative-ai", alias = "google-vertex")]
    Gemini,
    #[serde(rename = "bedrock-converse-stream")]
    Bedrock,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub id: String,
    #[serde(default)]
    pub name: String,
    pub provider: String,
    pub api: Api,
    pub base_url: String,
    #[serde(default)]
    pub reasoning: bool,
    #[serde(default)]
    pub input: Vec<String>,
    #[serde(default)]
    pub cost: Prices,
    #[serde(default = "default_context_window")]
    pub context_window: u64,
    #[serde(default = "default_max_tokens")]
    pub max_tokens: u64,
    /// The wire's word for each level; `None` marks a level that the model lacks.
    #[serde(default)]
    pub thinking_level_map: BTreeMap<ThinkingLevel, Option<String>>,
    #[serde(default)]
    pub sampling_params: Map<String, Value>,
    #[serde(default)]
    pub sampling_params_by_thinking_level: BTreeMap<ThinkingLevel, Map<String, Value>>,
    #[serde(default)]
    pub compat: Compat,
    #[serde(default)]
    pub text_tool_call_protocol: Option<TextCalls>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThinkingLevel {
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

/// Tokens for each level, on models that take a budget in place of an effort.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default)]
pub struct ThinkingBudgets {
    pub minimal: u64,
    pub low: u64,
    pub medium: u64,
    pub high: u64,
}

fn default_context_window() -> u64 {
    128_000
}

fn default_max_tokens() -> u64 {
    16_384
}

impl Api {
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic-messages",
            Self::Responses => "openai-responses",
            Self::Chat => "openai-completions",
            Self::Gemini => "google-generative-ai",
            Self::Bedrock => "bedrock-converse-stream",
        }
    }
}

impl Model {
    /// Completes a models.json entry, which must name its `provider`, with the `compat` of its service.
    pub fn with_compat(mut definition: Value) -> Value {
        let field = |name: &str| definition[name].as_str().unwrap_or_default();
        let mut compat = compat::of_service(field("provider"), field("baseUrl"), field("api"), field("id"));
        if !definition["compat"].is_null() {
            json::merge(&mut compat, definition["compat"].take());
        }
        definition["compat"] = compat;
        definition
    }

    /// The header that its service wants the key in, if that is not the wire's own.
    pub fn key_header(&self) -> Option<&str> {
        self.compat.key_header.as_deref()
    }

    pub fn takes_images(&self) -> bool {
        self.input.iter().any(|kind| kind == "image")
    }

    pub fn supports(&self, level: ThinkingLevel) -> bool {
        match self.thinking_level_map.get(&level) {
            _ if !self.reasoning => level == ThinkingLevel::Off,
            Some(word) => word.is_some(),
            None => level <= ThinkingLevel::High,
        }
    }

    /// The wanted level, else the next one up that the model has, else the next one down.
    pub fn clamp(&self, wanted: ThinkingLevel) -> ThinkingLevel {
        let (below, above) = ThinkingLevel::ALL.split_at(wanted as usize);
        above
            .iter()
            .chain(below.iter().rev())
            .copied()
            .find(|level| self.supports(*level))
            .unwrap_or(ThinkingLevel::Off)
    }

    /// The wire's word for a level. Off has one only where the model's map gives it.
    pub(crate) fn effort(&self, level: ThinkingLevel) -> Option<&str> {
        match self.thinking_level_map.get(&level) {
            Some(word) => word.as_deref(),
            None => (level != ThinkingLevel::Off).then(|| level.name()),
        }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.provider, self.id)
    }
}

impl ThinkingLevel {
    pub const ALL: [Self; 7] = [Self::Off, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];

    pub fn name(self) -> &'static str {
        ["off", "minimal", "low", "medium", "high", "xhigh", "max"][self as usize]
    }
}

impl FromStr for ThinkingLevel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|level| level.name() == text);
        found.ok_or_else(|| format!("the thinking levels are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

impl Default for ThinkingBudgets {
    fn default() -> Self {
        Self { minimal: 1024, low: 2048, medium: 8192, high: 16_384 }
    }
}

impl ThinkingBudgets {
    pub fn of(&self, level: ThinkingLevel) -> u64 {
        match level {
            ThinkingLevel::Off => 0,
            ThinkingLevel::Minimal => self.minimal,
            ThinkingLevel::Low => self.low,
            ThinkingLevel::Medium => self.medium,
            ThinkingLevel::High | ThinkingLevel::Xhigh | ThinkingLevel::Max => self.high,
        }
    }
}
