//! Each relative link leads to a file, and each anchor to a heading.

use pulldown_cmark::{Event, Tag};

use crate::pages::Page;

fn anchors(page: &Page) -> Vec<String> {
    let slug = |heading: String| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    page.texts(|tag| matches!(tag, Tag::Heading { .. })).into_iter().map(slug).collect()
}

fn links(page: &Page) -> Vec<String> {
    let all = page.events().filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.to_string()),
        _ => None,
    });
    all.filter(|link| !link.contains("://")).collect()
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
    path.exists() && (anchor.is_empty() || anchors(&Page::read(path)).iter().any(|known| known == anchor))
}

#[test]
fn every_link_resolves() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let dead = links(&page).into_iter().filter(|link| !resolves(&page, link));
        broken.extend(dead.map(|link| format!("{}: {link}", page.name())));
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let readme = Page::read(crate::root().join("README.md"));
    assert!(links(&readme).contains(&"docs/cli.md".into()) && resolves(&readme, "docs/cli.md#pi-doctor"));
    assert!(!resolves(&readme, "docs/cli.md#pi-nurse") && !resolves(&readme, "docs/none.md"));
}
