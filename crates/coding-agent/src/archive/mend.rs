//! Turns the lines of a file of any version into entries of one tree, leaving out those that the tree has already.

use std::collections::{HashMap, HashSet};

use agent::tree::{Entry, EntryKind};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::archive::upstream::SessionFile;
use crate::error::Error;

const REFERENCES: [&str; 4] = ["parentId", "firstKeptEntryId", "targetId", "fromId"];
const MAX_LINES_NAMED: usize = 5;

#[derive(Default)]
pub(super) struct Mender {
    known: HashMap<String, Timestamp>,
    /// Upstream makes up ids when it opens a file of version 1. These are ours for the same entries.
    aliases: HashMap<String, String>,
    pub notices: Vec<String>,
}

impl Mender {
    pub(super) fn know(&mut self, entry: &Entry) {
        self.known.insert(entry.id.clone(), entry.timestamp);
    }

    pub(super) fn read(
        &mut self,
        file: &SessionFile,
        mut each: impl FnMut(&str, &Entry) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut damaged, mut unusable) = (Vec::new(), Vec::new());
        let (mut ids, mut previous) = (HashSet::new(), None);
        for (number, line) in (2..).zip(file.open()?.1) {
            let line = line?;
            let mended = self.mend(&line, ids.len() as u64 + 1, previous.as_ref());
            let Some((body, entry)) = mended.filter(|(_, entry)| ids.insert(entry.id.clone())) else {
                damaged.extend((!line.trim().is_empty()).then_some(number));
                continue;
            };
            if self.known.insert(entry.id.clone(), entry.timestamp).is_none() {
                unusable.extend(is_lost_to_models(&entry).then_some(number));
                each(&body.to_string(), &entry)?;
            }
            previous = Some(entry);
        }
        self.report(file, &damaged, "left out what is cut off, repeated or not an entry");
        self.report(file, &unusable, "kept, but cannot show to a model, what it does not understand");
        Ok(())
    }

    fn mend(&mut self, line: &str, position: u64, previous: Option<&Entry>) -> Option<(Value, Entry)> {
        let found: Value = ai::json::parse(line).ok()?;
        let mut body = json!({"type": found["type"].as_str().filter(|kind| *kind != "session")?});
        ai::json::merge(&mut body, found);
        let timestamp = Timestamp::deserialize(&body["timestamp"]).unwrap_or_else(|_| {
            let timestamp = previous.map(|entry| entry.timestamp).unwrap_or_default();
            body["timestamp"] = json!(timestamp);
            timestamp
        });
        match body["id"].as_str() {
            Some(id) if self.known.get(&id_at(position)) == Some(&timestamp) && !self.known.contains_key(id) => {
                self.aliases.insert(id.into(), id_at(position));
                body["id"] = id_at(position).into();
            }
            Some(_) => {}
            None => body["id"] = id_at(position).into(),
        }
        for key in REFERENCES {
            if let Some(alias) = body[key].as_str().and_then(|id| self.aliases.get(id)) {
                body[key] = alias.clone().into();
            }
        }
        let is_placed =
            |parent: &Value| parent.is_null() || parent.as_str().is_some_and(|id| self.known.contains_key(id));
        if !body.get("parentId").is_some_and(is_placed) {
            body["parentId"] = json!(previous.map(|entry| &entry.id));
        }
        upgrade(&mut body);
        disarm(&mut body);
        Entry::deserialize(&body).ok().map(|entry| (body, entry))
    }

    fn report(&mut self, file: &SessionFile, lines: &[usize], what: &str) {
        let named: Vec<_> = lines.iter().take(MAX_LINES_NAMED).map(usize::to_string).collect();
        let place = match lines.len() {
            0 => return,
            1 => format!("line {}", named[0]),
            2..=MAX_LINES_NAMED => format!("lines {}", named.join(", ")),
            count => format!("lines {} and {} more", named.join(", "), count - MAX_LINES_NAMED),
        };
        self.notices.push(format!("pi {what} in {place} of {}", file.path.display()));
    }
}

/// The id of an entry that came without one. It is the same at each reading.
fn id_at(position: u64) -> String {
    format!("n{position:07}")
}

/// Rewrites what earlier versions of upstream spelt differently, or left empty.
fn upgrade(body: &mut Value) {
    if body["type"] == "compaction" && !body["firstKeptEntryId"].is_string() {
        let first_kept = body["firstKeptEntryIndex"].as_u64();
        body["firstKeptEntryId"] = first_kept.map_or(body["id"].clone(), |position| id_at(position).into());
    }
    if body["message"]["role"] == "hookMessage" {
        body["message"]["role"] = "custom".into();
    }
    for (place, empty) in [("/message/content", json!([])), ("/message/usage", json!({}))] {
        if let Some(value) = body.pointer_mut(place).filter(|value| value.is_null()) {
            *value = empty;
        }
    }
    for place in ["/message/usage", "/message/timestamp", "/tokensBefore"] {
        body.pointer_mut(place).into_iter().for_each(mend_figures);
    }
    body.get_mut("usage").filter(|usage| usage.is_object()).into_iter().for_each(mend_figures);
}

/// JavaScript writes NaN as `null`, and an unknown price or time must not cost the message.
fn mend_figures(figures: &mut Value) {
    match figures {
        Value::Object(fields) => fields.values_mut().for_each(mend_figures),
        Value::Null => *figures = 0.into(),
        _ => ai::json::make_whole(figures),
    }
}

/// An approval that was given elsewhere, or that a file merely claims, is kept as a record and grants nothing.
pub(super) fn disarm(body: &mut Value) {
    if body["type"] == "custom" && body["customType"] == "approval" {
        body["customType"] = "past-approval".into();
    }
}

fn is_lost_to_models(entry: &Entry) -> bool {
    let EntryKind::Foreign(fields) = &entry.kind else { return false };
    let role = fields.get("message").and_then(|message| message["role"].as_str());
    matches!(role, Some("user" | "assistant" | "toolResult" | "custom"))
}
