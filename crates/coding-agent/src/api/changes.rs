//! What a front end is told of the agent's changes to files, and of undoing them.

use serde::Serialize;

use super::UndoScope;

/// What the agent changed during one prompt.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ChangeSummary {
    pub files: Vec<String>,
    pub added: usize,
    pub removed: usize,
}

/// What an undo or a redo did, or would do.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Rewound {
    pub prompt: String,
    pub scope: UndoScope,
    #[serde(flatten)]
    pub files: Restoration,
}

/// What an undo or a redo did to files, or would do.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Restoration {
    pub restored: Vec<String>,
    /// Restored around changes that someone else made.
    pub merged: Vec<String>,
    /// Each path that was not touched, and why.
    pub left: Vec<(String, String)>,
}
