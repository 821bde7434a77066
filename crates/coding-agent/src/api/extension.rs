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
