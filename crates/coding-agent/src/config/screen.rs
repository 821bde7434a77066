//! The settings that only the screen reads.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::config::Settings;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TuiMode {
    #[default]
    Fullscreen,
    /// Appends to the terminal's own scrollback.
    Regular,
}

impl TuiMode {
    pub const NAMES: [&str; 2] = ["fullscreen", "regular"];
}

impl std::str::FromStr for TuiMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(Value::from(text)).map_err(|_| "the modes are fullscreen and regular")
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DoubleEscape {
    #[default]
    Tree,
    #[serde(alias = "branch")]
    Fork,
    None,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TreeFilter {
    #[default]
    Default,
    NoTools,
    UserOnly,
    LabeledOnly,
    All,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct BranchSummary {
    /// Have /tree leave a branch without offering to summarise it.
    pub skip_prompt: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ExitOutput {
    #[default]
    Transcript,
    ResumeHint,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct TerminalSettings {
    /// Whether images are drawn, or only named.
    show_images: Option<bool>,
    /// The protocol to draw them with, or `false` for none.
    images: InlineImages,
    /// The most columns that an image takes.
    image_width_cells: Option<u16>,
    /// Whether colours are exact, or the nearest of 256.
    true_color: OrAuto<bool>,
    /// Have the terminal's tab show that pi is at work.
    pub show_terminal_progress: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", expecting = "expected \"auto\", \"kitty\", \"iterm2\", \"sixel\" or false")]
pub enum InlineImages {
    #[default]
    Auto,
    Kitty,
    Iterm2,
    Sixel,
    #[serde(untagged)]
    Drawn(bool),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", expecting = "expected \"auto\" or a value of this setting's own type")]
#[schemars(inline)]
pub(super) enum OrAuto<T> {
    #[default]
    Auto,
    #[serde(untagged)]
    Given(T),
}

impl<T> OrAuto<T> {
    fn given(self) -> Option<T> {
        if let Self::Given(value) = self { Some(value) } else { None }
    }
}

impl TerminalSettings {
    pub fn images(&self) -> InlineImages {
        if self.show_images == Some(false) { InlineImages::Drawn(false) } else { self.images }
    }

    pub fn image_columns(&self) -> u16 {
        self.image_width_cells.unwrap_or(60)
    }

    /// `None` leaves it to the environment.
    pub fn has_true_colour(&self) -> Option<bool> {
        self.true_color.given()
    }
}

/// A number that is out of range counts as the nearest that is in it, as it does upstream.
impl Settings {
    pub fn folds_thinking(&self) -> bool {
        self.hide_thinking_block != Some(false)
    }

    pub fn completion_rows(&self) -> Option<u16> {
        self.autocomplete_max_visible.map(|rows| rows.clamp(3, 20) as u16)
    }

    pub fn editor_padding(&self) -> u16 {
        self.editor_padding_x.clamp(0, 3) as u16
    }

    pub fn copies_on_select(&self) -> bool {
        self.fullscreen_copy_on_select != Some(false)
    }

    pub fn wheel_rows(&self) -> u16 {
        self.fullscreen_wheel_scroll_lines.given().map_or(3, |rows| rows.clamp(1, 100) as u16)
    }
}
