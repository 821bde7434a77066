//! Colours, by what they mean.

mod colour;
mod file;
mod oklab;
mod palette;

use std::env;

use coding_agent::Error;
use coding_agent::config::Config;
use coding_agent::config::profile::{Kind, Profile};
use coding_agent::grant::GrantOptions;
use ratatui::style::Style;

pub use colour::Depth;
use palette::Palette;

const BUILT_IN: [&str; 3] = ["system", "dark", "light"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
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
    /// What no other role claims in a code block.
    Code,
    Comment,
    Keyword,
    Function,
    Type,
    String,
    Number,
}

const ROLES: usize = Role::Number as usize + 1;

#[derive(Debug, Clone, PartialEq)]
pub struct Theme([Style; ROLES]);

/// What is known of the terminal's colours.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Appearance {
    pub depth: Depth,
    pub is_light: Option<bool>,
}

impl Appearance {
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
    /// `name` is a theme, or a pair of them written `light/dark`.
    pub fn load(config: &Config, name: Option<&str>, background: Option<[u8; 3]>) -> Result<Self, Error> {
        Self::load_for(config, name, Appearance::detect(background, |name| env::var(name).ok()))
    }

    /// The same choice, with the default in place of any file that the profile withholds.
    pub fn admitted(config: &Config, grant: &GrantOptions, name: Option<&str>) -> Option<String> {
        let (name, profile) = (name?, Profile::load(config, &grant.profiles, grant.profile_json.as_deref()));
        let Ok(Some(profile)) = profile else { return Some(name.into()) };
        let mut withheld = file::list(config);
        withheld.dedup_by(|later, first| later.0 == first.0);
        withheld.retain(|(name, path)| !profile.admits(Kind::Themes, &[name, &path.to_string_lossy()]));
        let is_withheld = |half: &str| !BUILT_IN.contains(&half) && withheld.iter().any(|(name, _)| name == half);
        let halves = name.split('/').map(|half| if is_withheld(half.trim()) { "system" } else { half });
        Some(halves.collect::<Vec<_>>().join("/"))
    }

    pub fn load_for(config: &Config, name: Option<&str>, appearance: Appearance) -> Result<Self, Error> {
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
            name => file::load(config, name, system.theme())?,
        };
        Ok(match appearance.depth {
            Depth::True => theme,
            Depth::Indexed => Self(theme.0.map(colour::indexed)),
            Depth::None => Palette::NONE.theme(),
        })
    }

    pub fn names(config: &Config) -> Vec<String> {
        let mut names = Vec::from(BUILT_IN.map(String::from));
        for (name, _) in file::list(config) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    pub fn style(&self, role: Role) -> Style {
        self.0[role as usize]
    }
}
