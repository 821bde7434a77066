//! The `finish` of an agent that pi cannot give a tool: the same arguments, held to the same schema, at its answer's end.

use agent::tool::Tool;
use serde_json::{Map, Value};

use crate::tools::finish::Finish;
use crate::workers::rules::Claim;

/// A report with more braces than this is not searched to its start.
const MAX_STARTS: usize = 1000;

pub(super) fn instruction(finish: &Finish) -> String {
    let schema = &finish.spec().parameters;
    format!(
        "You end by calling finish, which is no tool of yours: end your last message with one JSON object of this schema: {schema}"
    )
}

pub(super) fn correction(problem: &str) -> String {
    format!("That report cannot be read. {problem} Reply with only the JSON object for finish.")
}

/// The error is for the model. An object that other words follow may be a quotation, and does not count.
pub(super) fn read(finish: &Finish, answer: &str) -> Result<Claim, String> {
    let text = answer.trim_end().trim_end_matches('`').trim_end();
    let mut starts = text.rmatch_indices('{').take(MAX_STARTS);
    let object = starts.find_map(|(at, _)| serde_json::from_str::<Map<String, Value>>(&text[at..]).ok());
    finish.claim(object.ok_or("It does not end with a JSON object.")?)
}
