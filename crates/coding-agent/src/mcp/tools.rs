//! Servers' tools as a session's own.

use std::collections::HashSet;
use std::sync::Arc;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde_json::{Value, json};

use crate::api::{ApprovalRequest, Rule};
use crate::config::SandboxMode;
use crate::grant::Grant;
use crate::mcp::catalog::OfferedTool;
use crate::mcp::connection::Connection;
use crate::mcp::content::Gathered;
use crate::mcp::definition::Exposure;
use crate::mcp::search::{Gateway, Search};
use crate::mcp::{Servers, resources};
use crate::tools::bash::Shell;

/// OpenAI and Azure refuse a request with over 128 tools, and pi has some of its own.
const MAX_DIRECT: usize = 100;

/// Wraps a tool in whatever every call of the session passes through.
type Dress = Arc<dyn Fn(Box<dyn Tool>) -> Box<dyn Tool> + Send + Sync>;

/// What the tools are made from.
#[derive(Clone)]
pub(crate) struct Toolbox {
    pub servers: Arc<Servers>,
    pub grant: Arc<Grant>,
    /// Its logs take what is too long for a result.
    pub shell: Arc<Shell>,
    pub dress: Dress,
}

struct Remote {
    toolbox: Toolbox,
    connection: Arc<Connection>,
    offer: Arc<OfferedTool>,
}

impl Toolbox {
    /// The tools that requests declare. The others are reached through two that never change.
    pub(crate) fn declared(&self) -> Vec<Box<dyn Tool>> {
        let (mut tools, mut names, mut searched) = (Vec::<Box<dyn Tool>>::new(), HashSet::new(), Vec::new());
        let mut shows_resources = false;
        for connection in &self.servers.connections {
            let (definition, catalog) = (&connection.definition, connection.catalog());
            // The servers `a` and `a__b` can both come to `mcp__a__b__c`.
            let direct = catalog.tools.iter().filter(|offer| offer.is_direct && names.insert(offer.spec.name.clone()));
            let (direct, room): (Vec<_>, _) = (direct.collect(), MAX_DIRECT - tools.len());
            tools.extend(direct.iter().take(room).map(|offer| self.remote(connection, offer)));
            let has_others = direct.len() > room || catalog.tools.iter().any(|offer| !offer.is_direct);
            shows_resources |= catalog.has_resources && definition.exposure == Exposure::Direct;
            if definition.may_expose(Exposure::Deferred) || has_others {
                searched.push(&**definition);
            }
        }
        tools.extend(shows_resources.then(|| resources::tools(self)).into_iter().flatten());
        tools.extend((!searched.is_empty()).then(|| Box::new(Search::new(self.clone(), &searched)) as _));
        let mut tools: Vec<_> = tools.into_iter().map(&*self.dress).collect();
        // It dresses the tool that it runs, so that gates see that one's name.
        tools.extend((!searched.is_empty()).then(|| Box::new(Gateway::new(self.clone())) as _));
        tools
    }

    pub(super) fn remote(&self, connection: &Arc<Connection>, offer: &Arc<OfferedTool>) -> Box<dyn Tool> {
        Box::new(Remote { toolbox: self.clone(), connection: connection.clone(), offer: offer.clone() })
    }

    /// Off the thread that draws, since an image may have to be shrunk.
    pub(super) async fn output(&self, call: &Call, server: &str, blocks: Vec<Value>) -> Output {
        let (toolbox, server, limit) = (self.clone(), server.to_owned(), call.max_output_bytes);
        let content = tokio::task::spawn_blocking(move || {
            let (mut gathered, logs) = (Gathered::default(), &toolbox.shell.logs);
            blocks.iter().for_each(|block| gathered.add(block, &server, Some(logs)));
            gathered.finish(limit, &toolbox.grant.secrets, logs)
        });
        Output { content: content.await.unwrap_or_default(), details: None }
    }

    pub(super) async fn text(&self, call: &Call, text: String) -> Output {
        self.output(call, "", vec![json!({"text": text})]).await
    }
}

impl Remote {
    async fn admit(&self, call: &Call) -> Result<(), String> {
        let (grant, name) = (&self.toolbox.grant, &self.offer.spec.name);
        if self.offer.is_read_only || grant.mode() != SandboxMode::ReadOnly {
            return Ok(());
        }
        let request = ApprovalRequest {
            action: format!("use {name}"),
            detail: format!("{:#}", call.arguments),
            reason: "The session is read-only, and the server does not say that this tool only reads.".into(),
            flag: "--sandbox workspace".into(),
            rules: vec![Rule::Tool { name: name.clone() }],
        };
        grant.approvals.ask(request, &call.cancel).await
    }
}

impl Tool for Remote {
    fn spec(&self) -> &ToolSpec {
        &self.offer.spec
    }

    fn is_read_only(&self) -> bool {
        self.offer.is_read_only
    }

    fn run(&self, call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            self.admit(&call).await?;
            let params = json!({"name": self.offer.own_name, "arguments": call.arguments});
            let mut result = match self.connection.ask("tools/call", params, &call.cancel).await {
                Ok(result) => result,
                Err(reason) => return Err(ToolError(self.toolbox.text(&call, reason).await)),
            };
            let is_error = result["isError"] == true;
            let blocks = match result.get_mut("content").map(Value::take) {
                Some(Value::Array(blocks)) if !blocks.is_empty() => blocks,
                None | Some(Value::Array(_) | Value::Null) => {
                    result.get("structuredContent").map(|it| json!({"text": it.to_string()})).into_iter().collect()
                }
                Some(other) => vec![other],
            };
            let output = self.toolbox.output(&call, &self.connection.definition.name, blocks).await;
            if is_error { Err(ToolError(output)) } else { Ok(output) }
        })
    }
}
