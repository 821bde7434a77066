//! Theme files, in upstream's format.

use std::collections::HashMap;
use std::path::Path;

use coding_agent::Error;
use coding_agent::config::jsonc;
use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use serde_json::Value;

use super::{Theme, Tone, colour};

const FOREGROUNDS: &[(&str, Tone)] = &[
    ("text", Tone::Text),
    ("muted", Tone::Dim),
    ("accent", Tone::Accent),
    ("success", Tone::Success),
    ("warning", Tone::Warning),
    ("error", Tone::Error),
    ("borderMuted", Tone::Border),
    ("userMessageText", Tone::User),
    ("thinkingText", Tone::Thinking),
    ("toolDiffAdded", Tone::Added),
    ("toolDiffRemoved", Tone::Removed),
    ("mdHeading", Tone::Heading),
    ("mdLink", Tone::Link),
    ("mdQuote", Tone::Quote),
    ("mdListBullet", Tone::Bullet),
    ("mdCode", Tone::InlineCode),
    ("mdCodeBlock", Tone::Code),
    ("syntaxComment", Tone::Comment),
    ("syntaxKeyword", Tone::Keyword),
    ("syntaxFunction", Tone::Function),
    ("syntaxType", Tone::Type),
    ("syntaxString", Tone::String),
    ("syntaxNumber", Tone::Number),
];

/// Each tone's foreground and background.
const HIGHLIGHTS: &[(&str, &str, Tone)] = &[
    ("text", "selectedBg", Tone::Selected),
    ("text", "selectedBg", Tone::Selection),
    ("searchMatchText", "searchMatchBg", Tone::Match),
];

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    vars: HashMap<String, Value>,
    colors: HashMap<String, Value>,
}

/// Paints the file's colours over `theme`.
pub(super) fn load(path: &Path, mut theme: Theme) -> Result<Theme, Error> {
    let file: File = jsonc::read(path)?;
    let colour = |key: &str| {
        let unreadable = || {
            Error::usage(
                format!("{}: `colors.{key}` is not a colour", path.display()),
                "use #rrggbb, oklch(…), okhsl(…), a number up to 255, \"\" or a name from `vars` that leads to one",
            )
        };
        file.colors.get(key).map(|value| file.resolve(value).ok_or_else(unreadable)).transpose()
    };
    for &(key, tone) in FOREGROUNDS {
        if let Some(colour) = colour(key)? {
            let style = &mut theme.0[tone as usize];
            style.fg = Some(colour);
            style.add_modifier.remove(Modifier::DIM);
        }
    }
    for &(foreground, background, tone) in HIGHLIGHTS {
        if let Some(background) = colour(background)?.filter(|&colour| colour != Color::Reset) {
            theme.0[tone as usize] = Style::new().fg(colour(foreground)?.unwrap_or_default()).bg(background);
        }
    }
    // The format has no colours for changed words.
    theme.0[Tone::AddedWord as usize] = theme.style(Tone::Added).reversed();
    theme.0[Tone::RemovedWord as usize] = theme.style(Tone::Removed).reversed();
    Ok(theme)
}

impl File {
    fn resolve(&self, value: &Value) -> Option<Color> {
        // A chain longer than the list of variables is a circle.
        let chain = std::iter::successors(Some(value), |value| self.vars.get(value.as_str()?));
        match chain.take(self.vars.len() + 1).last()? {
            Value::String(text) => colour::parse(text),
            index => index.as_u64()?.try_into().ok().map(Color::Indexed),
        }
    }
}
