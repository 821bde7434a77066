//! Servers' prompts, which the user calls like templates: `/mcp__server__prompt first name=second`.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::config::profile::Kind;
use crate::error::Error;
use crate::grant::Grant;
use crate::mcp::content::Gathered;
use crate::mcp::definition::{Definition, identifier};
use crate::mcp::{PREFIX, Servers};
use crate::resources::front_matter::one_line;
use crate::{api, slash};

const MAX_DESCRIPTION_CHARS: usize = 200;

#[derive(Deserialize)]
pub(super) struct Prompt {
    #[serde(skip)]
    pub command: String,
    name: String,
    description: Option<String>,
    arguments: Option<Vec<Argument>>,
}

#[derive(Deserialize)]
struct Argument {
    name: String,
    required: Option<bool>,
}

pub(super) fn admitted(listed: Vec<Value>, definition: &Definition, grant: &Grant) -> Vec<Prompt> {
    let prompts = listed.into_iter().flat_map(serde_json::from_value::<Prompt>);
    let named = prompts.map(|prompt| Prompt { command: definition.prefix() + &identifier(&prompt.name), ..prompt });
    named.filter(|prompt| grant.profile().is_none_or(|it| it.admits(Kind::Prompts, &[&prompt.command]))).collect()
}

impl Prompt {
    /// Words that name no argument fill the others in order, and the last takes all that are left.
    fn fill(&self, typed: &str) -> Result<Map<String, Value>, Error> {
        let wanted = self.arguments.as_deref().unwrap_or_default();
        let (mut filled, mut loose) = (Map::new(), Vec::new());
        for word in crate::resources::arguments::split(typed) {
            match word.split_once('=').filter(|(name, _)| wanted.iter().any(|argument| argument.name == *name)) {
                Some((name, value)) => _ = filled.insert(name.into(), value.into()),
                None => loose.push(word),
            }
        }
        let open: Vec<_> = wanted.iter().filter(|argument| !filled.contains_key(&argument.name)).collect();
        for (at, argument) in open.iter().enumerate().take(loose.len()) {
            let end = if at + 1 == open.len() { loose.len() } else { at + 1 };
            filled.insert(argument.name.clone(), loose[at..end].join(" ").into());
        }
        let missing = open.iter().skip(loose.len()).find(|argument| argument.required == Some(true));
        let message = match missing {
            Some(argument) => format!("/{} needs `{}`", self.command, argument.name),
            None if open.is_empty() && !loose.is_empty() => format!("/{} takes no more arguments", self.command),
            None => return Ok(filled),
        };
        let names: String = wanted.iter().map(|argument| format!(" <{}>", argument.name)).collect();
        Err(Error::usage(message, format!("type /{}{names}", self.command)))
    }
}

impl Servers {
    /// The name and description of each prompt.
    pub(crate) fn commands(&self) -> Vec<(String, String)> {
        let catalogs: Vec<_> = self.connections.iter().map(|connection| connection.catalog()).collect();
        let about =
            |prompt: &Prompt| one_line(prompt.description.as_deref().unwrap_or_default(), MAX_DESCRIPTION_CHARS);
        catalogs.iter().flat_map(|it| &it.prompts).map(|prompt| (prompt.command.clone(), about(prompt))).collect()
    }

    /// Whether the text calls a server's prompt. Arguments that are known not to fit are refused at once.
    pub(crate) fn is_called_by(&self, text: &str) -> Result<bool, Error> {
        let Some((command, words)) = slash::split(text).filter(|(command, _)| command.starts_with(PREFIX)) else {
            return Ok(false);
        };
        for catalog in self.behind(command).map(|connection| connection.catalog()) {
            catalog.prompts.iter().find(|it| it.command == command).map(|it| it.fill(words)).transpose()?;
        }
        Ok(true)
    }

    /// Replaces a call of a server's prompt with what the server says.
    pub(crate) async fn expand(
        &self,
        mut typed: api::Prompt,
        cancel: &CancellationToken,
    ) -> Result<api::Prompt, Error> {
        let call = std::mem::take(&mut typed.text);
        let (command, words) = slash::split(&call).unwrap_or_default();
        let mut failure = Error::usage(format!("there is no prompt /{command}"), "`pi mcp list` lists them");
        for connection in self.behind(command) {
            if let Some(Err(error)) = cancel.run_until_cancelled(connection.requester()).await {
                failure = Error { message: format!("MCP server {}: {error}", connection.definition.name), ..error };
            }
            let catalog = connection.catalog();
            let Some(prompt) = catalog.prompts.iter().find(|prompt| prompt.command == command) else { continue };
            let params = json!({"name": prompt.name, "arguments": prompt.fill(words)?});
            let answer = connection.ask("prompts/get", params, cancel).await;
            let answer = answer.map_err(|reason| Error::failed(reason, "check the arguments, and try again"))?;
            let mut gathered = Gathered::default();
            for message in answer["messages"].as_array().into_iter().flatten() {
                gathered.add(&message["content"], &connection.definition.name, None);
            }
            typed.text = gathered.texts.join("\n\n");
            // Or the session would take the server's words for a call of a template or a command.
            if typed.text.starts_with('/') {
                typed.text.insert(0, ' ');
            }
            typed.images.extend(gathered.images);
            self.secrets.mask(&mut typed.text);
            return Ok(typed);
        }
        Err(failure)
    }
}
