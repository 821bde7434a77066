//! Images. Under kitty's graphics protocol an image is sent once and then stands in the rows as placeholder
//! characters, so it scrolls and clips like text.

use std::io::Cursor;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ImageFormat, ImageReader};
use ratatui::style::{Color, Stylize};

use super::cell::Look;
use crate::render::Row;
use crate::theme::Role;

const PLACEHOLDER: char = '\u{10eeee}';
/// The protocol's marks for the first rows of an image. Columns count up by themselves.
const ROW_MARKS: [char; 16] = [
    '\u{305}', '\u{30d}', '\u{30e}', '\u{310}', '\u{312}', '\u{33d}', '\u{33e}', '\u{33f}', '\u{346}', '\u{34a}',
    '\u{34b}', '\u{34c}', '\u{350}', '\u{351}', '\u{352}', '\u{357}',
];
const MAX_COLUMNS: u16 = 60;
/// A typical cell's size in pixels. The terminal keeps the image's proportions whatever the real one is.
const CELL: (u32, u32) = (10, 20);
const CHUNK_BYTES: usize = 4096;

static HAS_GRAPHICS: LazyLock<bool> = LazyLock::new(|| {
    let variable = |name| std::env::var(name).unwrap_or_default();
    // A placeholder names its image by its colour.
    ["TMUX", "NO_COLOR"].into_iter().all(|name| variable(name).is_empty())
        && matches!(variable("TERM").as_str(), "xterm-kitty" | "xterm-ghostty")
});

pub(super) struct Picture {
    image: ai::Image,
    id: u32,
    /// The columns that it was sent for, and whether to the main screen: each screen keeps its own images.
    sent: Option<(u32, bool)>,
}

impl Picture {
    pub(super) fn new(image: ai::Image) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        // An earlier process's images may still be in scrollback, and must keep their ids.
        let id = (std::process::id() << 10).wrapping_add(COUNT.fetch_add(1, Ordering::Relaxed)) % 0xff_ffff + 1;
        Self { image, id, sent: None }
    }

    pub(super) fn rows(&mut self, look: &Look, output: &mut Vec<u8>) -> Vec<Row> {
        let bytes = BASE64_STANDARD.decode(&self.image.data).unwrap_or_default();
        let reader = ImageReader::new(Cursor::new(&bytes)).with_guessed_format().ok();
        let Some((width, height)) = reader.and_then(|reader| reader.into_dimensions().ok()) else {
            return look.plain(Role::Dim, "[image]");
        };
        let drawn = HAS_GRAPHICS.then(|| self.place(&bytes, (width, height), look, output)).flatten();
        drawn.unwrap_or_else(|| look.plain(Role::Dim, &format!("[image {width}x{height}]")))
    }

    fn place(&mut self, bytes: &[u8], size: (u32, u32), look: &Look, output: &mut Vec<u8>) -> Option<Vec<Row>> {
        let (columns, rows) = (size.0.div_ceil(CELL.0).max(1), size.1.div_ceil(CELL.1).max(1));
        let shrink = columns.div_ceil(look.width().min(MAX_COLUMNS).into()).max(rows.div_ceil(ROW_MARKS.len() as u32));
        let (columns, rows) = (columns.div_ceil(shrink), rows.div_ceil(shrink));
        if self.sent != Some((columns, look.is_scrollback)) {
            let data = BASE64_STANDARD.encode(as_png(bytes)?);
            let mut keys = format!("a=T,U=1,f=100,i={},c={columns},r={rows},", self.id);
            let mut chunks = data.as_bytes().chunks(CHUNK_BYTES).peekable();
            while let Some(chunk) = chunks.next() {
                let start = format!("\x1b_G{}q=2,m={};", std::mem::take(&mut keys), u8::from(chunks.peek().is_some()));
                output.extend([start.as_bytes(), chunk, b"\x1b\\"].concat());
            }
            self.sent = Some((columns, look.is_scrollback));
        }
        let row = |mark| {
            let cells = format!("{PLACEHOLDER}{mark}").repeat(columns as usize).fg(Color::from_u32(self.id));
            Row::default().indent(cells)
        };
        Some(ROW_MARKS.iter().take(rows as usize).map(row).collect())
    }
}

fn as_png(bytes: &[u8]) -> Option<Vec<u8>> {
    if image::guess_format(bytes).ok()? == ImageFormat::Png {
        return Some(bytes.into());
    }
    let mut png = Cursor::new(Vec::new());
    image::load_from_memory(bytes).ok()?.write_to(&mut png, ImageFormat::Png).ok()?;
    Some(png.into_inner())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_sent_once_as_png_and_stands_as_placeholders() {
        let mut bitmap = Cursor::new(Vec::new());
        image::RgbImage::new(30, 40).write_to(&mut bitmap, ImageFormat::Bmp).unwrap();
        let mut picture = Picture::new(ai::Image { data: String::new(), mime_type: "image/bmp".into() });
        let (look, mut output) = (Look { screen_width: 80, ..Look::default() }, Vec::new());

        picture.place(bitmap.get_ref(), (30, 40), &look, &mut output).unwrap();
        let rows = picture.place(bitmap.get_ref(), (30, 40), &look, &mut output).unwrap();

        let rows: Vec<_> = rows.iter().map(|row| row.line.to_string()).collect();
        assert_eq!(rows, ["\u{10eeee}\u{305}".repeat(3), "\u{10eeee}\u{30d}".repeat(3)]);
        let output = String::from_utf8(output).unwrap();
        assert!(output.starts_with(&format!("\x1b_Ga=T,U=1,f=100,i={},c=3,r=2,q=2,m=0;iVBOR", picture.id)));
        assert_eq!(output.matches("\x1b_G").count(), 1);
    }
}
