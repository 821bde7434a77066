//! What extensions show on the screen, and their dialogs.

use coding_agent::api::{DialogAnswer, DialogKind, ExtensionDisplay, LookPart, PendingDialog, Placement, Severity};
use ratatui::text::Line;

use crate::app::App;
use crate::dialogs::{ChoiceDialog, Field, InputDialog, PageDialog, QuestionDialog};
use crate::theme::Tone;
use crate::{terminal, text};

const MAX_WIDGET_ROWS: usize = 10;

impl App {
    pub(super) fn display(&mut self, display: ExtensionDisplay) {
        match display {
            ExtensionDisplay::Notify { message, notify_type } => {
                let tone = match notify_type {
                    Severity::Info => Tone::Dim,
                    Severity::Warning => Tone::Warning,
                    Severity::Error => Tone::Error,
                };
                self.transcript.note(tone, &message);
            }
            ExtensionDisplay::SetEditorText { text } => self.editor.set_text(&text),
            ExtensionDisplay::Alert { title, body } => {
                terminal::write(alert(&title, &body, std::env::var_os("KITTY_WINDOW_ID").is_some()).as_bytes())
            }
            ExtensionDisplay::SetLook { part: LookPart::ThinkingLabel, text } => self.transcript.label_thinking(text),
            ExtensionDisplay::SetLook { part: LookPart::Theme, text: None } => {}
            ExtensionDisplay::SetLook { part: LookPart::Theme, text: name } => {
                self.theme_override = name;
                self.choose_theme();
            }
            _ => {
                let at = self.displays.iter().position(|shown| shown.place() == display.place());
                let kept = (display.undone().as_ref() != Some(&display)).then_some(display);
                self.displays.splice(at.map_or(self.displays.len()..self.displays.len(), |at| at..at + 1), kept);
            }
        }
    }

    /// Status lines share one row, below the widgets that are below the editor.
    pub(super) fn widgets(&self, placement: Placement) -> Vec<Line<'static>> {
        let (mut rows, mut statuses) = (Vec::new(), Vec::new());
        for display in &self.displays {
            match display {
                ExtensionDisplay::SetWidget { widget_lines: Some(lines), widget_placement, .. }
                    if *widget_placement == placement =>
                {
                    rows.extend(lines.iter().take(MAX_WIDGET_ROWS).cloned());
                }
                ExtensionDisplay::SetStatus { status_text: Some(text), .. } => statuses.push(text.as_str()),
                _ => {}
            }
        }
        rows.extend((placement == Placement::BelowEditor && !statuses.is_empty()).then(|| statuses.join("  ")));
        let line = |row: String| format!(" {}", text::inert(&row.replace(['\n', '\t'], " ")));
        rows.into_iter().map(|row| Line::styled(line(row), self.theme.style(Tone::Dim))).collect()
    }

    pub(super) fn extension_look(&self, wanted: LookPart) -> Option<String> {
        self.displays.iter().find_map(|display| match display {
            ExtensionDisplay::SetLook { part, text: Some(text) } if *part == wanted => Some(text::line(text, 60)),
            _ => None,
        })
    }

    pub(super) fn extension_title(&self) -> Option<String> {
        self.displays.iter().find_map(|display| match display {
            ExtensionDisplay::SetTitle { title } => Some(text::line(title, 80)),
            _ => None,
        })
    }

    pub(super) fn open_extension_dialog(&mut self, PendingDialog { id, dialog }: PendingDialog) {
        let limit = dialog.timeout.map(|limit| format!(" (closes after {} s)", limit.div_ceil(1000)));
        let title = dialog.title + &limit.unwrap_or_default();
        match dialog.kind {
            DialogKind::Select { options } => {
                let question = coding_agent::api::Question { question: title, options };
                self.ask_for_extension(
                    id,
                    |reply| QuestionDialog::new(question, reply).of_extension(),
                    DialogAnswer::Value,
                );
            }
            DialogKind::Confirm { message } => {
                let answers = [("y yes", true), ("n no", false)];
                self.ask_for_extension(
                    id,
                    |reply| ChoiceDialog::between(&title, &message, answers, reply),
                    DialogAnswer::Confirmed,
                );
            }
            DialogKind::Input { placeholder } => {
                let title = placeholder.map_or(title.clone(), |example| format!("{title} ({example})"));
                self.ask_for_extension(
                    id,
                    |reply| InputDialog::new(title, Field::default(), reply),
                    DialogAnswer::Value,
                );
            }
            DialogKind::Editor { prefill } => {
                let (keys, cwd) = (self.keys.clone(), self.launch.folders.cwd.clone());
                let page = |reply| PageDialog::new(title, &prefill.unwrap_or_default(), keys, cwd, reply);
                self.ask_for_extension(id, page, DialogAnswer::Value);
            }
        }
    }
}

fn alert(title: &str, body: &str, is_kitty: bool) -> String {
    let (title, body) = (text::line(title, 80), text::line(body, 200));
    if is_kitty {
        return format!("\x1b]99;i=pi:d=0;{title}\x1b\\\x1b]99;i=pi:p=body;{body}\x1b\\");
    }
    // A semicolon has no escape. It ends the title, and in WezTerm the body too.
    format!("\x1b]777;notify;{};{}\x07", title.replace(';', ","), body.replace(';', ","))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_semicolon_does_not_cut_an_alert_short() {
        assert_eq!(alert("a; b", "c; d", false), "\x1b]777;notify;a, b;c, d\x07");
    }
}
