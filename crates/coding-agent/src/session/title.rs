//! Has the cheap tier name a session, beside whatever else goes on. Any failure leaves it unnamed.

use std::sync::Arc;
use std::time::Duration;

use agent::excerpt;
use ai::{Content, Message, Model, StopReason, ThinkingLevel, Usage};
use tokio::task::JoinSet;

use crate::config::Tier;
use crate::models::Choice;
use crate::routing::Aptitude;
use crate::session::turn::Shared;

const SYSTEM: &str = "Give the request a title of at most six words. Do not answer it. Write only the title.";
const PROMPT_BYTES: usize = 2000;
const MAX_CHARS: usize = 60;
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Dropping it stops the request.
#[derive(Default)]
pub(super) struct Titler {
    /// It asks once at most.
    pub is_wanted: bool,
    asking: JoinSet<Option<Titled>>,
}

pub(super) struct Titled {
    /// `None` if the reply was of no use, which does not make it free.
    pub title: Option<String>,
    pub model: Arc<Model>,
    pub usage: Usage,
}

impl Titler {
    pub(super) fn ask(&mut self, shared: Arc<Shared>, prompt: String) {
        self.is_wanted = false;
        self.asking.spawn(async move { tokio::time::timeout(TIME_LIMIT, title(&shared, &prompt)).await.ok()? });
    }

    pub(super) async fn next(&mut self) -> Option<Titled> {
        self.asking.join_next().await?.ok()?
    }
}

async fn title(shared: &Shared, prompt: &str) -> Option<Titled> {
    let cheap = shared.registry.tier(&shared.router, Tier::Cheap, Aptitude::Summary).await?.ok()?;
    let choice = Choice { wanted_thinking: Some(ThinkingLevel::Off), ..cheap };

    let request = format!("<request>\n{}\n</request>", excerpt(prompt, PROMPT_BYTES));
    let messages = [Message::user(vec![Content::text(request)]).into()];
    let reply = shared.ask_aside(&choice, SYSTEM, &messages).await.ok()?;
    let text = reply.text();
    let line = text.trim().lines().next().unwrap_or_default();
    let line = line.trim_matches(|c: char| c.is_whitespace() || "\"'`*#.".contains(c));
    let title: String = line.chars().filter(|c| !c.is_control()).take(MAX_CHARS).collect();
    let title = (reply.stop_reason == StopReason::Stop && !title.is_empty()).then_some(title);
    Some(Titled { title, model: choice.model, usage: reply.usage })
}
