//! Images. Each stands in the rows as placeholder characters, so it scrolls and clips like text.
//!
//! Under kitty's protocol the terminal is sent an image once, and fills the placeholders in by itself. For the other
//! protocols it is cut into strips of one row, and the painter writes a strip in place of its placeholders.

use std::collections::HashMap;
use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use coding_agent::config::InlineImages;
use image::{ImageFormat, RgbaImage, imageops};
use ratatui::buffer::Cell;
use ratatui::style::{Color, Stylize};
use ratatui::text::Span;

const PLACEHOLDER: char = '\u{10eeee}';
/// Kitty's marks for the first rows of an image. Columns count up by themselves.
const ROW_MARKS: [char; 16] = [
    '\u{305}', '\u{30d}', '\u{30e}', '\u{310}', '\u{312}', '\u{33d}', '\u{33e}', '\u{33f}', '\u{346}', '\u{34a}',
    '\u{34b}', '\u{34c}', '\u{350}', '\u{351}', '\u{352}', '\u{357}',
];
/// In pixels, for a terminal that does not report it.
const TYPICAL_CELL: (u32, u32) = (10, 20);
const MAX_CELL_PIXELS: u32 = 128;
const CHUNK_BYTES: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Protocol {
    Kitty,
    Iterm,
    Sixel,
}

/// The cells that an image takes, and their size in pixels.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Footprint {
    pub id: u32,
    columns: u32,
    rows: u32,
    cell: (u32, u32),
}

/// What the terminal needs in order to show the images that have been laid out.
#[derive(Default)]
pub(crate) struct Graphics {
    /// To be written ahead of the next frame.
    pub(crate) unsent: Vec<u8>,
    strips: HashMap<u32, Vec<String>>,
}

impl Protocol {
    /// The setting outranks the environment, which `variable` reads.
    pub(crate) fn choose(setting: InlineImages, variable: impl Fn(&str) -> String) -> Option<Self> {
        match setting {
            // A placeholder names its image by its colour.
            _ if !variable("NO_COLOR").is_empty() => None,
            InlineImages::Kitty => Some(Self::Kitty),
            InlineImages::Iterm2 => Some(Self::Iterm),
            InlineImages::Sixel => Some(Self::Sixel),
            InlineImages::Drawn(false) => None,
            InlineImages::Drawn(true) | InlineImages::Auto => Self::detect(variable),
        }
    }

    fn detect(variable: impl Fn(&str) -> String) -> Option<Self> {
        let (term, program) = (variable("TERM"), variable("TERM_PROGRAM"));
        let is_multiplexed = !variable("TMUX").is_empty() || term.starts_with("tmux") || term.starts_with("screen");
        match variable("PI_IMAGE_PROTOCOL").to_lowercase().as_str() {
            "kitty" => Some(Self::Kitty),
            "iterm2" => Some(Self::Iterm),
            "sixel" => Some(Self::Sixel),
            "none" => None,
            _ if is_multiplexed => None,
            _ if matches!(term.as_str(), "xterm-kitty" | "xterm-ghostty") => Some(Self::Kitty),
            _ if ["foot", "mlterm", "contour"].iter().any(|name| term.starts_with(name)) => Some(Self::Sixel),
            _ if matches!(program.as_str(), "iTerm.app" | "WezTerm") => Some(Self::Iterm),
            // Unlike the others, this one comes through ssh.
            _ => (program.is_empty() && variable("LC_TERMINAL") == "iTerm2").then_some(Self::Iterm),
        }
    }
}

impl Footprint {
    pub(crate) fn fit(id: u32, (width, height): (u32, u32), max_columns: u16) -> Self {
        let cell = cell_pixels().unwrap_or(TYPICAL_CELL);
        let (columns, rows) = (f64::from(width) / f64::from(cell.0), f64::from(height) / f64::from(cell.1));
        let (max_columns, max_rows) = (f64::from(max_columns.max(1)), ROW_MARKS.len() as f64);
        let shrink = (columns / max_columns).max(rows / max_rows).max(1.0);
        let cells = |count: f64, most| (count / shrink).ceil().clamp(1.0, most) as u32;
        Self { id, columns: cells(columns, max_columns), rows: cells(rows, max_rows), cell }
    }

    pub(crate) fn placeholders(self) -> impl Iterator<Item = Span<'static>> {
        let row = move |mark| format!("{PLACEHOLDER}{mark}").repeat(self.columns as usize).fg(Color::from_u32(self.id));
        ROW_MARKS.into_iter().take(self.rows as usize).map(row)
    }

    /// The image, scaled down to fit and cut into rows. What it leaves of them is transparent.
    fn cut(self, bytes: &[u8]) -> Option<impl Iterator<Item = RgbaImage>> {
        let (width, height) = (self.columns * self.cell.0, self.rows * self.cell.1);
        let mut image = image::load_from_memory(bytes).ok()?;
        if image.width() > width || image.height() > height {
            image = image.thumbnail(width, height);
        }
        let image = image.into_rgba8();
        Some((0..self.rows).map(move |row| {
            let mut strip = RgbaImage::new(width, self.cell.1);
            imageops::replace(&mut strip, &image, 0, -i64::from(row * self.cell.1));
            strip
        }))
    }
}

impl Graphics {
    /// Fails if the image cannot be decoded.
    pub(crate) fn add(&mut self, protocol: Protocol, place: Footprint, bytes: &[u8]) -> Option<()> {
        let encode = match protocol {
            Protocol::Kitty => return kitty(place, bytes, &mut self.unsent),
            Protocol::Iterm => iterm,
            Protocol::Sixel => sixel,
        };
        let strips = place.cut(bytes)?.map(|strip| encode(strip, place.columns)).collect::<Option<_>>()?;
        self.strips.insert(place.id, strips);
        Some(())
    }

    /// The bytes that draw the row of an image, if this is one of its placeholders.
    pub(super) fn strip(&self, cell: &Cell) -> Option<&str> {
        let mark = cell.symbol().strip_prefix(PLACEHOLDER)?.chars().next()?;
        let Color::Rgb(red, green, blue) = cell.fg else { return None };
        let strips = self.strips.get(&u32::from_be_bytes([0, red, green, blue]))?;
        Some(strips.get(ROW_MARKS.iter().position(|each| *each == mark)?)?)
    }
}

fn cell_pixels() -> Option<(u32, u32)> {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok()?;
    let each = |pixels: u16, cells| {
        Some(u32::from(pixels.checked_div(cells)?)).filter(|each| (1..=MAX_CELL_PIXELS).contains(each))
    };
    each(size.ws_xpixel, size.ws_col).zip(each(size.ws_ypixel, size.ws_row))
}

fn kitty(Footprint { id, columns, rows, .. }: Footprint, bytes: &[u8], output: &mut Vec<u8>) -> Option<()> {
    let data = match image::guess_format(bytes).ok()? {
        ImageFormat::Png => BASE64_STANDARD.encode(bytes),
        _ => BASE64_STANDARD.encode(png(&image::load_from_memory(bytes).ok()?)?),
    };
    let mut keys = format!("a=T,U=1,f=100,i={id},c={columns},r={rows},");
    let mut chunks = data.as_bytes().chunks(CHUNK_BYTES).peekable();
    while let Some(chunk) = chunks.next() {
        let start = format!("\x1b_G{}q=2,m={};", std::mem::take(&mut keys), u8::from(chunks.peek().is_some()));
        output.extend([start.as_bytes(), chunk, b"\x1b\\"].concat());
    }
    Some(())
}

/// Without `inline`, it would be a download.
fn iterm(strip: RgbaImage, columns: u32) -> Option<String> {
    let file = png(&strip.into())?;
    let (size, data) = (file.len(), BASE64_STANDARD.encode(&file));
    Some(format!("\x1b]1337;File=inline=1;size={size};width={columns};height=1;preserveAspectRatio=0:{data}\x07"))
}

/// Sixels come in bands of six pixels. What the last band has to spare is left transparent.
fn sixel(strip: RgbaImage, _columns: u32) -> Option<String> {
    let (width, height) = (strip.width() as usize, strip.height() as usize);
    let image = icy_sixel::SixelImage::from_rgba(strip.into_raw(), width, height);
    image.with_background_mode(icy_sixel::BackgroundMode::Transparent).encode().ok()
}

fn png(image: &image::DynamicImage) -> Option<Vec<u8>> {
    let mut png = Cursor::new(Vec::new());
    image.write_to(&mut png, ImageFormat::Png).ok()?;
    Some(png.into_inner())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_protocol_follows_the_environment() {
        for (variables, protocol) in [
            ("TERM=xterm-kitty", Some(Protocol::Kitty)),
            ("TERM=foot-extra", Some(Protocol::Sixel)),
            ("TERM_PROGRAM=WezTerm", Some(Protocol::Iterm)),
            ("LC_TERMINAL=iTerm2", Some(Protocol::Iterm)),
            ("LC_TERMINAL=iTerm2 TERM_PROGRAM=vscode", None),
            ("LC_TERMINAL=iTerm2 TERM=tmux-256color", None),
            ("TERM=xterm-kitty PI_IMAGE_PROTOCOL=none", None),
            ("TERM=xterm PI_IMAGE_PROTOCOL=sixel", Some(Protocol::Sixel)),
        ] {
            let value = |name: &str| variables.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
            assert_eq!(Protocol::detect(|name| value(name).unwrap_or_default().into()), protocol, "{variables}");
        }
    }
}
