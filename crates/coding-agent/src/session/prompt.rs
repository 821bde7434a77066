//! Turns what the user hands over into one message.

use std::path::Path;

use ai::{Content, Message};

use crate::api::{Attachment, Prompt};
use crate::error::Error;
use crate::images;
use crate::session::answer;
use crate::tools::files::SeenFiles;

/// Front ends stop reading here. It leaves room for a photograph, which is shrunk before it is sent.
pub const MAX_ATTACHMENT_BYTES: u64 = 32 << 20;
/// About two million tokens, which is more than any model's window.
const MAX_TEXT_BYTES: usize = 8 << 20;

pub(super) fn message(
    prompt: Prompt,
    cwd: &Path,
    seen: &SeenFiles,
    notices: &mut Vec<String>,
) -> Result<Message, Error> {
    let Prompt { text, mut images, attachments, output_schema } = prompt;
    let mut sections = Vec::new();
    for Attachment { path, bytes } in &attachments {
        let name = path.as_ref().map_or("stdin".into(), |path| path.display().to_string());
        let refuse = |reason: &str| {
            Error::usage(format!("cannot attach {name}: {reason}"), "attach text, or a PNG, JPEG, GIF or WebP image")
        };
        let content = match images::prepare(bytes).map_err(|reason| refuse(&reason))? {
            Some(image) => {
                images.push(image);
                "(attached as an image)".into()
            }
            None => {
                let (text, _, has_lost_letters) = encoding_rs::UTF_8.decode(bytes);
                if text.contains('\0') {
                    return Err(refuse("it is binary"));
                } else if has_lost_letters {
                    // Not refused, since a log or a diff may hold one stray byte.
                    notices.push(format!(
                        "{name} is not all UTF-8, so some of its letters are lost; convert it to keep them"
                    ));
                }
                text
            }
        };
        sections.push(match path {
            Some(_) => format!("<file name={name:?}>\n{}\n</file>", content.strip_suffix('\n').unwrap_or(&content)),
            None => content.trim_end().into(),
        });
    }
    sections.push(text);
    sections.retain(|section| !section.trim().is_empty());
    if sections.is_empty() && images.is_empty() {
        return Err(Error::usage(
            "the prompt is empty",
            "send some text; on the command line that is an argument or stdin, as in `pi -p \"explain this project\"`",
        ));
    }
    sections.extend(output_schema.as_ref().map(answer::instruction));
    let text = sections.join("\n\n");
    if text.len() > MAX_TEXT_BYTES {
        let message = format!("the prompt is over the limit of {} MiB of text", MAX_TEXT_BYTES >> 20);
        return Err(Error::usage(message, "name the file in the prompt instead, and the model will search it"));
    }
    for Attachment { path, bytes } in &attachments {
        path.iter().for_each(|path| seen.note(&cwd.join(path), bytes));
    }
    Ok(Message::user([Content::Text { text }].into_iter().chain(images.into_iter().map(Content::Image)).collect()))
}
