//! A tool that an extension offers.

use std::pin::pin;
use std::sync::Arc;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::{Content, Message, ToolSpec};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc;

use crate::api::ApprovalRequest;
use crate::config::SandboxMode;
use crate::config::profile::Kind;
use crate::extension::offer::ToolEntry;
use crate::extension::peer::Patience;
use crate::extension::{Extensions, Peer};
use crate::grant::{Grant, Outcome};
use crate::images;
use crate::tools::bash::shorten;
use crate::tools::schema::portable;

/// A little more than upstream's helpers keep, which leaves room for their note on what was cut.
const MAX_TEXT_BYTES: usize = 56 << 10;

struct ExtensionTool {
    spec: ToolSpec,
    is_read_only: bool,
    peer: Arc<Peer>,
    extensions: Arc<Extensions>,
    grant: Arc<Grant>,
}

impl Extensions {
    /// Those that the flags and the profile admit. Of two with one name, the first is kept. One that borrows the
    /// parameters of a built-in tool is left out with that tool.
    pub(crate) fn tools(self: &Arc<Self>, grant: &Arc<Grant>, built_in: &[Box<dyn Tool>]) -> Vec<Box<dyn Tool>> {
        let spec_of = |name: &str| built_in.iter().map(|tool| tool.spec()).find(|spec| spec.name == name).cloned();
        let mut tools = Vec::<Box<dyn Tool>>::new();
        for peer in &self.peers {
            for ToolEntry { name, description, parameters, read_only } in peer.offer().tools.clone() {
                let is_admitted = self.selection.admits_added(&name)
                    && grant.profile().is_none_or(|profile| profile.admits(Kind::Tools, &[&name]));
                if is_admitted && tools.iter().all(|tool| tool.spec().name != name) {
                    let (peer, extensions, grant) = (peer.clone(), self.clone(), grant.clone());
                    let spec = match parameters["$builtIn"].as_str().map(spec_of) {
                        None => ToolSpec { name, description, parameters: portable(&parameters) },
                        Some(Some(own)) if description.is_empty() => ToolSpec { name, ..own },
                        Some(Some(own)) => ToolSpec { name, description, ..own },
                        Some(None) => continue,
                    };
                    tools.push(Box::new(ExtensionTool { spec, is_read_only: read_only, peer, extensions, grant }));
                }
            }
        }
        tools
    }

    pub(crate) fn tool_names(&self) -> Vec<String> {
        self.peers.iter().flat_map(|peer| peer.offer().tools.clone()).map(|tool| tool.name).collect()
    }

    /// Whether each of a turn's results asked for the run to end with it.
    pub(crate) fn ends_run(&self, results: &[Arc<Message>]) -> bool {
        let last_calls = std::mem::take(&mut self.state().last_calls);
        let is_last =
            |result: &Message| matches!(result, Message::ToolResult(end) if last_calls.contains(&end.tool_call_id));
        results.iter().all(|result| is_last(result))
    }
}

impl Outcome {
    /// Bounded, and with no image that a provider would refuse for the rest of the session.
    pub(super) fn checked(self) -> Self {
        let mut text = Output::text(Content::joined(&self.content));
        shorten(&mut text, MAX_TEXT_BYTES);
        let has_text = self.content.iter().any(|part| matches!(part, Content::Text { .. }));
        let images = self.content.iter().filter_map(|part| {
            let Content::Image(image) = part else { return None };
            let image = BASE64_STANDARD.decode(&image.data).ok().and_then(|bytes| images::prepare(&bytes).ok()?);
            Some(image.map_or(Content::text("(an image that cannot be read)"), Content::Image))
        });
        Self { content: text.content.into_iter().filter(|_| has_text).chain(images).collect(), ..self }
    }

    pub(super) fn into_result(self) -> Result<Output, ToolError> {
        let output = Output { content: self.content, details: self.details };
        if self.is_error { Err(ToolError(output)) } else { Ok(output) }
    }
}

impl From<Result<Output, ToolError>> for Outcome {
    fn from(result: Result<Output, ToolError>) -> Self {
        let is_error = result.is_err();
        let (Ok(Output { content, details }) | Err(ToolError(Output { content, details }))) = result;
        Self { content, details, is_error }
    }
}

impl Tool for ExtensionTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    fn run(&self, call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let name = &self.spec.name;
            if !self.is_read_only && self.grant.mode() == SandboxMode::ReadOnly {
                let request = ApprovalRequest {
                    action: format!("use the extension's tool {name}"),
                    detail: format!("{:#}", call.arguments),
                    reason: "The session is read-only, and this tool is not marked so.".into(),
                    rules: Vec::new(),
                    flag: "--sandbox workspace".into(),
                };
                self.grant.approvals.ask(request, &call.cancel).await?;
            }
            let (progress, mut updates) = mpsc::channel(4);
            let params = json!({"name": name, "toolCallId": call.id, "input": call.arguments});
            let mut running = pin!(self.peer.request("tool/call", params, Patience::Long, Some(progress)));
            let answer = loop {
                tokio::select! {
                    answer = &mut running => break answer,
                    Some(mut update) = updates.recv() => {
                        self.grant.secrets.mask_json(&mut update);
                        let Outcome { content, details, .. } = Outcome::deserialize(update).unwrap_or_default().checked();
                        _ = call.progress.try_send(Output { content, details });
                    }
                    () = call.cancel.cancelled() => {
                        return Err("Cancelled by the user while it ran; it may have had some effect.".into());
                    }
                }
            };
            let answer = answer.map_err(|fault| format!("The extension's tool failed: {}", fault.reason))?;
            if answer["terminate"] == true {
                self.extensions.state().last_calls.insert(call.id.clone());
            }
            let malformed = |error| format!("The extension's tool gave a malformed result: {error}.");
            Outcome::deserialize(answer).map_err(malformed)?.checked().into_result()
        })
    }
}
