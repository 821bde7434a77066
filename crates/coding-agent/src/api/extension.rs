//! What extensions ask of the user and show to them. Each serialises as the body of upstream's `extension_ui_request`.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PendingDialog {
    pub id: u64,
    #[serde(flatten)]
    pub dialog: ExtensionDialog,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ExtensionDialog {
    pub title: String,
    #[serde(flatten)]
    pub kind: DialogKind,
    /// In milliseconds. The session keeps the time, and closes the dialog itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "camelCase")]
pub enum DialogKind {
    Select {
        options: Vec<String>,
    },
    Confirm {
        #[serde(default)]
        message: String,
    },
    Input {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        placeholder: Option<String>,
    },
    Editor {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        prefill: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum DialogAnswer {
    /// The option that was chosen, or the text that was entered.
    Value(String),
    Confirmed(bool),
    Cancelled,
}

/// Needs no answer. A status line or a widget replaces the one with the same key, and with `None` removes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ExtensionDisplay {
    Notify {
        message: String,
        #[serde(default)]
        notify_type: Severity,
    },
    SetStatus {
        status_key: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        status_text: Option<String>,
    },
    SetWidget {
        widget_key: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        widget_lines: Option<Vec<String>>,
        #[serde(default)]
        widget_placement: Placement,
    },
    SetTitle {
        title: String,
    },
    #[serde(rename = "set_editor_text")]
    SetEditorText {
        text: String,
    },
    SetLook {
        part: LookPart,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        text: Option<String>,
    },
    /// For the desktop, by way of the terminal.
    Alert {
        title: String,
        body: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum LookPart {
    /// In place of what pi says that it is busy with.
    WorkingMessage,
    /// Ahead of that.
    WorkingIndicator,
    ThinkingLabel,
    /// Its name. It lasts until the user chooses another.
    Theme,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Severity {
    #[default]
    Info,
    Warning,
    Error,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Placement {
    #[default]
    AboveEditor,
    BelowEditor,
}

/// Tells extensions what the user sits at.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum FrontEnd {
    #[default]
    Print,
    Json,
    /// Any program that drives the session, an editor among them.
    Rpc,
    Tui,
}

/// Why the user is about to leave a session, which an extension may prevent.
#[derive(Debug, Clone, PartialEq)]
pub enum Departure {
    New,
    Resume,
    /// From the entry with this id.
    Fork(String),
}

impl ExtensionDisplay {
    /// A display takes the place of the last one with the same. `None` for what is said only once.
    pub fn place(&self) -> Option<(&'static str, &str)> {
        match self {
            Self::SetStatus { status_key, .. } => Some(("status", status_key)),
            Self::SetWidget { widget_key, .. } => Some(("widget", widget_key)),
            Self::SetTitle { .. } => Some(("title", "")),
            Self::SetLook { part: LookPart::WorkingMessage, .. } => Some(("look", "message")),
            Self::SetLook { part: LookPart::WorkingIndicator, .. } => Some(("look", "indicator")),
            Self::SetLook { part: LookPart::ThinkingLabel, .. } => Some(("look", "thinking")),
            Self::SetLook { part: LookPart::Theme, .. } => Some(("look", "theme")),
            Self::Notify { .. } | Self::Alert { .. } | Self::SetEditorText { .. } => None,
        }
    }

    /// The display that takes this one away.
    pub fn undone(&self) -> Option<Self> {
        match self.clone() {
            Self::SetStatus { status_key, .. } => Some(Self::SetStatus { status_key, status_text: None }),
            Self::SetWidget { widget_key, widget_placement, .. } => {
                Some(Self::SetWidget { widget_key, widget_lines: None, widget_placement })
            }
            Self::SetTitle { .. } => Some(Self::SetTitle { title: String::new() }),
            Self::SetLook { part, .. } => Some(Self::SetLook { part, text: None }),
            Self::Notify { .. } | Self::Alert { .. } | Self::SetEditorText { .. } => None,
        }
    }
}

/// Puts [`SessionEvent::ExtensionError`](super::SessionEvent::ExtensionError) into words.
pub fn extension_failure(path: &str, event: &str, error: &str) -> String {
    format!("the extension {path} failed in {event}: {error}")
}
