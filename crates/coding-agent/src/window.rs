//! How much of everything suits a model's context window.

use ai::Model;

/// Below this, a tool could not return one useful page.
const MIN_OUTPUT_BYTES: usize = 2 << 10;
/// What a small window goes without, and a medium one. Their descriptions alone would take a good part of it.
const NOT_IN_SMALL: [&str; 4] = ["find", "ls", "fetch", "ask"];
const NOT_IN_MEDIUM: [&str; 3] = ["delegate", "steps", "memory"];

/// Its size in tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Window(pub u64);

impl Window {
    pub(crate) fn of(model: &Model) -> Self {
        Self(model.context_window)
    }

    // Round numbers, since windows are given both as 16,000 and as 16,384.
    pub(crate) fn is_small(self) -> bool {
        self.0 < 16_000
    }

    pub(crate) fn is_full(self) -> bool {
        self.0 >= 32_000
    }

    /// Whether a tool is offered although nobody named it. `has_shell` says that bash can stand in for it.
    pub(crate) fn suits(self, tool: &str, has_shell: bool) -> bool {
        let is_spare = self.is_small() && has_shell && NOT_IN_SMALL.contains(&tool);
        self.is_full() || !(is_spare || NOT_IN_MEDIUM.contains(&tool))
    }

    /// At three to four bytes a token, one result takes about a sixth of the window.
    pub(crate) fn output_bytes(self) -> usize {
        usize::try_from(self.0 / 2).unwrap_or(usize::MAX).max(MIN_OUTPUT_BYTES)
    }
}
