//! Turns a page's HTML into Markdown, keeping what a reader came for.

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};
use reqwest::Url;

use crate::web::rehearsal::{MAX_DEPTH, rehearse, too_deep};

/// The converter recurses once for each level.
const STACK_BYTES: usize = MAX_DEPTH * (32 << 10);
/// Every row is filled up to the widest, so one absurd row would multiply the page.
const MAX_COLUMNS: usize = 64;
/// So would a long address, repeated in every relative link.
const MAX_LINK_BYTES: usize = 1024;

const NOISE: [&str; 10] =
    ["script", "style", "noscript", "template", "nav", "footer", "svg", "iframe", "select", "dialog"];

pub(super) async fn from_html(html: String, address: Url) -> Result<String, String> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    // Not the blocking pool: its stacks are smaller, and an exit would wait for an abandoned page.
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || {
            let converted = rehearse(&html, || sender.is_closed()).and_then(|()| convert(&html, address));
            sender.send(converted)
        })
        .map_err(|error| format!("The page could not be converted: {error}."))?;
    receiver.await.map_err(|_| "The page could not be converted.")?
}

fn convert(html: &str, address: Url) -> Result<String, String> {
    let tree = HtmlToMarkdown::new().html_to_tree(html).map_err(|_| too_deep())?;
    let base = tree.root().find(|node| node.tag_name() == Some("base") && node.attr("href").is_some());
    let base = base.and_then(|base| address.join(&base.attr("href")?).ok()).filter(ai::is_http).unwrap_or(address);
    HtmlToMarkdown::builder()
        .options(Options {
            nesting_depth_limit: NestingDepthLimit::Error(MAX_DEPTH),
            bullet_list_marker: BulletListMarker::Dash,
            ul_bullet_spacing: 1,
            ol_number_spacing: 1,
            pad_table_cells: false,
            bare_pre_as_code_block: true,
            ..Options::default()
        })
        .skip_tags(NOISE.to_vec())
        .add_handler(vec!["a", "img"], move |handlers: &dyn Handlers, element: &Element| {
            Some(link(handlers, element, &base).into())
        })
        .add_handler(vec!["table"], table)
        .build()
        .convert(&tree)
        .map_err(|_| too_deep())
}

/// A link or an image with an absolute address, or its text alone if that cannot be fetched.
fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> String {
    let (mark, attribute, text) = match element.tag {
        "img" => ("!", "src", element.node.attr("alt").map(|alt| alt.to_string()).unwrap_or_default()),
        _ => ("", "href", handlers.walk_children(element.node, element.context).content),
    };
    let target = element.node.attr(attribute).filter(|target| !target.starts_with('#') && !element.context.literal);
    match target.and_then(|target| base.join(&target).ok()) {
        Some(url) if ai::is_http(&url) && url.as_str().len() <= MAX_LINK_BYTES => {
            let label = text.split_whitespace().collect::<Vec<_>>().join(" ");
            if label.is_empty() { text } else { text.replacen(text.trim(), &format!("{mark}[{label}]({url})"), 1) }
        }
        _ => text,
    }
}

fn table(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let wide_row = element.node.find(|node| {
        node.tag_name() == Some("tr")
            && node.children().iter().filter(|cell| cell.tag_name().is_some()).count() > MAX_COLUMNS
    });
    match wide_row {
        Some(_) => Some(handlers.walk_children(element.node, element.context)),
        None => handlers.fallback(element),
    }
}
