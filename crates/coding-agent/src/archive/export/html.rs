//! A transcript as one page that runs nothing and loads nothing. Whatever a session holds stays text.

use ai::Image;
use base64::prelude::{BASE64_STANDARD, Engine};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::archive::export::transcript::{Part, Speaker, Transcript};

const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const STYLE: &str = include_str!("page.css");

pub(super) fn render(transcript: &Transcript) -> String {
    let (title, subtitle) = (escaped(&transcript.title), escaped(&transcript.subtitle));
    let mut page = format!(
        r#"<!doctype html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{STYLE}</style>
<header><h1>{title}</h1><p>{subtitle}</p></header>
"#
    );
    for section in &transcript.sections {
        let class = if section.speaker == Speaker::User { "prompt" } else { "reply" };
        page += &format!("<section class=\"{class}\"><h2 class=\"speaker\">{}</h2>\n", escaped(section.speaker.name()));
        page.extend(section.parts.iter().map(|part| match part {
            Part::Text(text) => format!("<p class=\"typed\">{}</p>\n", escaped(text)),
            Part::Markdown(text) => formatted(text),
            Part::Aside(title, text) => {
                format!("<details><summary>{}</summary><pre>{}</pre></details>\n", escaped(title), escaped(text))
            }
            Part::Image(image) => inline(image),
        }));
        page += "</section>\n";
    }
    page
}

fn inline(image @ Image { data, mime_type }: &Image) -> String {
    // Not SVG, which can hold a script.
    if image.is_of_usual_type() && BASE64_STANDARD.decode(data).is_ok() {
        format!("<img alt=\"An attached image\" src=\"data:{mime_type};base64,{data}\">\n")
    } else {
        "<p><em>An image that cannot be shown</em></p>\n".into()
    }
}

/// Markdown's own shapes are kept. Its HTML, links and images are shown as text.
fn formatted(markdown: &str) -> String {
    let mut targets = Vec::new();
    to_html(Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).map(
        |event| match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Html("<pre>".into()),
            Event::End(TagEnd::HtmlBlock) => Event::Html("</pre>".into()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                targets.push(dest_url);
                Event::Text("".into())
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                Event::Text(targets.pop().map(|target| format!(" ({target})")).unwrap_or_default().into())
            }
            other => other,
        },
    ))
}

fn escaped(text: &str) -> String {
    to_html([Event::Text(text.into())].into_iter())
}

fn to_html<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
