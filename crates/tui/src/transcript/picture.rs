//! An image in the conversation: drawn where the terminal can, and named where it cannot.

use std::io::Cursor;
use std::sync::atomic::{AtomicU32, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use image::ImageReader;

use super::cell::Look;
use crate::render::Row;
use crate::terminal::graphics::{Footprint, Graphics, Protocol};
use crate::theme::Tone;

pub(super) struct Picture {
    image: ai::Image,
    id: u32,
    /// How it was last encoded, and whether for the main screen: in kitty each screen keeps its own images.
    encoded: Option<(Protocol, Footprint, bool)>,
}

impl Picture {
    pub(super) fn new(image: ai::Image) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        // An earlier process's images may still be in scrollback, and must keep their ids.
        let id = (std::process::id() << 10).wrapping_add(COUNT.fetch_add(1, Ordering::Relaxed)) % 0xff_ffff + 1;
        Self { image, id, encoded: None }
    }

    pub(super) fn rows(&mut self, look: &Look, graphics: &mut Graphics) -> Vec<Row> {
        let bytes = BASE64_STANDARD.decode(&self.image.data).unwrap_or_default();
        let reader = ImageReader::new(Cursor::new(&bytes)).with_guessed_format().ok();
        let Some((width, height)) = reader.and_then(|reader| reader.into_dimensions().ok()) else {
            return look.plain(Tone::Dim, "[image]");
        };
        let protocol = Protocol::choose(look.terminal.images(), |name| std::env::var(name).unwrap_or_default());
        let drawn = protocol.and_then(|protocol| {
            let place = Footprint::fit(self.id, (width, height), look.width().min(look.terminal.image_columns()));
            let wanted = Some((protocol, place, look.is_scrollback && protocol == Protocol::Kitty));
            if self.encoded != wanted {
                graphics.add(protocol, place, &bytes)?;
                self.encoded = wanted;
            }
            Some(place.placeholders().map(|cells| Row::default().indent(cells)).collect())
        });
        drawn.unwrap_or_else(|| look.plain(Tone::Dim, &format!("[image {width}x{height}]")))
    }
}
