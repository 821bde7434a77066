//! Turns a server's content into text and images that a model can be sent.

use std::io::Write;

use ai::{Content, Image};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::grant::Secrets;
use crate::images;
use crate::tools::bash::Logs;

const MAX_TEXT_BYTES: usize = 20 << 10;
const MAX_IMAGES: usize = 8;
const MAX_FILES: usize = 16;

#[derive(Default)]
pub(super) struct Gathered {
    pub texts: Vec<String>,
    pub images: Vec<Image>,
    files: usize,
}

impl Gathered {
    /// Takes a content block, or the contents of a resource. What is neither text nor an image goes to `logs`.
    pub(super) fn add(&mut self, block: &Value, server: &str, logs: Option<&Logs>) {
        let inner = block.get("resource").unwrap_or(block);
        let field = |name: &str| inner[name].as_str();
        let text = match (field("text"), field("data").or(field("blob")), field("uri")) {
            (Some(text), _, Some(uri)) if block["type"] == "resource" => format!("[Resource {uri}]\n{text}"),
            (Some(text), ..) => text.into(),
            (_, Some(data), _) => match self.add_binary(data, logs) {
                Ok(None) => return,
                Ok(Some(note)) | Err(note) => format!("[{}: {note}]", field("mimeType").unwrap_or("Binary data")),
            },
            (.., Some(uri)) => {
                let about = field("description").or(field("name")).unwrap_or_default();
                format!("[Resource {uri}, for read_mcp_resource on the server {server}] {about}")
            }
            _ => block.to_string(),
        };
        self.texts.push(text);
    }

    /// Says where it went, unless it is now among the images.
    fn add_binary(&mut self, data: &str, logs: Option<&Logs>) -> Result<Option<String>, String> {
        let bytes = BASE64_STANDARD.decode(data.trim()).map_err(|_| "left out, since it is not valid base64")?;
        if self.images.len() < MAX_IMAGES
            && let Some(image) = images::prepare(&bytes)?
        {
            self.images.push(image);
            return Ok(None);
        }
        self.files += 1;
        let logs = logs.filter(|_| self.files <= MAX_FILES).ok_or("left out")?;
        save(&bytes, "bin", logs).map(|path| Some(format!("{} bytes, saved in {path}", bytes.len())))
    }

    /// A long text loses its middle, and is kept whole in a file.
    pub(super) fn finish(self, limit: usize, secrets: &Secrets, logs: &Logs) -> Vec<Content> {
        let limit = limit.min(MAX_TEXT_BYTES);
        let mut text = self.texts.join("\n");
        // Before it is cut, since half a key would not be recognised.
        secrets.mask(&mut text);
        if text.len() > limit {
            let whole = save(text.as_bytes(), "txt", logs).map_or_else(|note| note, |path| format!("in {path}"));
            let (head, tail) = (limit / 2, text.len() - limit / 2);
            let cut = text.floor_char_boundary(head)..text.ceil_char_boundary(tail);
            text.replace_range(cut.clone(), &format!("\n[Truncated {} bytes. The whole text is {whole}]\n", cut.len()));
        } else if text.trim().is_empty() && self.images.is_empty() {
            text = "(no output)".into();
        }
        let text = (!text.trim().is_empty()).then(|| Content::text(text));
        text.into_iter().chain(self.images.into_iter().map(Content::Image)).collect()
    }
}

fn save(bytes: &[u8], extension: &str, logs: &Logs) -> Result<String, String> {
    let saved = logs.create_file(extension).and_then(|(mut file, path)| file.write_all(bytes).map(|()| path));
    saved.map(|path| path.display().to_string()).map_err(|error| format!("not saved: {error}"))
}
