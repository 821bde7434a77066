//! Tools that stay out of the prompt. A search returns their schemas as an ordinary result, and one gateway runs them
//! all, so finding a tool never changes what requests declare.

use std::cmp::Reverse;
use std::time::Duration;

use agent::arguments;
use agent::tool::{BoxFuture, Call, GATEWAY, Output, Tool, ToolError};
use ai::ToolSpec;
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::mcp::definition::Definition;
use crate::mcp::{Toolbox, resources};
use crate::resources::front_matter::one_line;

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_SHOWN: usize = 5;
/// Beyond the best match, which is always shown.
const MAX_SHOWN_BYTES: usize = 10 << 10;
const MAX_NAMED: usize = 100;
const MAX_SUMMARY_CHARS: usize = 200;
const MAX_INSTRUCTION_CHARS: usize = 2000;

pub(super) struct Search {
    toolbox: Toolbox,
    spec: ToolSpec,
}

pub(super) struct Gateway {
    toolbox: Toolbox,
    spec: ToolSpec,
}

#[derive(Deserialize)]
struct Query {
    query: String,
}

#[derive(Deserialize)]
struct Invocation {
    name: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl Search {
    /// It says only what mcp.json does, so that a server's connecting changes nothing.
    pub(super) fn new(toolbox: Toolbox, servers: &[&Definition]) -> Self {
        let lines = servers.iter().map(|server| match &server.description {
            Some(about) => format!("\n- {}: {}", server.name, one_line(about, MAX_SUMMARY_CHARS)),
            None => format!("\n- {}", server.name),
        });
        let lead = format!("Find tools to run with {GATEWAY}, and their arguments, on these MCP servers:");
        let query = json!({"type": "string", "description": "Keywords, or the name of a server or a tool"});
        let parameters = json!({"type": "object", "properties": {"query": query}, "required": ["query"]});
        let description = lead + &lines.collect::<String>();
        Self { toolbox, spec: ToolSpec { name: "tool_search".into(), description, parameters } }
    }

    fn answer(&self, query: &str, limit: usize) -> String {
        let (mut candidates, mut notes, mut instructions) = (Vec::new(), Vec::new(), Vec::new());
        let mut with_resources = Vec::new();
        for connection in &self.toolbox.servers.connections {
            let (server, state) = (&connection.definition, connection.state());
            let about = server.description.as_deref().unwrap_or_default();
            let offers = state.catalog.tools.iter();
            candidates.extend(offers.map(|offer| (self.toolbox.remote(connection, offer), about.to_owned())));
            if state.catalog.has_resources {
                with_resources.push(server.name.as_str());
            }
            instructions.extend(state.catalog.instructions.clone().map(|text| (server.clone(), text)));
            match &state.requester {
                None => notes.push(format!("MCP server {} is still connecting.", server.name)),
                Some(Err(error)) => notes.push(connection.describe(error)),
                Some(Ok(_)) => {}
            }
        }
        if !with_resources.is_empty() {
            candidates.extend(resources::tools(&self.toolbox).map(|tool| (tool, with_resources.join(" "))));
        }
        let (mut lines, shown) = describe_matches(query, &candidates, MAX_SHOWN_BYTES.min(limit / 2));
        for (server, text) in instructions {
            if shown.iter().any(|name| name.starts_with(&server.prefix())) {
                lines.push(format!("The server {} says: {}", server.name, one_line(&text, MAX_INSTRUCTION_CHARS)));
            }
        }
        [lines, notes].concat().join("\n")
    }
}

/// A line for each of the best matches and one that names the others, and the names of the former. Each candidate
/// comes with what is said about its server.
fn describe_matches<'a>(
    query: &str,
    candidates: &'a [(Box<dyn Tool>, String)],
    mut room: usize,
) -> (Vec<String>, Vec<&'a str>) {
    let mut ranked: Vec<_> =
        candidates.iter().map(|(tool, about)| (relevance(query, tool.spec(), about), tool.spec())).collect();
    ranked.sort_by_key(|(relevance, _)| Reverse(*relevance));
    let names: Vec<_> = ranked.iter().map(|(_, spec)| spec.name.as_str()).collect();
    let matches = ranked.iter().take_while(|(relevance, _)| *relevance > 0).count();
    if names.is_empty() {
        return (vec!["There are no tools.".into()], names);
    } else if matches == 0 {
        return (vec![format!("Nothing matches. Search for one of these: {}", name_some(&names))], Vec::new());
    }
    let mut lines = Vec::new();
    for (_, ToolSpec { name, description, parameters }) in &ranked[..matches.min(MAX_SHOWN)] {
        let line = json!({"name": name, "description": description, "arguments": parameters}).to_string();
        if line.len() > room && !lines.is_empty() {
            break;
        }
        room = room.saturating_sub(line.len());
        lines.push(line);
    }
    let (shown, others) = names[..matches].split_at(lines.len());
    if !others.is_empty() {
        lines.push(format!("Search for these by name to see their arguments: {}", name_some(others)));
    }
    (lines, shown.into())
}

fn name_some(names: &[&str]) -> String {
    names[..names.len().min(MAX_NAMED)].join(", ") + if names.len() > MAX_NAMED { ", and more" } else { "" }
}

/// A word counts most in a tool's name, and least in what is said about its server.
fn relevance(query: &str, spec: &ToolSpec, about_server: &str) -> usize {
    let [query, name, description, about] = [query, &spec.name, &spec.description, about_server].map(str::to_lowercase);
    let weigh = |word: &str| {
        let stem = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
        let is_whole = name.split('_').any(|part| part == word);
        let hits =
            [(is_whole, 3), (name.contains(stem), 3), (description.contains(stem), 2), (about.contains(stem), 1)];
        hits.iter().filter(|(hit, _)| *hit).map(|(_, weight)| weight).sum::<usize>()
    };
    let is_named = query.split([' ', ',']).any(|word| name == word || name.ends_with(&format!("__{word}")));
    let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty() && *word != "mcp");
    words.map(weigh).sum::<usize>() + 10 * usize::from(is_named)
}

impl Tool for Search {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let Query { query } = call.parse()?;
            self.toolbox.gather(&call).await?;
            Ok(self.toolbox.text(&call, self.answer(&query, call.max_output_bytes)).await)
        })
    }
}

impl Toolbox {
    /// Waits a while for every server. One that failed may be back, or signed in to, by now.
    pub(super) async fn gather(&self, call: &Call) -> Result<(), ToolError> {
        let connections = &self.servers.connections;
        connections.iter().for_each(|each| each.revive());
        let settled = join_all(connections.iter().map(|each| each.settle(PATIENCE)));
        Ok(call.cancel.run_until_cancelled(settled).await.map(drop).ok_or("Cancelled.")?)
    }
}

impl Gateway {
    pub(super) fn new(toolbox: Toolbox) -> Self {
        let properties = json!({"name": {"type": "string"}, "arguments": {"type": "object"}});
        let parameters = json!({"type": "object", "properties": properties, "required": ["name"]});
        let description = "Run a tool that tool_search found.".into();
        Self { toolbox, spec: ToolSpec { name: GATEWAY.into(), description, parameters } }
    }

    async fn find(&self, name: &str) -> Result<Box<dyn Tool>, String> {
        let mut reason = format!("There is no tool named {name:?}. Use a name that tool_search gives.");
        for connection in self.toolbox.servers.behind(name) {
            let requester = connection.requester().await;
            connection.settle(PATIENCE).await;
            match (connection.catalog().tools.iter().find(|offer| offer.spec.name == name), requester) {
                (_, Err(error)) => reason = connection.describe(&error),
                (Some(offer), _) => return Ok(self.toolbox.remote(connection, offer)),
                (None, _) => {}
            }
        }
        resources::tools(&self.toolbox).find(|tool| tool.spec().name == name).ok_or(reason)
    }
}

impl Tool for Gateway {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        false
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let Invocation { name, arguments } = call.parse()?;
            let tool =
                call.cancel.run_until_cancelled(self.find(&name)).await.ok_or("Cancelled before it started.")??;
            (call.arguments, _) = arguments::conform(&tool.spec().parameters, arguments)?;
            (self.toolbox.dress)(tool).run(call).await
        })
    }
}
