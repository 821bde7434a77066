//! Turns a page's HTML into Markdown, keeping what a reader came for.

use std::collections::HashMap;

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};
use reqwest::Url;

const MAX_DEPTH: usize = 512;
/// The converter recurses once for each level.
const STACK_BYTES: usize = MAX_DEPTH * (32 << 10);
/// Far above `MAX_DEPTH`, because counting tags only estimates the depth.
const MAX_UNCLOSED_TAGS: usize = 8 * MAX_DEPTH;
/// Every row is filled up to the widest, so one absurd row would multiply the page.
const MAX_COLUMNS: usize = 64;
/// So would a long address, repeated in every relative link.
const MAX_LINK_BYTES: usize = 1024;

const NOISE: [&str; 10] =
    ["script", "style", "noscript", "template", "nav", "footer", "svg", "iframe", "select", "dialog"];
const NEED_NO_END_TAG: [&str; 23] = [
    "area", "base", "br", "col", "dd", "dt", "embed", "hr", "img", "input", "li", "link", "meta", "option", "p",
    "param", "source", "tbody", "td", "th", "tr", "track", "wbr",
];

pub(super) async fn from_html(html: String, address: Url) -> Result<String, String> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    // Not the blocking pool: its stacks are smaller, and an exit would wait for an abandoned page.
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || sender.send(convert(&html, address)))
        .map_err(|error| format!("The page could not be converted: {error}."))?;
    receiver.await.map_err(|_| "The page could not be converted.")?
}

fn convert(html: &str, address: Url) -> Result<String, String> {
    let too_deep = || format!("The page nests its elements more than {MAX_DEPTH} deep.");
    // The converter checks the depth after parsing, which by then has taken time quadratic in it.
    if piles_up_tags(html) {
        return Err(too_deep());
    }
    let tree = HtmlToMarkdown::new().html_to_tree(html).map_err(|_| too_deep())?;
    let base = tree.root().find(|node| node.tag_name() == Some("base") && node.attr("href").is_some());
    let base = base.and_then(|base| address.join(&base.attr("href")?).ok()).filter(is_fetchable).unwrap_or(address);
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

fn piles_up_tags(html: &str) -> bool {
    let html = html.to_ascii_lowercase();
    let mut open = HashMap::<&str, usize>::new();
    let (mut total, mut slashed) = (0, 0);
    html.split('<').skip(1).any(|text| {
        let Some((tag, _)) = text.split_once('>') else { return false };
        let name = tag.trim_end_matches('/').split_ascii_whitespace().next().unwrap_or_default();
        let is_inside = |outer| open.get(outer).is_some_and(|count| *count > 0);
        if let Some(name) = name.strip_prefix('/') {
            slashed = 0;
            if let Some(count) = open.get_mut(name).filter(|count| **count > 0) {
                *count -= 1;
                total -= 1;
            }
        } else if !tag.starts_with(char::is_alphabetic) || NEED_NO_END_TAG.contains(&name) {
            return false;
        } else if !tag.ends_with('/') {
            *open.entry(name).or_default() += 1;
            total += 1;
        } else if !(["a", "svg", "math"].contains(&name) || is_inside("svg") || is_inside("math")) {
            // HTML ignores the slash, so `<div/>` is open until its parent ends. `<a/>` ends at the next `<a>`.
            slashed += 1;
        }
        total + slashed > MAX_UNCLOSED_TAGS
    })
}

/// A link or an image with an absolute address, or its text alone if that cannot be fetched.
fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> String {
    let (mark, attribute, text) = match element.tag {
        "img" => ("!", "src", element.node.attr("alt").map(|alt| alt.to_string()).unwrap_or_default()),
        _ => ("", "href", handlers.walk_children(element.node, element.context).content),
    };
    let target = element.node.attr(attribute).filter(|target| !target.starts_with('#') && !element.context.literal);
    match target.and_then(|target| base.join(&target).ok()) {
        Some(url) if is_fetchable(&url) && url.as_str().len() <= MAX_LINK_BYTES => {
            let label = text.split_whitespace().collect::<Vec<_>>().join(" ");
            if label.is_empty() { text } else { text.replacen(text.trim(), &format!("{mark}[{label}]({url})"), 1) }
        }
        _ => text,
    }
}

fn is_fetchable(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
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
