//! Themes, and the rows that text, markdown and diffs become.

mod diff;
mod markdown;
mod streaming;
mod theme;
mod wrap;

use std::sync::LazyLock;

use pirs_tui::render::{Joint, Row};
use pirs_tui::theme::Theme;
use ratatui::style::Style;

static THEME: LazyLock<Theme> = LazyLock::new(Theme::default);

fn shown(rows: &[Row]) -> Vec<String> {
    rows.iter().map(|row| row.line.to_string()).collect()
}

fn copied(rows: &[Row]) -> String {
    let joint = |row: &Row| match row.joint {
        Joint::Newline => "\n",
        Joint::Space => " ",
        Joint::None => "",
    };
    rows.iter().map(|row| row.text() + joint(row)).collect()
}

/// The trimmed text of each span in this style.
fn styled(rows: &[Row], style: Style) -> Vec<&str> {
    rows.iter().flat_map(|row| &row.line).filter(|span| span.style == style).map(|span| span.content.trim()).collect()
}
