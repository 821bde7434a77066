//! Reads colours as theme files write them, and fits them to the terminal.

use ratatui::style::{Color, Style};

use super::oklab;

/// How many colours the terminal shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    None,
    /// The palette of 256.
    Indexed,
    True,
}

pub(super) fn is_light(rgb: [u8; 3]) -> bool {
    let [red, green, blue] = rgb.map(u32::from);
    2 * red + 7 * green + blue > 10 * 127
}

pub(super) fn parse(text: &str) -> Option<Color> {
    if text.is_empty() {
        return Some(Color::Reset);
    }
    if let Some(digits) = text.strip_prefix('#') {
        let digits: Vec<_> = digits.chars().map(|digit| Some(digit.to_digit(16)? as u8)).collect::<Option<_>>()?;
        return match digits[..] {
            [r, g, b] => Some(Color::Rgb(r * 17, g * 17, b * 17)),
            [r1, r0, g1, g0, b1, b0] => Some(Color::Rgb(r1 * 16 + r0, g1 * 16 + g0, b1 * 16 + b0)),
            _ => None,
        };
    }
    let number = |text: &str| match text.strip_suffix('%') {
        Some(percent) => percent.parse().ok().map(|percent: f64| percent / 100.0),
        None => text.trim_end_matches("deg").parse().ok(),
    };
    let (space, numbers) = text.strip_suffix(')')?.split_once('(')?;
    let [red, green, blue] = match (space, &numbers.split_whitespace().map(number).collect::<Option<Vec<_>>>()?[..]) {
        ("oklch", &[lightness, chroma, hue]) => oklab::from_lch(lightness, chroma, hue),
        ("okhsl", &[hue, saturation, lightness]) => oklab::from_hsl(hue, saturation, lightness),
        _ => return None,
    };
    Some(Color::Rgb(red, green, blue))
}

/// The nearest style in the palette of 256.
pub(super) fn indexed(style: Style) -> Style {
    Style { fg: style.fg.map(nearest), bg: style.bg.map(nearest), ..style }
}

/// Only the colour cube and the greys are candidates, as users redefine the first sixteen.
fn nearest(colour: Color) -> Color {
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let Color::Rgb(red, green, blue) = colour else { return colour };
    let rgb = [red, green, blue];
    let cube = rgb.map(|value| LEVELS.windows(2).filter(|pair| value > pair[0].midpoint(pair[1])).count());
    let grey = (rgb.map(u16::from).iter().sum::<u16>() / 3).saturating_sub(3).div_euclid(10).min(23) as u8;
    let distance = |other: [u8; 3]| rgb.iter().zip(other).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
    Color::Indexed(if distance([8 + 10 * grey; 3]) < distance(cube.map(|level| LEVELS[level])) {
        232 + grey
    } else {
        (16 + 36 * cube[0] + 6 * cube[1] + cube[2]) as u8
    })
}
