//! Small tasks that show what a model can do. Each hinges on a random word, and no tool in them ever runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ai::{
    Api, AssistantMessage, Content, Context, Conversation, Failure, FailureKind, Message, Model, StopReason, Target,
    ThinkingLevel, ToolSpec, Transport, Usage,
};
use serde_json::{Map, Value, json};

use crate::config::Settings;
use crate::error::Error;
use crate::models::{Choice, ModelRegistry};

const SYSTEM: &str = "You are a coding assistant. Do exactly what is asked.";
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// A reply that takes less was written before any of it was sent.
const MIN_STREAM: Duration = Duration::from_millis(10);
const OUTPUT_TOKENS: u64 = 256;
/// Some models cannot be told not to think.
const OUTPUT_TOKENS_WITH_THINKING: u64 = 4096;

pub(super) struct Trials<'a> {
    transport: &'a Transport,
    pub target: Target,
    pub usage: Usage,
    /// The tokens of all summaries, and the time that they took to stream.
    pub prose: (u64, Duration),
}

impl ModelRegistry {
    pub(super) async fn trials(&self, model: &Model, settings: &Settings) -> Result<Trials<'_>, Error> {
        self.host_state.require_writable()?;
        let mut model = model.clone();
        let limit = if model.reasoning { OUTPUT_TOKENS_WITH_THINKING } else { OUTPUT_TOKENS };
        model.max_tokens = model.max_tokens.min(limit);
        // Reasoning models, and the newest on other wires, refuse a temperature.
        if model.api == Api::Chat && !model.reasoning {
            model.sampling_params.entry("temperature").or_insert(0.into());
        }
        let choice = Choice { model: model.into(), wanted_thinking: Some(ThinkingLevel::Off) };
        let target = self.target(&choice, settings).await?;
        Ok(Trials { transport: &self.transport, target, usage: Usage::default(), prose: (0, Duration::ZERO) })
    }
}

impl Trials<'_> {
    /// Even rounds ask for one tool and odd rounds for another, so that the model has to choose.
    pub(super) async fn call(&mut self, round: u32) -> Result<bool, Failure> {
        let word = random_word();
        let (tool, key, value, prompt) = match round % 2 {
            0 => ("read", "path", format!("{word}.txt"), format!("Read the file {word}.txt")),
            _ => ("echo", "text", word.clone(), format!("Use the echo tool to echo this text: {word}")),
        };
        let arguments = self.arguments_for(tool, prompt).await?;
        Ok(arguments[key].as_str().is_some_and(|given| given.trim_start_matches("./") == value))
    }

    pub(super) async fn edit(&mut self) -> Result<bool, Failure> {
        let file = |name: &str| format!("[server]\nhost = \"localhost\"\nname = \"{name}\"\nport = 8080\n");
        let (old, new) = (random_word(), random_word());
        let prompt = format!("The file app.toml holds:\n\n{}\nEdit it to change the name to {new}.", file(&old));
        let arguments = self.arguments_for("edit", prompt).await?;
        let edited = arguments["edits"].as_array().into_iter().flatten().try_fold(file(&old), |text, edit| {
            let (from, to) = (edit["oldText"].as_str()?, edit["newText"].as_str()?);
            (text.matches(from).count() == 1).then(|| text.replacen(from, to, 1))
        });
        Ok(arguments["path"].as_str().is_some_and(|path| path.ends_with("app.toml")) && edited == Some(file(&new)))
    }

    /// A summary has to keep the one fact that matters, and to be much shorter than its source.
    pub(super) async fn summarise(&mut self) -> Result<bool, Failure> {
        let word = random_word();
        let routine = |parts: [&str; 5]| {
            parts.map(|part| format!("I read the {part} module and ran its tests. They passed, so I left it alone.\n"))
        };
        let log = format!(
            "{}The upload test fails. The cause is a typo in the function {word}, which still has to be fixed.\n{}",
            routine(["parser", "cache", "router", "logging", "config"]).concat(),
            routine(["search", "export", "billing", "session", "theme"]).concat(),
        );
        let prompt = format!(
            "<log>\n{log}</log>\n\nSummarise this work log in two sentences for a colleague who takes over. \
             Keep the exact name of anything that still needs work."
        );
        let (reply, streamed) = self.ask(&[], prompt).await?;
        let summary = reply.text();
        let tokens = if reply.usage.output > 0 { reply.usage.output } else { summary.len() as u64 / 4 };
        self.prose = (self.prose.0 + tokens, self.prose.1 + streamed);
        Ok(reply.stop_reason == StopReason::Stop && summary.contains(&word) && summary.len() < log.len() * 2 / 3)
    }

    /// Those of the first call, repaired as they would be at work. Null unless it is a sound call of this tool.
    async fn arguments_for(&mut self, tool: &str, prompt: String) -> Result<Value, Failure> {
        let tools = tools();
        let (reply, _) = self.ask(&tools, prompt).await?;
        let call = reply.tool_calls().next().filter(|call| call.name == tool && call.malformed.is_none());
        let spec = tools.iter().find(|spec| spec.name == tool).filter(|_| reply.stop_reason == StopReason::ToolUse);
        let fitted =
            call.zip(spec).map(|(call, spec)| agent::arguments::conform(&spec.parameters, call.arguments.clone()));
        Ok(fitted.and_then(Result::ok).map(|(arguments, _)| arguments).unwrap_or_default())
    }

    /// The reply, and the time from its first word to its last. If it came all at once, from the request.
    async fn ask(&mut self, tools: &[ToolSpec], prompt: String) -> Result<(AssistantMessage, Duration), Failure> {
        let messages = [Arc::new(Message::user(vec![Content::text(prompt)]))];
        let context = Context { system: SYSTEM, tools, messages: &messages, cache_key: "trial" };
        let mut response = Conversation::default().send(self.transport, self.target.clone(), context);
        let (asked, mut first_word) = (Instant::now(), None);
        let heard = tokio::time::timeout(TIME_LIMIT, async {
            while response.next().await.is_some() {
                first_word.get_or_insert_with(Instant::now);
            }
        });
        heard.await.map_err(|_| Failure {
            kind: FailureKind::Transient,
            message: format!("{} did not finish a short reply in {} s", self.target.model, TIME_LIMIT.as_secs()),
            hint: "try again when its server is less busy".into(),
            retry_after: None,
        })?;
        let (reply, failure) = response.finish();
        self.usage += reply.usage;
        let streamed = first_word.map(|at| at.elapsed()).filter(|time| *time >= MIN_STREAM);
        failure.map_or(Ok((reply, streamed.unwrap_or_else(|| asked.elapsed()))), Err)
    }
}

fn tools() -> [ToolSpec; 3] {
    let object = |fields: &[(&str, &Value)]| {
        let properties: Map<_, _> = fields.iter().map(|(name, schema)| (name.to_string(), (*schema).clone())).collect();
        json!({"type": "object", "properties": properties, "required": properties.keys().collect::<Vec<_>>()})
    };
    let text = &json!({"type": "string"});
    let edits = &json!({"type": "array", "items": object(&[("oldText", text), ("newText", text)])});
    [
        ("read", "Read a file.", object(&[("path", text)])),
        ("echo", "Print a text.", object(&[("text", text)])),
        ("edit", "Replace text in a file. Each oldText must occur once.", object(&[("path", text), ("edits", edits)])),
    ]
    .map(|(name, description, parameters)| ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters,
    })
}

fn random_word() -> String {
    format!("item_{}", fastrand::u32(10_000..100_000))
}
