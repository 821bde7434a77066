//! What Chat Completions refuses, with the quirks of Mistral and DeepSeek chosen by model id.

use serde_json::Value;

use super::conversation::Conversation;
use super::{Verdict, blocks, data_url, filled, json_arguments, string};

pub(super) fn read(body: &Value, messages: &[Value], model: &str) -> Verdict<Conversation> {
    if model.starts_with("mistral") {
        require!(body.get("max_completion_tokens").is_none(), "Mistral does not know `max_completion_tokens`");
        require!(body["max_tokens"].is_u64(), "Mistral needs `max_tokens`");
    }
    let mut conversation = Conversation::default();
    if body.get("tools").is_some() {
        for tool in filled(body, "tools")? {
            conversation.tool(string(&tool["function"], "name")?, &tool["function"]["parameters"])?;
        }
    }
    for (index, message) in messages.iter().enumerate() {
        match string(message, "role")? {
            "system" | "developer" => {
                require!(index == 0, "a system message must come first, and only once");
                for part in blocks(message, "content", "text")? {
                    conversation.system(string(&part, "text")?)?;
                }
            }
            "user" => user(&mut conversation, message)?,
            "assistant" => assistant(&mut conversation, message, model)?,
            "tool" => {
                let parts = blocks(message, "content", "text")?;
                require!(parts.iter().all(|part| part["type"] == "text"), "a tool message holds only text");
                let texts = parts.iter().map(|part| string(part, "text")).collect::<Verdict<Vec<_>>>()?;
                conversation.result(string(message, "tool_call_id")?, &texts, 0)?;
            }
            role => return Err(format!("unknown role {role:?}")),
        }
    }
    Ok(conversation)
}

fn user(conversation: &mut Conversation, message: &Value) -> Verdict {
    for part in blocks(message, "content", "text")? {
        match string(&part, "type")? {
            "text" => conversation.user(string(&part, "text")?)?,
            "image_url" => {
                data_url(string(&part["image_url"], "url")?)?;
                conversation.user_image()?;
            }
            kind => return Err(format!("unknown user part {kind:?}")),
        }
    }
    Ok(())
}

fn assistant(conversation: &mut Conversation, message: &Value, model: &str) -> Verdict {
    conversation.all_answered()?;
    if model.starts_with("deepseek") {
        require!(message["reasoning_content"].is_string(), "DeepSeek needs `reasoning_content` on assistant messages");
    }
    let parts = if message["content"].is_null() { Vec::new() } else { blocks(message, "content", "text")? };
    let texts: Vec<_> = parts.iter().filter_map(|part| part["text"].as_str()).collect();
    texts.iter().for_each(|text| conversation.assistant(text));
    if message["tool_calls"].is_null() {
        require!(!texts.concat().trim().is_empty(), "an assistant message has neither text nor calls");
        return Ok(());
    }
    for call in filled(message, "tool_calls")? {
        let id = string(call, "id")?;
        if model.starts_with("mistral") {
            let legal = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
            require!(legal, "Mistral needs call ids of 9 letters and digits, not {id:?}");
        }
        json_arguments(&call["function"])?;
        conversation.call(id, 40, string(&call["function"], "name")?)?;
    }
    Ok(())
}
