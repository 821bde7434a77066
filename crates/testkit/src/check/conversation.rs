//! The rules that all wires share: legal tools, no blank text, and one result straight after each call.

use std::collections::HashSet;

use serde_json::Value;

use super::{Verdict, identifier};
use crate::request::Said;

/// A wire's reader reports each piece of a request here, in order.
#[derive(Default)]
pub(super) struct Conversation {
    pub(super) system: Vec<String>,
    pub(super) tools: Vec<String>,
    pub(super) said: Said,
    call_ids: HashSet<String>,
    unanswered: Vec<String>,
}

impl Conversation {
    pub(super) fn tool(&mut self, name: &str, schema: &Value) -> Verdict {
        tool_name(name)?;
        require!(!self.tools.iter().any(|other| other == name), "tool {name:?} is declared twice");
        for combinator in ["anyOf", "oneOf", "allOf"] {
            require!(schema.get(combinator).is_none(), "the schema of {name:?} has `{combinator}` at its root");
        }
        require!(schema["type"] == "object", "the schema of {name:?} must have type `object`");
        self.tools.push(name.into());
        Ok(())
    }

    pub(super) fn system(&mut self, text: &str) -> Verdict {
        self.system.push(not_blank("system text", text)?.into());
        Ok(())
    }

    pub(super) fn user(&mut self, text: &str) -> Verdict {
        self.all_answered()?;
        self.said.user.push(not_blank("user text", text)?.into());
        Ok(())
    }

    pub(super) fn user_image(&mut self) -> Verdict {
        self.all_answered()?;
        self.said.images += 1;
        Ok(())
    }

    pub(super) fn assistant(&mut self, text: &str) {
        if !text.is_empty() {
            self.said.assistant.push(text.into());
        }
    }

    pub(super) fn call(&mut self, id: &str, id_limit: usize, name: &str) -> Verdict {
        identifier("call id", id, id_limit)?;
        require!(self.call_ids.insert(id.into()), "call id {id:?} is used twice");
        tool_name(name)?;
        self.unanswered.push(id.into());
        Ok(())
    }

    /// A call that its result names by tool, as Gemini's once did.
    pub(super) fn call_without_id(&mut self, name: &str) -> Verdict {
        tool_name(name)?;
        self.unanswered.push(name.into());
        Ok(())
    }

    pub(super) fn result(&mut self, id: &str, texts: &[&str], images: usize) -> Verdict {
        let Some(at) = self.unanswered.iter().position(|call| call == id) else {
            return Err(format!("result {id:?} answers no open call"));
        };
        self.unanswered.remove(at);
        let text = texts.join("\n");
        require!(images > 0 || !text.trim().is_empty(), "result {id:?} is blank");
        self.said.results.push(text);
        self.said.images += images;
        Ok(())
    }

    pub(super) fn all_answered(&self) -> Verdict {
        require!(self.unanswered.is_empty(), "calls {:?} are not directly followed by their results", self.unanswered);
        Ok(())
    }
}

pub(super) fn not_blank<'a>(what: &str, text: &'a str) -> Verdict<&'a str> {
    require!(!text.trim().is_empty(), "{what} is blank");
    Ok(text)
}

fn tool_name(name: &str) -> Verdict {
    identifier("tool name", name, 64)?;
    require!(
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'),
        "tool name {name:?} must start with a letter or `_`"
    );
    Ok(())
}
