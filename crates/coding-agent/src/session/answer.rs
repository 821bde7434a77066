//! Holds a run's answer to a JSON Schema. It works on any model, and leaves the tools usable on the way.

use ai::Message;
use jsonschema::Validator;
use serde_json::Value;

use crate::error::Error;

const MAX_CORRECTIONS: u32 = 2;
const MAX_PROBLEMS: usize = 5;

pub(super) struct AnswerCheck {
    validator: Validator,
    corrections: u32,
}

pub(super) fn instruction(schema: &Value) -> String {
    format!(
        "Your final answer must be one JSON value, with no other text, that is valid against this JSON Schema:\n{schema}"
    )
}

/// For a front end that wants to know before it sends the prompts that come first.
pub fn check_output_schema(schema: &Value) -> Result<(), Error> {
    AnswerCheck::new(schema).map(drop)
}

impl AnswerCheck {
    pub(super) fn new(schema: &Value) -> Result<Self, Error> {
        let validator = jsonschema::validator_for(schema).map_err(|error| {
            Error::usage(
                format!("the output schema is not valid: at ${}, {error}", error.instance_path()),
                "correct it; a `$ref` must point inside the file",
            )
        })?;
        Ok(Self { validator, corrections: 0 })
    }

    /// What to tell the model, if its answer is wrong and it has tries left.
    pub(super) fn correction(&mut self, answer: &str) -> Option<Message> {
        let problems = self.check(answer).err().filter(|_| self.corrections < MAX_CORRECTIONS)?;
        self.corrections += 1;
        Some(Message::custom(
            "output-schema",
            format!("That answer is not valid: {problems}. Reply with only the corrected JSON."),
        ))
    }

    /// The answer as one line of JSON.
    pub(super) fn accept(&self, answer: &str) -> Result<String, Error> {
        self.check(answer).map(|value| value.to_string()).map_err(|problems| {
            Error::failed(
                format!("the answer does not meet the output schema: {problems}"),
                "simplify the schema, or use a stronger model",
            )
        })
    }

    fn check(&self, answer: &str) -> Result<Value, String> {
        let value = ai::json::parse(answer).or_else(|error| {
            fenced(answer)
                .and_then(|inner| ai::json::parse(inner).ok())
                .ok_or_else(|| format!("it is not JSON ({error})"))
        })?;
        let problems = self.validator.iter_errors(&value).take(MAX_PROBLEMS);
        let problems: Vec<_> =
            problems.map(|problem| format!("at ${}, {}", problem.instance_path(), problem.masked())).collect();
        if problems.is_empty() { Ok(value) } else { Err(problems.join("; ")) }
    }
}

/// Models put JSON in a code block whatever they are told.
fn fenced(answer: &str) -> Option<&str> {
    let (_, block) = answer.split_once("```")?.1.split_once('\n')?;
    Some(block.rsplit_once("```")?.0)
}
