//! Text in which a large paste or an image stands as one character, a chip.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Holds a chip's place. As a control character it never joins a neighbour's grapheme.
pub(super) const MARK: &str = "\0";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Chip {
    Paste { label: String, text: Arc<str> },
    Image { path: Option<String>, image: Arc<ai::Image> },
}

/// The nth [`MARK`] in the text stands for the nth chip.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Content {
    text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    chips: Vec<Chip>,
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self { text: with_line_feeds(text).replace(MARK, "␀"), chips: Vec::new() }
    }
}

impl From<Chip> for Content {
    fn from(chip: Chip) -> Self {
        Self { text: MARK.into(), chips: vec![chip] }
    }
}

impl Content {
    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// False only for what was read from a damaged file.
    pub(super) fn is_sound(&self) -> bool {
        self.text.matches(MARK).count() == self.chips.len()
    }

    /// Returns what was there.
    pub(super) fn splice(&mut self, range: Range<usize>, new: Self) -> Self {
        let chips = self.chips_before(range.start)..self.chips_before(range.end);
        let old = Self { text: self.text[range.clone()].into(), chips: self.chips.splice(chips, new.chips).collect() };
        self.text.replace_range(range, &new.text);
        old
    }

    pub(super) fn append(&mut self, more: Self) {
        self.text += &more.text;
        self.chips.extend(more.chips);
    }

    pub(super) fn label_at(&self, offset: usize) -> Cow<'_, str> {
        self.label(self.chips_before(offset))
    }

    pub(super) fn shown(&self) -> String {
        self.spell(|chip| self.label(chip))
    }

    pub(super) fn expanded(&self) -> String {
        self.spell(|chip| self.expansion(chip))
    }

    pub(super) fn images(&self) -> Vec<ai::Image> {
        let image = |chip: &Chip| if let Chip::Image { image, .. } = chip { Some((**image).clone()) } else { None };
        self.chips.iter().filter_map(image).collect()
    }

    pub(super) fn without_images(mut self) -> Self {
        let marks: Vec<_> = self.text.match_indices(MARK).map(|(at, _)| at).zip(self.chips.clone()).collect();
        for (at, chip) in marks.into_iter().rev() {
            if let Chip::Image { path, .. } = chip {
                self.splice(at..at + 1, path.unwrap_or_default().as_str().into());
            }
        }
        self
    }

    /// Reads an edited form of [`Self::expanded`]. Chips that came through whole are chips again.
    pub(super) fn revised(&self, text: &str) -> Self {
        let mut revised = Self::from(text);
        for (index, chip) in self.chips.iter().enumerate() {
            let expansion = self.expansion(index);
            if let Some(at) = revised.text.find(&*expansion) {
                revised.splice(at..at + expansion.len(), chip.clone().into());
            }
        }
        revised
    }

    fn chips_before(&self, offset: usize) -> usize {
        self.text[..offset].matches('\0').take(self.chips.len()).count()
    }

    fn label(&self, chip: usize) -> Cow<'_, str> {
        match &self.chips[chip] {
            Chip::Paste { label, .. } => label.into(),
            Chip::Image { .. } => format!("[image {}]", self.image_number(chip)).into(),
        }
    }

    fn expansion(&self, chip: usize) -> Cow<'_, str> {
        match &self.chips[chip] {
            Chip::Paste { text, .. } => Cow::Borrowed(text),
            Chip::Image { path: Some(path), .. } => format!("[image {}: {path}]", self.image_number(chip)).into(),
            Chip::Image { path: None, .. } => self.label(chip),
        }
    }

    fn image_number(&self, chip: usize) -> usize {
        self.chips[..=chip].iter().filter(|chip| matches!(chip, Chip::Image { .. })).count()
    }

    fn spell<'a>(&'a self, chip: impl Fn(usize) -> Cow<'a, str>) -> String {
        let mut parts = self.text.split(MARK);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.enumerate().fold(first, |spelt, (index, part)| spelt + &*chip(index) + part)
    }
}

pub(super) fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
