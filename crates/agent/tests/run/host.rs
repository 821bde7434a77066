//! A host that keeps everything in memory.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ai::{Content, Message, Target, ThinkingLevel, ToolProtocol};
use pirs_agent::event::RunEvent;
use pirs_agent::host::{Host, Plan, Recovery};
use pirs_agent::queue::{Queue, Waiting};
use pirs_agent::retry::RetryPolicy;
use pirs_agent::run::{Outcome, Run};
use pirs_agent::tree::Preamble;
use serde_json::{Value, json};
use testkit::{Reply, Server, Wire};
use tokio_util::sync::CancellationToken;

use crate::toys::{Log, toys};

pub(crate) struct Memory {
    pub server: Server,
    pub committed: Mutex<Vec<Arc<Message>>>,
    pub events: Mutex<Vec<Value>>,
    /// Commits fail once this many have been made.
    pub capacity: usize,
    /// The run is cancelled at the first event of this type.
    pub cancel_at: &'static str,
    pub queues: Mutex<[Waiting; 2]>,
    log: Log,
    cancel: CancellationToken,
}

impl Memory {
    pub(crate) fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let (server, (committed, events, queues, log, cancel)) = (Server::start(), Default::default());
        server.says(replies);
        Self { server, committed, events, capacity: usize::MAX, cancel_at: "", queues, log, cancel }
    }

    pub(crate) async fn run(&self) -> Result<Outcome, &'static str> {
        let prompt = Arc::new(user("go"));
        self.commit(prompt.clone()).await?;
        let mut run = Run {
            host: self,
            transport: &Default::default(),
            conversation: &mut Default::default(),
            cache_key: "key",
            cancel: &self.cancel,
            history: vec![prompt],
        };
        tokio::time::timeout(Duration::from_secs(30), run.answer(1)).await.expect("the run is stuck")
    }

    pub(crate) fn log(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }

    /// The text of each committed message.
    pub(crate) fn transcript(&self) -> Vec<String> {
        let text = |message: &Arc<Message>| {
            message.as_assistant().map_or_else(|| Content::joined(message.input()).into(), |reply| reply.text())
        };
        self.committed.lock().unwrap().iter().map(text).collect()
    }
}

pub(crate) fn user(text: &str) -> Message {
    Message::user(vec![Content::text(text)])
}

impl Host for Memory {
    type Error = &'static str;

    async fn recover(&self, failure: &ai::Failure, attempt: u32) -> Recovery {
        let (delay, max_requested_delay) = (Duration::from_millis(1), Duration::MAX);
        RetryPolicy { max_retries: 2, base_delay: delay, max_delay: delay, max_requested_delay }
            .recovery(failure, attempt)
    }

    async fn plan(&self, _: &mut Vec<Arc<Message>>) -> Result<Plan, Self::Error> {
        let wire = Wire::Anthropic;
        let model = json!({"provider": "test", "id": "m", "api": wire.api(), "baseUrl": self.server.base_url(wire)});
        let target = Target {
            model: serde_json::from_value(model).unwrap(),
            credentials: Default::default(),
            thinking: ThinkingLevel::Off,
            thinking_budget: 0,
            tool_protocol: ToolProtocol::Native,
        };
        let tools = toys(&self.log);
        let preamble =
            Preamble { system: "Play.".into(), tools: tools.iter().map(|tool| tool.spec().clone()).collect() };
        Ok(Plan { target, preamble: preamble.into(), tools })
    }

    async fn commit(&self, message: Arc<Message>) -> Result<(), Self::Error> {
        let mut committed = self.committed.lock().unwrap();
        (committed.len() < self.capacity).then(|| committed.push(message)).ok_or("full")
    }

    async fn emit(&self, event: RunEvent) {
        if let RunEvent::MessageEnd { message } = &event {
            assert_eq!(self.committed.lock().unwrap().last(), Some(message), "told of before it was committed");
        }
        let event = json!(event);
        if event["type"] == self.cancel_at {
            self.cancel.cancel();
        }
        self.events.lock().unwrap().push(event);
    }

    /// What a test has queued arrives while the first reply does.
    async fn take(&self, queue: Queue) -> Vec<Message> {
        if self.server.requests().is_empty() {
            return Vec::new();
        }
        self.queues.lock().unwrap()[queue as usize].take()
    }
}
