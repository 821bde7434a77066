//! Tool calls written as text, for models that have none of their own. Nothing outside this crate sees the text:
//! it is read into ordinary calls, and written again from them.

mod read;
mod scan;
mod write;

use std::fmt;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub use scan::Scanner;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    ToolTag,
    ToolCall,
    FencedJson,
    FunctionXml,
}

/// What the user says of text calls: `false`, `true`, or a dialect's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextCalls {
    Never,
    InAnyDialect,
    In(Dialect),
}

impl Dialect {
    /// In the order in which a probe tries them.
    pub const ALL: [Self; 4] = [Self::ToolTag, Self::ToolCall, Self::FencedJson, Self::FunctionXml];

    pub fn name(self) -> &'static str {
        ["tool-tag", "tool-call", "fenced-json", "function-xml"][self as usize]
    }

    /// What a call can begin with. The first is the one that models are taught.
    fn openers(self) -> &'static [&'static str] {
        match self {
            Self::ToolTag => &["<pi:call"],
            Self::ToolCall => &["<tool_call>"],
            Self::FencedJson => &["```tool_call", "```tool", JSON_FENCE],
            Self::FunctionXml => &["<function name"],
        }
    }

    fn closer(self) -> &'static str {
        ["</pi:call>", "</tool_call>", "```", "</function>"][self as usize]
    }
}

/// Also how any JSON is shown, so it opens a call only if a call is what it holds.
const JSON_FENCE: &str = "```json";

impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl<'de> Deserialize<'de> for TextCalls {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Bool(false) => Ok(Self::Never),
            Value::Bool(true) => Ok(Self::InAnyDialect),
            name => Dialect::deserialize(name).map(Self::In).map_err(|_| {
                let names = Dialect::ALL.map(Dialect::name).join(", ");
                D::Error::custom(format!("expected true, false or one of {names}"))
            }),
        }
    }
}
