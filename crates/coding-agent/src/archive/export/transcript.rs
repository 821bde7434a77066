//! A session's current branch as people read it, before it is given a format.

use agent::tree::{EntryKind, Tree};
use ai::{AssistantMessage, Block, Content, Image, Message, ToolCall};
use serde_json::Value;

pub(super) struct Transcript {
    pub title: String,
    pub subtitle: String,
    pub sections: Vec<Section>,
}

/// What one speaker said without a break.
pub(super) struct Section {
    pub speaker: Speaker,
    pub parts: Vec<Part>,
}

#[derive(PartialEq)]
pub(super) enum Speaker {
    User,
    Model(String),
    Harness,
}

pub(super) enum Part {
    /// Shown as it was typed.
    Text(String),
    Markdown(String),
    /// Detail under a title, which a reader may skip.
    Aside(String, String),
    Image(Image),
}

impl Speaker {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::User => "User",
            Self::Model(name) => name,
            Self::Harness => "pi",
        }
    }
}

impl Transcript {
    pub(super) fn new(header: &Value, tree: &Tree) -> Self {
        let field = |name: &str| header[name].as_str().unwrap_or_default();
        let name = tree.entries().iter().rev().find_map(|entry| match &entry.kind {
            EntryKind::SessionInfo { name } => Some(name.clone()),
            _ => None,
        });
        let mut transcript = Self {
            title: name.flatten().unwrap_or_else(|| format!("Session {}", field("id"))),
            subtitle: format!("{} · {}", field("timestamp").split('T').next().unwrap_or_default(), field("cwd")),
            sections: Vec::new(),
        };
        for entry in tree.path().collect::<Vec<_>>().into_iter().rev() {
            if let EntryKind::Compaction(compaction) = &entry.kind {
                transcript.add(Speaker::Harness, vec![Part::Aside("Compacted".into(), compaction.summary.clone())]);
            }
            entry.kind.message().inspect(|message| transcript.add_message(message));
        }
        transcript
    }

    fn add_message(&mut self, message: &Message) {
        let text = Content::joined(message.input()).into_owned();
        let (speaker, mut parts) = match message {
            Message::User(_) => (Speaker::User, vec![Part::Text(text)]),
            Message::Assistant(reply) => (Speaker::Model(reply.model.clone()), parts_of(reply)),
            Message::Custom(note) => (Speaker::Harness, vec![Part::Aside(note.custom_type.clone(), text)]),
            Message::ToolResult(result) => {
                let title = format!("{} of {}", if result.is_error { "Error" } else { "Result" }, result.tool_name);
                let caller = self.sections.last().map(|section| section.speaker.name()).unwrap_or_default();
                (Speaker::Model(caller.into()), vec![Part::Aside(title, text)])
            }
        };
        parts.extend(message.input().iter().filter_map(|part| match part {
            Content::Image(image) => Some(Part::Image(image.clone())),
            Content::Text { .. } => None,
        }));
        self.add(speaker, parts);
    }

    fn add(&mut self, speaker: Speaker, parts: Vec<Part>) {
        match self.sections.last_mut() {
            Some(last) if last.speaker == speaker => last.parts.extend(parts),
            _ => self.sections.push(Section { speaker, parts }),
        }
    }
}

fn parts_of(reply: &AssistantMessage) -> Vec<Part> {
    let parts = reply.content.iter().filter_map(|block| match block {
        Block::Text { text, .. } | Block::Thinking { text, .. } if text.is_empty() => None,
        Block::Text { text, .. } => Some(Part::Markdown(text.clone())),
        Block::Thinking { text, .. } => Some(Part::Aside("Thinking".into(), text.clone())),
        Block::ToolCall(call) => Some(describe(call)),
    });
    parts.chain(reply.error_message.clone().map(|message| Part::Aside("Failed".into(), message))).collect()
}

fn describe(call: &ToolCall) -> Part {
    let plain = |value: &Value| value.as_str().map_or_else(|| format!("{value:#}"), Into::into);
    let subject = call.arguments.values().find_map(|value| value.as_str()?.lines().next()).unwrap_or_default();
    let arguments: Vec<_> = call.arguments.iter().map(|(name, value)| format!("{name}: {}", plain(value))).collect();
    Part::Aside(format!("{} {}", call.name, &subject[..subject.floor_char_boundary(80)]), arguments.join("\n"))
}
