//! A transcript as Markdown.

use crate::archive::export::transcript::{Part, Transcript};
use crate::markdown::fenced;

pub(super) fn render(transcript: &Transcript) -> String {
    let mut blocks = vec![format!("# {}", line(&transcript.title)), line(&transcript.subtitle)];
    for section in &transcript.sections {
        blocks.push(format!("## {}", line(section.speaker.name())));
        blocks.extend(section.parts.iter().map(|part| match part {
            Part::Text(text) => format!("> {}", text.trim_end().replace('\n', "\n> ")),
            Part::Markdown(text) => text.trim_end().into(),
            Part::Aside(title, text) => format!("**{}**\n\n{}", line(title), fenced(text)),
            Part::Image(_) => "*(an image)*".into(),
        }));
    }
    blocks.join("\n\n") + "\n"
}

/// One line, in which nothing is markup.
fn line(text: &str) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    words.chars().flat_map(|c| r"\`*_[<&".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
