//! What extensions learn of their session: by asking, and from its own events.

use ai::Model;
use serde_json::{Value, json};

use crate::api::SessionEvent;
use crate::error::Error;
use crate::resources::skills::Skill;
use crate::session::owner::Owner;
use crate::session::owner::extension_calls::{refusal, text};

impl Owner {
    pub(super) async fn answer_query(&mut self, method: &str, params: &Value) -> Result<Value, Error> {
        let registry = self.shared.registry.clone();
        let described = |model: &Model| {
            let mut description = describe(model);
            description["hasCredentials"] = registry.has_credentials(&model.provider).into();
            description
        };
        let skill = |skill: &Skill| json!({"name": skill.name, "description": skill.description});
        Ok(match method {
            "session/state" => json!({
                "id": self.journal.header.id,
                "name": self.journal.name(),
                "model": describe(&self.choice.model),
                "thinkingLevel": self.choice.thinking(&self.shared.config.settings),
                "isIdle": !self.turns.is_running(),
                "hasPendingMessages": self.queues.steering.iter().chain(self.queues.follow_up.iter()).next().is_some(),
                "activeTools": self.runtime.preamble.tools.iter().map(|tool| &tool.name).collect::<Vec<_>>(),
                "skills": Vec::from_iter(self.resources.skills.iter().map(skill)),
            }),
            "session/entries" => {
                json!(self.entries()?.get(params["from"].as_u64().unwrap_or(0) as usize..).unwrap_or_default())
            }
            "session/systemPrompt" => self.runtime.preamble.system.as_str().into(),
            "session/tools" => json!(self.all_tools()),
            "session/contextUsage" => {
                let status = self.status();
                let (tokens, window) = (status.context_tokens, status.context_window);
                json!({"tokens": tokens, "contextWindow": window, "percent": tokens as f64 * 100.0 / window.max(1) as f64})
            }
            "session/commands" => self.commands_for_extensions(),
            "models/find" => {
                let found = registry.get(&text(params, "provider"), &text(params, "id")).await;
                found.and_then(Result::ok).map(|model| described(&model)).into()
            }
            "models/list" => registry.available().await.iter().flatten().map(|model| described(model)).collect(),
            _ => return Err(refusal(format!("there is no method `{method}`"))),
        })
    }

    fn commands_for_extensions(&self) -> Value {
        let of_extensions = self.shared.extensions.commands().into_iter().map(
            |own| json!({"name": own.name, "description": own.description, "source": "extension", "path": own.path}),
        );
        let of_resources = self.resources.commands().into_iter().map(|(name, description)| {
            let source = if name.starts_with("skill:") { "skill" } else { "prompt" };
            json!({"name": name, "description": description, "source": source, "path": null})
        });
        of_extensions.chain(of_resources).collect()
    }

    pub(super) fn pass_to_extensions(&self, event: &SessionEvent) {
        let (extensions, leaf) = (&self.shared.extensions, self.journal.tree.leaf());
        match event {
            SessionEvent::ThinkingLevelChanged { level } => {
                extensions.announce("thinking_level_select", || json!({"level": level}))
            }
            SessionEvent::HistoryChanged => {
                extensions.announce("session_tree", || json!({"newLeafId": leaf.map(|leaf| &leaf.id)}))
            }
            SessionEvent::CompactionEnd { result: Some(result), .. } => {
                extensions.announce("session_compact", || json!({"compactionEntry": result}));
            }
            _ => {}
        }
    }

    pub(super) fn announce_model(&self, next: &Model) {
        let event = || json!({"model": describe(next), "previousModel": describe(&self.choice.model), "source": "set"});
        self.shared.extensions.announce("model_select", event);
    }
}

fn describe(model: &Model) -> Value {
    let Model { provider, id, name, reasoning, input, context_window, max_tokens, .. } = model;
    json!({
        "provider": provider, "id": id, "name": name, "reasoning": reasoning, "input": input,
        "contextWindow": context_window, "maxTokens": max_tokens,
    })
}
