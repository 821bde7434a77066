//! Theme files, in upstream's format.

use std::collections::HashMap;
use std::path::Path;

use coding_agent::Error;
use coding_agent::config::jsonc;
use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use serde_json::Value;

use super::{Role, Theme, colour};

const FOREGROUNDS: &[(&str, Role)] = &[
    ("text", Role::Text),
    ("muted", Role::Dim),
    ("accent", Role::Accent),
    ("success", Role::Success),
    ("warning", Role::Warning),
    ("error", Role::Error),
    ("borderMuted", Role::Border),
    ("userMessageText", Role::User),
    ("thinkingText", Role::Thinking),
    ("toolDiffAdded", Role::Added),
    ("toolDiffRemoved", Role::Removed),
    ("mdHeading", Role::Heading),
    ("mdLink", Role::Link),
    ("mdQuote", Role::Quote),
    ("mdListBullet", Role::Bullet),
    ("mdCode", Role::InlineCode),
    ("mdCodeBlock", Role::Code),
    ("syntaxComment", Role::Comment),
    ("syntaxKeyword", Role::Keyword),
    ("syntaxFunction", Role::Function),
    ("syntaxType", Role::Type),
    ("syntaxString", Role::String),
    ("syntaxNumber", Role::Number),
];

/// Each role's foreground and background.
const HIGHLIGHTS: &[(&str, &str, Role)] = &[
    ("text", "selectedBg", Role::Selected),
    ("text", "selectedBg", Role::Selection),
    ("searchMatchText", "searchMatchBg", Role::Match),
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
    for &(key, role) in FOREGROUNDS {
        if let Some(colour) = colour(key)? {
            let style = &mut theme.0[role as usize];
            style.fg = Some(colour);
            style.add_modifier.remove(Modifier::DIM);
        }
    }
    for &(foreground, background, role) in HIGHLIGHTS {
        if let Some(background) = colour(background)?.filter(|&colour| colour != Color::Reset) {
            theme.0[role as usize] = Style::new().fg(colour(foreground)?.unwrap_or_default()).bg(background);
        }
    }
    // The format has no colours for changed words.
    theme.0[Role::AddedWord as usize] = theme.style(Role::Added).reversed();
    theme.0[Role::RemovedWord as usize] = theme.style(Role::Removed).reversed();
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
