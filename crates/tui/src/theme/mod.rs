//! Colours, by what they mean.

mod colour;
mod file;
mod oklab;
mod palette;

use std::env;

use coding_agent::Error;
use coding_agent::config::Config;
use coding_agent::config::profile::{BUILT_IN_THEMES, Profile};
use coding_agent::grant::GrantOptions;
use coding_agent::resources::ThemeFiles;
use ratatui::style::Style;

pub use colour::Depth;
use palette::Palette;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Text,
    Dim,
    Accent,
    Success,
    Warning,
    Error,
    Border,
    /// The chosen row of a list.
    Selected,
    /// The user's prompt.
    User,
    Thinking,
    /// A search hit.
    Match,
    /// Text picked with the mouse.
    Selection,
    Added,
    Removed,
    AddedWord,
    RemovedWord,
    Heading,
    Link,
    Quote,
    Bullet,
    InlineCode,
    /// What no other tone claims in a code block.
    Code,
    Comment,
    Keyword,
    Function,
    Type,
    String,
    Number,
}

const TONES: usize = Tone::Number as usize + 1;

#[derive(Debug, Clone, PartialEq)]
pub struct Theme([Style; TONES]);

/// What is known of the terminal's colours.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Appearance {
    pub depth: Depth,
    pub is_light: Option<bool>,
}

impl Appearance {
    /// What `detect` finds, unless the settings say how many colours there are.
    pub(crate) fn of(config: &Config, background: Option<[u8; 3]>) -> Self {
        let detected = Self::detect(background, |name| env::var(name).ok());
        match config.settings.terminal.has_true_colour().filter(|_| detected.depth != Depth::None) {
            Some(is_true) => Self { depth: if is_true { Depth::True } else { Depth::Indexed }, ..detected },
            None => detected,
        }
    }

    /// `background` is the terminal's own answer, and `variable` reads the environment.
    pub fn detect(background: Option<[u8; 3]>, variable: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name| variable(name).unwrap_or_default();
        let depth = if !variable("NO_COLOR").is_empty() {
            Depth::None
        } else if let forced @ ("0" | "1") = &*variable("PI_TRUE_COLOR") {
            if forced == "1" { Depth::True } else { Depth::Indexed }
        } else if matches!(&*variable("COLORTERM"), "truecolor" | "24bit") || variable("TERM").ends_with("-direct") {
            Depth::True
        } else {
            Depth::Indexed
        };
        let declared = || Some(matches!(variable("COLORFGBG").rsplit(';').next()?.parse::<u8>().ok()?, 7 | 9..=15));
        Self { depth, is_light: background.map(colour::is_light).or_else(declared) }
    }
}

/// The terminal's own palette, which is legible on any background.
impl Default for Theme {
    fn default() -> Self {
        Palette::TERMINAL.theme()
    }
}

impl Theme {
    /// `name` is a theme, or a pair of them written `light/dark`. One that the profile withholds gives way to `system`.
    pub fn load(
        config: &Config,
        grant: &GrantOptions,
        name: Option<&str>,
        appearance: Appearance,
    ) -> Result<Self, Error> {
        let name = name.unwrap_or("system");
        let (light, dark) = name.split_once('/').unwrap_or((name, name));
        let system = match appearance.is_light {
            Some(true) => Palette::LIGHT,
            Some(false) => Palette::DARK,
            None => Palette::TERMINAL,
        };
        let theme = match if appearance.is_light == Some(true) { light.trim() } else { dark.trim() } {
            "system" | "auto" => system.theme(),
            "dark" => Palette::DARK.theme(),
            "light" => Palette::LIGHT.theme(),
            name => {
                let files = theme_files(config, grant)?;
                match files.path_of(name) {
                    Some(path) => file::load(path, system.theme())?,
                    None if files.withholds(name) => system.theme(),
                    None => {
                        let hint = format!("use one of: {}", Self::names(config, grant).join(", "));
                        return Err(Error::usage(format!("there is no theme `{name}`"), hint));
                    }
                }
            }
        };
        Ok(match appearance.depth {
            Depth::True => theme,
            Depth::Indexed => Self(theme.0.map(colour::indexed)),
            Depth::None => Palette::NONE.theme(),
        })
    }

    pub fn names(config: &Config, grant: &GrantOptions) -> Vec<String> {
        let own = theme_files(config, grant).map(|files| files.names()).unwrap_or_default();
        let own = own.into_iter().filter(|name| !BUILT_IN_THEMES.contains(&name.as_str()));
        BUILT_IN_THEMES.map(String::from).into_iter().chain(own).collect()
    }

    pub fn style(&self, tone: Tone) -> Style {
        self.0[tone as usize]
    }
}

/// A broken profile and wrong names are for the session to report.
fn theme_files(config: &Config, grant: &GrantOptions) -> Result<ThemeFiles, Error> {
    let profile = Profile::load(config, &grant.profiles, grant.profile_json.as_deref());
    ThemeFiles::find(config, profile.ok().flatten().as_ref(), &mut Vec::new())
}
