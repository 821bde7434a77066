//! Between the protocol's content and pi's.

use std::path::PathBuf;

use agent_client_protocol_schema::v1 as acp;
use ai::Content;
use coding_agent::Error;
use coding_agent::api::{Attachment, Prompt};
use coding_agent::mcp::{Address, Server};
use reqwest::Url;

use crate::remote;

/// An editor cuts a sentence at each mention of a file, so the file's name is put back in its place.
pub(super) fn prompt(blocks: Vec<acp::ContentBlock>) -> Result<Prompt, Error> {
    let mut prompt = Prompt::default();
    let unsupported =
        || Error::usage("the prompt holds audio, or content of an unknown kind", "send text, images or files");
    let mut follows_text = false;
    for block in blocks {
        let is_text = matches!(block, acp::ContentBlock::Text(_));
        let words = match block {
            acp::ContentBlock::Text(text) => text.text,
            acp::ContentBlock::Image(image) => {
                prompt.images.push(remote::image(&image.data)?);
                continue;
            }
            acp::ContentBlock::ResourceLink(link) => name(&link.uri).display().to_string(),
            acp::ContentBlock::Resource(embedded) => {
                let (path, bytes) = match embedded.resource {
                    acp::EmbeddedResourceResource::TextResourceContents(file) => (name(&file.uri), file.text.into()),
                    acp::EmbeddedResourceResource::BlobResourceContents(file) => {
                        (name(&file.uri), remote::decode(&file.blob)?)
                    }
                    _ => return Err(unsupported()),
                };
                prompt.attachments.push(Attachment { path: Some(path.clone()), bytes });
                path.display().to_string()
            }
            _ => return Err(unsupported()),
        };
        if prompt.text.ends_with(|c: char| !c.is_whitespace()) && !words.starts_with(char::is_whitespace) {
            prompt.text.push(if is_text && follows_text { '\n' } else { ' ' });
        }
        prompt.text += &words;
        follows_text = is_text;
    }
    Ok(prompt)
}

/// A whole local file goes by its path. A selection keeps its fragment, and so is not taken for the file.
fn name(uri: &str) -> PathBuf {
    let path = Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(|url| {
        let fragment = url.fragment().map(|fragment| format!("#{fragment}")).unwrap_or_default();
        Some(format!("{}{fragment}", url.to_file_path().ok()?.display()))
    });
    path.unwrap_or_else(|| uri.into()).into()
}

pub(super) fn block(part: &Content) -> acp::ContentBlock {
    match part {
        Content::Text { text } => text.into(),
        Content::Image(image) => acp::ContentBlock::Image(acp::ImageContent::new(&image.data, &image.mime_type)),
    }
}

/// Editors render Markdown, and output or a command must not pass for anything else.
pub(super) fn verbatim(text: &str) -> acp::ToolCallContent {
    coding_agent::markdown::fenced(text).into()
}

/// `None` for a transport that pi did not offer.
pub(super) fn server(server: acp::McpServer) -> Option<Server> {
    Some(match server {
        acp::McpServer::Stdio(acp::McpServerStdio { name, command, args, env, .. }) => {
            let env = env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            Server { name, address: Address::Stdio { command: command.to_string_lossy().into(), args, env } }
        }
        acp::McpServer::Http(acp::McpServerHttp { name, url, headers, .. }) => {
            let headers = headers.into_iter().map(|header| (header.name, header.value)).collect();
            Server { name, address: Address::Http { url, headers } }
        }
        _ => return None,
    })
}
