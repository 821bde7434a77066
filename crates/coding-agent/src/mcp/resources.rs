//! The tools that list and read servers' resources.

use std::sync::{Arc, LazyLock};

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mcp::Toolbox;
use crate::mcp::connection::Connection;

/// Each tool, its method, and the key of the list that it answers with.
static KINDS: LazyLock<[(ToolSpec, &str, &str); 3]> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let spec = |name: &str, description: &str, parameters| ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters,
    };
    let listing = json!({"type": "object", "properties": {"server": text}});
    let reading = json!({"type": "object", "properties": {"server": text, "uri": text}, "required": ["server", "uri"]});
    let templates = spec("list_mcp_resource_templates", "List the patterns of MCP resources' URIs.", listing.clone());
    [
        (spec("list_mcp_resources", "List the resources of MCP servers.", listing), "resources/list", "resources"),
        (templates, "resources/templates/list", "resourceTemplates"),
        (spec("read_mcp_resource", "Read a resource of an MCP server.", reading), READ, "contents"),
    ]
});
const READ: &str = "resources/read";

#[derive(Deserialize)]
struct Arguments {
    server: Option<String>,
    uri: Option<String>,
}

struct Resources {
    toolbox: Toolbox,
    spec: &'static ToolSpec,
    method: &'static str,
    key: &'static str,
}

pub(super) fn tools(toolbox: &Toolbox) -> impl Iterator<Item = Box<dyn Tool>> {
    KINDS.iter().map(|(spec, method, key)| Box::new(Resources { toolbox: toolbox.clone(), spec, method, key }) as _)
}

impl Resources {
    async fn servers(&self, name: Option<&str>, call: &Call) -> Result<Vec<&Arc<Connection>>, ToolError> {
        let servers = &self.toolbox.servers;
        let mut chosen = match name {
            Some(name) => {
                let connection = servers.named(name).map_err(|error| error.message)?;
                let requester = call.cancel.run_until_cancelled(connection.requester()).await.ok_or("Cancelled.")?;
                requester.map(|_| vec![connection]).map_err(|error| connection.describe(&error))?
            }
            None => self.toolbox.gather(call).await.map(|()| servers.connections.iter().collect())?,
        };
        chosen.retain(|connection| connection.catalog().has_resources);
        if chosen.is_empty() { Err("There are no resources there that you may use.".into()) } else { Ok(chosen) }
    }

    /// A line of JSON for each item.
    async fn list(&self, connection: &Connection, call: &Call) -> String {
        let listed = async { connection.requester().await?.list(self.method, self.key, &call.cancel).await };
        let items = match listed.await {
            Ok(items) => items,
            Err(error) => return connection.describe(&error) + "\n",
        };
        // Those are pages for an application to draw.
        let is_for_models = |item: &&Value| !item["uri"].as_str().is_some_and(|uri| uri.starts_with("ui://"));
        let line = |item: &Value| {
            let mut shown = json!({"server": connection.definition.name});
            for key in ["uri", "uriTemplate", "name", "description", "mimeType"] {
                item.get(key).into_iter().for_each(|value| shown[key] = value.clone());
            }
            format!("{shown}\n")
        };
        items.iter().filter(is_for_models).map(line).collect()
    }
}

impl Tool for Resources {
    fn spec(&self) -> &ToolSpec {
        self.spec
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let Arguments { server, uri } = call.parse()?;
            let servers = self.servers(server.as_deref(), &call).await?;
            if self.method != READ {
                let lists = join_all(servers.iter().map(|connection| self.list(connection, &call))).await;
                return Ok(self.toolbox.text(&call, lists.concat()).await);
            }
            match servers[0].ask(READ, json!({"uri": uri}), &call.cancel).await {
                Ok(read) => {
                    let contents = read[self.key].as_array().cloned().unwrap_or_default();
                    Ok(self.toolbox.output(&call, &servers[0].definition.name, contents).await)
                }
                Err(reason) => Err(ToolError(self.toolbox.text(&call, reason).await)),
            }
        })
    }
}
