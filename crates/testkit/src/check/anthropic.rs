//! What Anthropic Messages refuses.

use serde_json::{Value, json};

use super::conversation::{Conversation, not_blank};
use super::{Verdict, blocks, list, string};
use crate::http::Head;
use crate::issued::Issued;

const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";

pub(super) fn read(body: &Value, messages: &[Value], head: &Head, issued: &Issued) -> Verdict<Conversation> {
    require!(head.header("anthropic-version").is_some(), "the `anthropic-version` header is missing");
    limits(body, head)?;
    let markers: usize = ["tools", "system", "messages"].iter().map(|field| cache_markers(&body[field])).sum();
    require!(markers <= 4, "{markers} cache markers are more than the 4 allowed");

    let mut conversation = Conversation::default();
    for tool in list(body, "tools")? {
        conversation.tool(string(tool, "name")?, &tool["input_schema"])?;
    }
    if body.get("system").is_some() {
        for block in blocks(body, "system", "text")? {
            conversation.system(string(&block, "text")?)?;
        }
    }
    for message in messages {
        let content = blocks(message, "content", "text")?;
        match string(message, "role")? {
            "user" => user(&mut conversation, &content)?,
            "assistant" => assistant(&mut conversation, &content, issued)?,
            "system" if head.header("anthropic-beta").is_some_and(|betas| betas.contains("mid-conversation-")) => {}
            role => return Err(format!("unknown role {role:?}")),
        }
    }
    Ok(conversation)
}

fn limits(body: &Value, head: &Head) -> Verdict {
    let max_tokens = body["max_tokens"].as_u64().unwrap_or(0);
    require!(max_tokens > 0, "`max_tokens` is required");
    let Some(thinking) = body.get("thinking") else { return Ok(()) };
    let kind = string(thinking, "type")?;
    match kind {
        "enabled" => {
            let budget = thinking["budget_tokens"].as_u64().unwrap_or(0);
            require!((1024..max_tokens).contains(&budget), "`budget_tokens` must be from 1024 and below `max_tokens`");
        }
        "adaptive" | "disabled" => require!(thinking.get("budget_tokens").is_none(), "{kind} thinking has no budget"),
        _ => return Err(format!("unknown thinking type {kind:?}")),
    }
    require!(kind == "disabled" || body.get("temperature").is_none(), "`temperature` cannot be set with thinking");
    if thinking.get("block_binding").is_some() {
        require!(kind != "disabled", "`block_binding` cannot be set with disabled thinking");
        let mut betas = head.header("anthropic-beta").unwrap_or_default().split(',');
        require!(betas.any(|beta| beta.trim() == BINDING_BETA), "`block_binding` needs the beta {BINDING_BETA}");
    }
    Ok(())
}

fn cache_markers(items: &Value) -> usize {
    let within = |item: &Value| usize::from(item.get("cache_control").is_some()) + cache_markers(&item["content"]);
    items.as_array().into_iter().flatten().map(within).sum()
}

fn user(conversation: &mut Conversation, content: &[Value]) -> Verdict {
    for block in content {
        match string(block, "type")? {
            "text" => conversation.user(string(block, "text")?)?,
            "image" => {
                image(block)?;
                conversation.user_image()?;
            }
            "tool_result" => result(conversation, block)?,
            kind => return Err(format!("unknown user block {kind:?}")),
        }
    }
    conversation.all_answered()
}

fn result(conversation: &mut Conversation, result: &Value) -> Verdict {
    let content = blocks(result, "content", "text")?;
    let (mut texts, mut images) = (Vec::new(), 0);
    for block in &content {
        if block["type"] == "image" {
            require!(result["is_error"] != true, "an error result holds only text");
            image(block)?;
            images += 1;
        } else {
            texts.push(not_blank("result text", string(block, "text")?)?);
        }
    }
    conversation.result(string(result, "tool_use_id")?, &texts, images)
}

fn image(block: &Value) -> Verdict {
    let media_type = string(&block["source"], "media_type")?;
    let known = ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&media_type);
    require!(known, "unsupported image type {media_type:?}");
    string(&block["source"], "data").map(drop)
}

fn assistant(conversation: &mut Conversation, content: &[Value], issued: &Issued) -> Verdict {
    conversation.all_answered()?;
    let is_reasoning = |block: &&Value| block["type"] == "thinking" || block["type"] == "redacted_thinking";
    let leading_reasoning = json!(content.iter().take_while(is_reasoning).collect::<Vec<_>>());
    for block in content {
        match string(block, "type")? {
            "text" => conversation.assistant(not_blank("assistant text", string(block, "text")?)?),
            "thinking" => {
                let signature = block["signature"].as_str().unwrap_or_default();
                require!(!signature.is_empty(), "a thinking block is unsigned");
                issued.verify(signature, &leading_reasoning)?;
            }
            "redacted_thinking" => issued.verify(string(block, "data")?, &leading_reasoning)?,
            "tool_use" => {
                require!(block["input"].is_object(), "a call's `input` must be an object");
                conversation.call(string(block, "id")?, 64, string(block, "name")?)?;
            }
            kind => return Err(format!("unknown assistant block {kind:?}")),
        }
    }
    Ok(())
}
