//! What OpenAI Responses refuses.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::conversation::Conversation;
use super::{Verdict, blocks, data_url, identifier, json_arguments, list, string};
use crate::issued::Issued;

pub(super) fn read(body: &Value, input: &[Value], issued: &Issued) -> Verdict<Conversation> {
    if let Some(limit) = body.get("max_output_tokens") {
        require!(limit.as_u64().is_some_and(|limit| limit >= 16), "`max_output_tokens` must be at least 16");
    }
    let cache_key = body["prompt_cache_key"].as_str().unwrap_or_default();
    require!(cache_key.chars().count() <= 64, "`prompt_cache_key` is longer than 64 characters");

    let mut conversation = Conversation::default();
    let added = input.iter().filter(|item| item["type"] == "additional_tools");
    let offers: Vec<_> = added.chain([body]).map(|holder| list(holder, "tools")).collect::<Verdict<_>>()?;
    // Codex also offers these kinds, which have no schema of their own.
    let has_schema =
        |tool: &&Value| !["custom", "namespace", "tool_search", "web_search"].iter().any(|kind| tool["type"] == *kind);
    for tool in offers.into_iter().flatten().filter(has_schema) {
        let name = string(tool, "name")?;
        require!(name != "python", "the tool name `python` is reserved");
        require!(tool["strict"].is_boolean(), "tool {name:?} must state `strict`");
        conversation.tool(name, &tool["parameters"])?;
    }
    if let Some(instructions) = body["instructions"].as_str() {
        conversation.system(instructions)?;
    }
    let mut ids = HashSet::new();
    for (index, item) in input.iter().enumerate() {
        let (before, after) = (&input[..index], &input[index + 1..]);
        if let Some(id) = item["id"].as_str() {
            identifier("item id", id, 64)?;
            require!(ids.insert(&item["id"]), "item id {id:?} is used twice");
        }
        let kind = item["type"].as_str().unwrap_or("message");
        if kind != "function_call_output" && before.last().is_some_and(|last| last["type"] == "function_call_output") {
            conversation.all_answered()?;
        }
        match kind {
            "message" => message(&mut conversation, item)?,
            "additional_tools" => require!(item["role"] == "developer", "only the developer can add tools"),
            "reasoning" => reasoning(item, after, issued)?,
            "function_call" => call(&mut conversation, item, &ids, issued)?,
            "function_call_output" => output(&mut conversation, item)?,
            _ => return Err(format!("unknown item {kind:?}")),
        }
    }
    Ok(conversation)
}

fn message(conversation: &mut Conversation, item: &Value) -> Verdict {
    let role = string(item, "role")?;
    for part in blocks(item, "content", if role == "assistant" { "output_text" } else { "input_text" })? {
        match (role, string(&part, "type")?) {
            ("system" | "developer", "input_text") => conversation.system(string(&part, "text")?)?,
            ("user", "input_text") => conversation.user(string(&part, "text")?)?,
            ("user", "input_image") => {
                data_url(string(&part, "image_url")?)?;
                conversation.user_image()?;
            }
            ("assistant", "output_text") => conversation.assistant(string(&part, "text")?),
            ("assistant", "refusal") => conversation.assistant(string(&part, "refusal")?),
            (_, kind) => return Err(format!("role {role:?} cannot hold {kind:?}")),
        }
    }
    Ok(())
}

fn reasoning(item: &Value, after: &[Value], issued: &Issued) -> Verdict {
    let next = after.iter().find(|next| next["type"] != "reasoning");
    let followed = next.is_some_and(|next| next["type"] == "function_call" || next["role"] == "assistant");
    require!(followed, "reasoning {} lacks its following item", item["id"]);
    issued.verify(string(item, "encrypted_content")?, &json!({"id": item["id"], "summary": item["summary"]}))
}

fn call(conversation: &mut Conversation, item: &Value, earlier_ids: &HashSet<&Value>, issued: &Issued) -> Verdict {
    if let Some(id) = item["id"].as_str() {
        require!(id.starts_with("fc_"), "a call's item id must start with `fc_`, unlike {id:?}");
        if let Some(reasoning) = issued.bound_to(id) {
            require!(earlier_ids.contains(reasoning), "call {id:?} lacks its reasoning {reasoning}");
        }
    }
    let name = string(item, "name")?;
    require!(name != "python", "the tool name `python` is reserved");
    json_arguments(item)?;
    conversation.call(string(item, "call_id")?, 64, name)
}

fn output(conversation: &mut Conversation, item: &Value) -> Verdict {
    let parts = blocks(item, "output", "input_text")?;
    let (mut texts, mut images) = (Vec::new(), 0);
    for part in &parts {
        match string(part, "type")? {
            "input_text" => texts.push(string(part, "text")?),
            "input_image" => {
                data_url(string(part, "image_url")?)?;
                images += 1;
            }
            kind => return Err(format!("an output cannot hold {kind:?}")),
        }
    }
    conversation.result(string(item, "call_id")?, &texts, images)
}
