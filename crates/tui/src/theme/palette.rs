//! The built-in themes: a few colours each, and one table that gives them their tones.

use ratatui::style::{Color, Style};

use super::{TONES, Theme, Tone};

pub(super) struct Palette {
    red: Style,
    yellow: Style,
    green: Style,
    cyan: Style,
    blue: Style,
    purple: Style,
    grey: Style,
    faint: Style,
    selected: Style,
    found: Style,
    added: Style,
    removed: Style,
}

const PLAIN: Style = Style::new();

const fn ink(rgb: u32) -> Style {
    PLAIN.fg(Color::from_u32(rgb))
}

const fn ink_on(rgb: u32, background: u32) -> Style {
    ink(rgb).bg(Color::from_u32(background))
}

impl Palette {
    pub(super) const DARK: Self = Self {
        red: ink(0xf28b8b),
        yellow: ink(0xe3bd78),
        green: ink(0x8fd19a),
        cyan: ink(0x72cfd4),
        blue: ink(0x86b4f7),
        purple: ink(0xc9a2f2),
        grey: ink(0x9299a3),
        faint: ink(0x5b626c),
        selected: ink_on(0xf0f3f7, 0x34486b),
        found: ink_on(0x1b1b1b, 0xe3bd78),
        added: ink_on(0xd2f7d8, 0x165c28),
        removed: ink_on(0xffdcdc, 0x7a2026),
    };

    pub(super) const LIGHT: Self = Self {
        red: ink(0xb82a33),
        yellow: ink(0x8a5a00),
        green: ink(0x17702f),
        cyan: ink(0x066c78),
        blue: ink(0x1d5bc2),
        purple: ink(0x7d3bb8),
        grey: ink(0x636a73),
        faint: ink(0xa5abb3),
        selected: ink_on(0x14181d, 0xcfe0fa),
        found: ink_on(0x14181d, 0xfbdf85),
        added: ink_on(0x0c4a1d, 0xbff0c4),
        removed: ink_on(0x7d141b, 0xffd0d0),
    };

    /// Shuns the terminal's blue, which is often lost on black.
    pub(super) const TERMINAL: Self = Self {
        red: PLAIN.red(),
        yellow: PLAIN.yellow(),
        green: PLAIN.green(),
        cyan: PLAIN.cyan(),
        blue: PLAIN.cyan(),
        purple: PLAIN.magenta(),
        ..Self::NONE
    };

    pub(super) const NONE: Self = Self {
        red: PLAIN,
        yellow: PLAIN,
        green: PLAIN,
        cyan: PLAIN,
        blue: PLAIN,
        purple: PLAIN,
        grey: PLAIN.dim(),
        faint: PLAIN.dim(),
        selected: PLAIN.reversed(),
        found: PLAIN.reversed().underlined(),
        added: PLAIN.reversed(),
        removed: PLAIN.reversed(),
    };

    pub(super) fn theme(&self) -> Theme {
        use Tone::*;
        let mut styles = [PLAIN; TONES];
        let mut paint = |tones: &[Tone], style| tones.iter().for_each(|&tone| styles[tone as usize] = style);
        paint(&[Error, Removed], self.red);
        paint(&[Warning, Number], self.yellow);
        paint(&[Success, Added, String], self.green);
        paint(&[InlineCode, Type], self.cyan);
        paint(&[Accent, Bullet, Function], self.blue);
        paint(&[Heading], self.blue.bold());
        paint(&[Link], self.blue.underlined());
        paint(&[Keyword], self.purple);
        paint(&[Dim, Comment], self.grey);
        paint(&[Thinking], self.grey.italic());
        paint(&[Border], self.faint);
        paint(&[User], PLAIN.bold());
        paint(&[Quote], PLAIN.italic());
        paint(&[Selected, Selection], self.selected);
        paint(&[Match], self.found);
        paint(&[AddedWord], self.green.patch(self.added));
        paint(&[RemovedWord], self.red.patch(self.removed));
        Theme(styles)
    }
}
