//! The `custom` entries that pi writes for itself. It acts on them when a session resumes, so no extension may add one.

use agent::tree::EntryKind;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Clone, Copy)]
pub(super) struct OwnEntry(&'static str);

macro_rules! own_entries {
    ($($name:ident $custom_type:literal,)*) => {
        impl OwnEntry {
            $(pub(super) const $name: Self = Self($custom_type);)*

            pub(super) fn is_reserved(custom_type: &str) -> bool {
                // The file tools write and read the first.
                ["seen-files", $($custom_type),*].contains(&custom_type)
            }
        }
    };
}

own_entries! {
    APPROVAL "approval",
    BRANCH "branch",
    HARNESS "harness",
    LETTERS "letters",
    MEMORY "memory",
    REDO "redo",
    ROUTING "routing",
    SERVING "serving",
    STEPS "steps",
    UNDO "undo",
}

impl OwnEntry {
    pub(super) fn with(self, data: impl Serialize) -> EntryKind {
        EntryKind::Custom { custom_type: self.0.into(), data: json!(data) }
    }

    /// `None` for any other entry, and for one whose data has another shape.
    pub(super) fn read<'a, T: Deserialize<'a>>(self, kind: &'a EntryKind) -> Option<T> {
        match kind {
            EntryKind::Custom { custom_type, data } if custom_type == self.0 => T::deserialize(data).ok(),
            _ => None,
        }
    }
}
