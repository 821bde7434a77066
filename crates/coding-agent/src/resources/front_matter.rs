//! The YAML between two `---` lines at the top of a skill or template.

use serde::Deserialize;

use crate::config::files;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub(super) struct FrontMatter {
    pub name: Option<String>,
    pub description: Option<String>,
    pub argument_hint: Option<String>,
    pub disable_model_invocation: bool,
}

/// The front matter, which is empty if the text has none, and the body. An error is the cause, in words.
pub(super) fn parse(text: &str) -> Result<(FrontMatter, String), String> {
    let is_fence = |line: &&str| line.trim_end() == "---";
    let text = files::with_line_feeds(text);
    let lines: Vec<_> = text.trim().lines().collect();
    if !lines.first().is_some_and(is_fence) {
        return Ok((FrontMatter::default(), lines.join("\n")));
    }
    let end = 1 + lines[1..].iter().position(is_fence).ok_or("its front matter has no closing `---`")?;
    // The opening fence is valid YAML, and keeps the line numbers in an error true.
    let header = &lines[..end];
    let read = |yaml: String| serde_saphyr::from_str::<Option<FrontMatter>>(&yaml).map_err(Box::new);
    let matter = read(header.join("\n"))
        .or_else(|error| read(header.iter().map(|line| as_text(line) + "\n").collect()).map_err(|_| error))
        .map_err(|error| format!("its front matter is not valid: {}", files::yaml_fault(&error)))?;
    Ok((matter.unwrap_or_default(), lines[end + 1..].join("\n").trim().into()))
}

/// People write `description: Use when: ...` and `argument-hint: [file]` and mean text. In a folded block, it is.
fn as_text(line: &str) -> String {
    let is_explicit = |value: &str| {
        value.starts_with(['|', '>'])
            || ['"', '\''].iter().any(|&quote| value.starts_with(quote) && value.ends_with(quote))
    };
    let is_text_key = |key: &str| key.starts_with(char::is_alphabetic) && key != "disable-model-invocation";
    match line.trim_end().split_once(": ") {
        Some((key, value)) if is_text_key(key) && !is_explicit(value.trim()) => format!("{key}: >-\n {}", value.trim()),
        _ => line.into(),
    }
}

/// Text for a list: on one line, and of at most `limit` characters.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(limit).collect()
}
