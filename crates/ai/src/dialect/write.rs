//! Writes tools, calls and results in a dialect.

use serde_json::{Map, Value, json};

use crate::dialect::Dialect;
use crate::message::ToolSpec;
use crate::repair::history::{CallResult, Part, Piece, RoleTurn};

/// The tag that most open models were trained to find results in.
const RESULT_TAG: &str = "tool_response";

impl Dialect {
    /// A call with placeholders, for telling a model how to write one.
    pub fn example(self) -> String {
        self.call("TOOL_NAME", &Map::from_iter([("ARGUMENT".into(), "value".into())]))
    }

    pub fn call(self, name: &str, arguments: &Map<String, Value>) -> String {
        let (object, quoted) = (|| json!({"name": name, "arguments": arguments}), json!(name));
        match self {
            Self::ToolTag => format!("<pi:call name={quoted}>{}</pi:call>", json!(arguments)),
            Self::ToolCall => format!("<tool_call>\n{}\n</tool_call>", object()),
            Self::FencedJson => format!("```tool_call\n{}\n```", object()),
            Self::FunctionXml => {
                let params = arguments.iter().map(|(key, value)| {
                    let text = match value {
                        // Reading takes off one such pair of line breaks.
                        Value::String(text) if text.starts_with('\n') && text.ends_with('\n') => format!("\n{text}\n"),
                        Value::String(text) => text.clone(),
                        other => other.to_string(),
                    };
                    format!("<param name={}>{text}</param>", json!(key))
                });
                format!("<function name={quoted}>{}</function>", params.collect::<String>())
            }
        }
    }

    pub(crate) fn system_prompt(self, system: &str, tools: &[ToolSpec]) -> String {
        let tools: String = tools.iter().map(|tool| format!("{}\n", json!(tool))).collect();
        let values = match self {
            Self::FunctionXml => " Write text values as they are, and lists and objects as JSON.",
            _ => "",
        };
        let section = format!(
            "You have these tools:\n<tools>\n{tools}</tools>\n\nTo call one, write exactly this form:\n{}\n\
             Then stop: the result comes in the next message, as <{RESULT_TAG}>.{values} \
             When you need no tool, answer in plain text.",
            self.example()
        );
        format!("{system}\n\n{section}").trim_start().into()
    }

    /// Gives `encode` the same turns with no native call or result in them. Reasoning is left out, because
    /// providers tie it to the very items that it came with.
    pub(crate) fn replay<T>(self, turns: &[RoleTurn], encode: impl FnOnce(&[RoleTurn]) -> T) -> T {
        let texts: Vec<_> = turns.iter().map(|turn| self.text_of(turn)).collect();
        let turns = turns.iter().zip(&texts).map(|(turn, text)| match turn {
            RoleTurn::User(parts) => RoleTurn::User(parts.clone()),
            RoleTurn::Assistant(_) => RoleTurn::Assistant(vec![Piece::Text { text, signature: None }]),
            RoleTurn::Results(answers) => {
                let images = answers.iter().flat_map(|answer| &answer.images).map(|image| Part::Image(image));
                RoleTurn::User([Part::Text(text)].into_iter().chain(images).collect())
            }
        });
        encode(&turns.collect::<Vec<_>>())
    }

    fn text_of(self, turn: &RoleTurn) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Text { text, .. } => Some(text.trim_end().to_owned()).filter(|text| !text.is_empty()),
            Piece::Thinking { .. } => None,
            Piece::Call { name, arguments, .. } => Some(self.call(name, arguments)),
        };
        let answer = |CallResult { text, is_error, .. }: &CallResult| {
            // The form that a model is reminded of has to reach it unharmed.
            let example = self.example();
            let text = text.split(&example).map(|part| self.defuse(part)).collect::<Vec<_>>().join(&example);
            format!("<{RESULT_TAG}>\n{}{text}\n</{RESULT_TAG}>", if *is_error { "Error: " } else { "" })
        };
        match turn {
            RoleTurn::User(_) => String::new(),
            RoleTurn::Assistant(pieces) => pieces.iter().filter_map(piece).collect::<Vec<_>>().join("\n"),
            RoleTurn::Results(answers) => answers.iter().map(answer).collect::<Vec<_>>().join("\n"),
        }
    }

    /// Escapes whatever in a result would end its envelope or pass for a call, and nothing else: the model has to
    /// quote files exactly to edit them.
    fn defuse(self, result: &str) -> String {
        let tags = [RESULT_TAG, self.openers()[0].trim_matches(['<', '>'])];
        let mut pieces = result.split('<');
        let mut defused = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let name = piece.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
            let is_ours = tags.iter().any(|tag| name.get(..tag.len()).is_some_and(|it| it.eq_ignore_ascii_case(tag)));
            defused.extend([if is_ours { "&lt;" } else { "<" }, piece]);
        }
        if self == Self::FencedJson { defused.replace("```tool", "``&#96;tool") } else { defused }
    }
}
