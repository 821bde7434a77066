//! What the `get_` commands answer, in upstream's shapes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use agent::tree::{Entry, EntryKind};
use ai::{Content, Message};
use coding_agent::Error;
use coding_agent::api::Status;
use coding_agent::config::Folders;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::rpc::wire::{self, Data, without_nulls};

/// Sessions have no files. The id stands in, since `switch_session` and `--session` take either.
pub(super) fn state(status: &Status, message_count: usize) -> Value {
    let switches = status.switches;
    without_nulls(json!({
        "model": wire::model(&status.model), "thinkingLevel": status.thinking,
        "isStreaming": status.is_running && !status.is_compacting, "isCompacting": status.is_compacting,
        "steeringMode": switches.steering, "followUpMode": switches.follow_up,
        "autoCompactionEnabled": switches.auto_compaction,
        "sessionFile": status.id, "sessionId": status.id, "sessionName": status.name,
        "messageCount": message_count, "pendingMessageCount": status.steering.len() + status.follow_up.len(),
    }))
}

pub(super) fn statistics(status: &Status, entries: &[Arc<Entry>]) -> Value {
    let messages: Vec<_> = entries.iter().filter_map(|entry| message(entry)).collect();
    let count = |is_wanted: fn(&Message) -> bool| messages.iter().filter(|message| is_wanted(message)).count();
    let calls = messages.iter().filter_map(|message| message.as_assistant()).flat_map(|reply| reply.tool_calls());
    let Status { usage, context_tokens, context_window, .. } = *status;
    json!({
        "sessionFile": status.id, "sessionId": status.id,
        "userMessages": count(|message| matches!(message, Message::User(_))),
        "assistantMessages": count(|message| matches!(message, Message::Assistant(_))),
        "toolCalls": calls.count(), "toolResults": count(|message| matches!(message, Message::ToolResult(_))),
        "totalMessages": messages.len(), "cost": usage.cost.total,
        "tokens": {
            "input": usage.input, "output": usage.output, "cacheRead": usage.cache_read, "cacheWrite": usage.cache_write,
            "total": usage.input + usage.output + usage.cache_read + usage.cache_write,
        },
        "contextUsage": {
            "tokens": context_tokens, "contextWindow": context_window,
            "percent": 100.0 * context_tokens as f64 / context_window as f64,
        },
    })
}

pub(super) fn last_text(messages: &[Arc<Message>]) -> Value {
    let mut texts = messages.iter().rev().filter_map(|message| Some(message.as_assistant()?.text()));
    json!({"text": texts.find(|text| !text.is_empty())})
}

pub(super) fn fork_messages(entries: &[Arc<Entry>]) -> Value {
    let prompts = entries.iter().filter_map(|entry| Some(json!({"entryId": entry.id, "text": prompt_text(entry)?})));
    json!({"messages": prompts.collect::<Vec<_>>()})
}

pub(super) fn prompt_text(entry: &Entry) -> Option<String> {
    let prompt = message(entry).filter(|message| matches!(message, Message::User(_)))?;
    Some(Content::joined(prompt.input()).into())
}

pub(super) fn entries(entries: &[Arc<Entry>], since: Option<String>) -> Result<Value, Error> {
    let after = |id: String| {
        let unknown = || Error::usage(format!("Entry not found: {id}"), "leave `since` out to get them all");
        entries.iter().position(|entry| entry.id == id).map(|at| at + 1).ok_or_else(unknown)
    };
    let start = since.map_or(Ok(0), after)?;
    Ok(json!({"entries": entries[start..], "leafId": entries.last().map(|leaf| &leaf.id)}))
}

/// Written without recursion, because the tree is as deep as the session is long.
pub(super) fn tree(entries: &[Arc<Entry>]) -> Data {
    let (mut children, mut labels, mut known) = (HashMap::<_, Vec<&Entry>>::new(), HashMap::new(), HashSet::new());
    for entry in entries {
        children.entry(entry.parent_id.as_ref().filter(|id| known.contains(id))).or_default().push(entry);
        known.insert(&entry.id);
        if let EntryKind::Label { target_id, label } = &entry.kind {
            labels.insert(target_id, label.as_ref().map(|label| (label, entry.timestamp)));
        }
    }
    let mut text = format!(r#"{{"leafId":{},"tree":["#, json!(entries.last().map(|leaf| &leaf.id)));
    let mut unwritten = vec![children.remove(&None).unwrap_or_default().into_iter()];
    while let Some(siblings) = unwritten.last_mut() {
        let Some(entry) = siblings.next() else {
            unwritten.pop();
            text += "]}";
            continue;
        };
        text += &format!(r#"{}{{"entry":{},"#, if text.ends_with('[') { "" } else { "," }, json!(entry));
        if let Some(Some((label, time))) = labels.get(&entry.id) {
            text += &format!(r#""label":{},"labelTimestamp":{},"#, json!(label), json!(time));
        }
        text += r#""children":["#;
        unwritten.push(children.remove(&Some(&entry.id)).unwrap_or_default().into_iter());
    }
    Some(RawValue::from_string(text).expect("each bracket is closed"))
}

pub(super) fn commands(status: &Status, folders: &Folders) -> Value {
    let commands = status.commands.iter().map(|(name, description)| {
        let path = status.command_files.iter().find(|(each, _)| each == name).map(|(_, path)| path);
        let is_projects = path.is_some_and(|path| path.starts_with(&folders.cwd) && !path.starts_with(&folders.agent));
        let origin = json!({
            "path": path.map(|path| path.to_string_lossy()).unwrap_or_default(), "source": "local",
            "scope": if is_projects { "project" } else { "user" }, "origin": "top-level",
        });
        json!({"name": name, "description": description, "source": source(status, name), "sourceInfo": origin})
    });
    json!({"commands": commands.collect::<Vec<_>>()})
}

/// The kind of the user's command with this name.
pub(super) fn source(status: &Status, name: &str) -> Option<&'static str> {
    status.commands.iter().find(|(each, _)| each == name)?;
    Some(match status.command_files.iter().any(|(each, _)| each == name) {
        true if name.starts_with("skill:") => "skill",
        true => "prompt",
        false => "extension",
    })
}

fn message(entry: &Entry) -> Option<&Message> {
    if let EntryKind::Message { message } = &entry.kind { Some(message) } else { None }
}
