//! `memory`: reads the notes, and lets the root propose a change to them.

use std::sync::Arc;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde::Deserialize;
use serde_json::json;

use crate::grant::{Grant, Role};
use crate::memory::{Memory, MemoryEdit, NoteScope};

pub(crate) const NAME: &str = "memory";
const MAX_NOTE_BYTES: usize = 500;
const MAX_SKILL_BYTES: usize = 8000;
const MAX_NAME_BYTES: usize = 64;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    action: String,
    scope: NoteScope,
    #[serde(alias = "content", alias = "note")]
    text: String,
    old: String,
    name: String,
}

pub(crate) struct Notes {
    spec: ToolSpec,
    grant: Arc<Grant>,
}

impl Notes {
    pub(crate) fn new(grant: Arc<Grant>) -> Self {
        let text = json!({"type": "string"});
        let (description, parameters) = match grant.role() {
            Role::Worker => (
                "Read the user's notes.",
                json!({"type": "object", "properties": {"action": {"type": "string", "enum": ["list"]}}}),
            ),
            Role::Root => (
                "Propose a lasting note for later sessions; the user decides. `old` quotes the note to change. A skill \
                 has a `name`, and its text starts with a line on when to use it.",
                json!({
                    "type": "object",
                    "properties": {
                        "action": {"type": "string", "enum": ["add", "replace", "remove", "list", "skill"]},
                        "scope": {"type": "string", "enum": ["project", "user"]},
                        "text": text, "old": text, "name": text,
                    },
                    "required": ["action"],
                }),
            ),
        };
        Self { spec: ToolSpec { name: NAME.into(), description: description.into(), parameters }, grant }
    }
}

impl Tool for Notes {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let (arguments, grant) = (call.parse()?, self.grant.clone());
            let answer = tokio::task::spawn_blocking(move || answer(&arguments, &grant)).await;
            Ok(Output::text(answer.map_err(|error| error.to_string())??))
        })
    }
}

fn answer(arguments: &Arguments, grant: &Grant) -> Result<String, String> {
    let Arguments { action, scope, text, old, name } = arguments;
    if action == "list" || grant.role() == Role::Worker {
        let notes = Memory::for_model(grant, &mut Vec::new());
        return Ok(if notes.is_empty() { "There are no notes." } else { notes.trim() }.into());
    }
    let memory = Memory::new(&grant.folders);
    let notes = memory.notes(*scope).map_err(|error| error.message)?;
    let edit = match action.as_str() {
        "skill" => skill(name, text, &memory)?,
        "remove" => {
            let old = the_line(&notes, if old.is_empty() { text } else { old })?;
            MemoryEdit::Note { scope: *scope, old: Some(old), new: None }
        }
        _ => {
            let (old, new) = ((action == "replace").then(|| the_line(&notes, old)).transpose()?, note(text)?);
            if notes.lines().any(|line| line.trim() == new) {
                return Ok("That note is there already.".into());
            }
            MemoryEdit::Note { scope: *scope, old, new: Some(new) }
        }
    };
    let shown = edit.to_string();
    if grant.secrets.occur_in(shown.as_bytes()) {
        return Err("Refused: it holds a key. Say where the key is kept instead.".into());
    } else if shown.contains(is_unseen) {
        return Err("Refused: it has characters that the user could not see. Use plain text.".into());
    }
    let id = memory.propose(edit).map_err(|error| format!("Refused: {error}; {}.", error.hint))?;
    let gist = shown.lines().next().unwrap_or_default().trim_end_matches(':');
    grant.approvals.tell(format!("proposal {id} waits for /memory or `pi memory`: {gist}"));
    Ok(format!("Proposed as {id}. It counts only once the user accepts it."))
}

fn note(text: &str) -> Result<String, String> {
    let line = text.trim().trim_start_matches("- ").split_whitespace().collect::<Vec<_>>().join(" ");
    match line.len() {
        1..=MAX_NOTE_BYTES => Ok(format!("- {line}")),
        _ => Err(format!("Give the note as `text`, in 1 to {MAX_NOTE_BYTES} bytes.")),
    }
}

fn the_line(notes: &str, quoted: &str) -> Result<String, String> {
    let quoted = quoted.trim();
    let found: Vec<_> = notes.lines().filter(|line| !quoted.is_empty() && line.contains(quoted)).collect();
    let whole = found.iter().find(|line| line.trim().trim_start_matches("- ") == quoted.trim_start_matches("- "));
    match (whole, &found[..]) {
        (Some(line), _) | (None, [line]) => Ok((*line).into()),
        _ => Err(format!("`old` matches {} notes in that scope. List them, and quote one.", found.len())),
    }
}

fn skill(name: &str, text: &str, memory: &Memory) -> Result<MemoryEdit, String> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.chars().all(is_plain) {
        return Err("Give a short `name` of lower-case letters, digits and hyphens.".into());
    } else if memory.skill_path(name).exists() {
        return Err("The user has a skill of that name. Choose another.".into());
    }
    let text = text.trim().replace("\r\n", "\n");
    let about = text.lines().next().filter(|_| text.len() <= MAX_SKILL_BYTES);
    let about = about.ok_or(format!("Give the skill as `text`, in 1 to {MAX_SKILL_BYTES} bytes."))?;
    let text = format!("---\nname: {}\ndescription: {}\n---\n\n{text}\n", json!(name), json!(about));
    Ok(MemoryEdit::Skill { name: name.into(), text })
}

/// Controls, marks of direction and tags.
fn is_unseen(c: char) -> bool {
    c.is_control() && !"\n\t".contains(c)
        || matches!(c, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{e0000}'..='\u{e01ef}')
}
