//! What extensions have put before the user: open dialogs, and the displays that a late listener must still get.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use crate::api::{DialogAnswer, DialogKind, ExtensionDialog, ExtensionDisplay, PendingDialog, SessionEvent};
use crate::error::Error;
use crate::extension::Responder;

const MAX_DIALOGS: usize = 32;
const MAX_DISPLAYS: usize = 200;

#[derive(Default)]
pub(super) struct Showcase {
    open: BTreeMap<u64, Open>,
    last_id: u64,
    displays: Vec<ExtensionDisplay>,
    has_had_listener: bool,
}

struct Open {
    dialog: ExtensionDialog,
    responder: Responder,
    deadline: Option<Instant>,
}

impl Showcase {
    pub(super) fn open(&mut self, dialog: ExtensionDialog, responder: Responder) -> Option<SessionEvent> {
        if self.open.len() == MAX_DIALOGS {
            responder.answer(Err("too many dialogs are open".into()));
            return None;
        }
        self.last_id += 1;
        let deadline = dialog.timeout.and_then(|limit| Instant::now().checked_add(Duration::from_millis(limit)));
        self.open.insert(self.last_id, Open { dialog: dialog.clone(), responder, deadline });
        Some(SessionEvent::DialogOpened(PendingDialog { id: self.last_id, dialog }))
    }

    /// An answer that does not fit the dialog counts as none.
    pub(super) fn answer(&mut self, id: u64, answer: DialogAnswer) -> Result<SessionEvent, Error> {
        let gone = || Error::usage(format!("no dialog {id} is open"), "it was answered already, or has timed out");
        let Open { dialog, responder, .. } = self.open.remove(&id).ok_or_else(gone)?;
        responder.answer(Ok(match (dialog.kind, answer) {
            (DialogKind::Confirm { .. }, DialogAnswer::Confirmed(is_confirmed)) => is_confirmed.into(),
            (DialogKind::Select { options }, DialogAnswer::Value(text)) if options.contains(&text) => text.into(),
            (DialogKind::Input { .. } | DialogKind::Editor { .. }, DialogAnswer::Value(text)) => text.into(),
            _ => Value::Null,
        }));
        Ok(SessionEvent::DialogClosed { id })
    }

    /// Closes those whose time has run out, and those that `is_over` picks.
    pub(super) fn close(&mut self, is_over: impl Fn(&Responder) -> bool) -> Vec<SessionEvent> {
        let is_late = |open: &Open| open.deadline.is_some_and(|deadline| deadline <= Instant::now());
        let over = self.open.extract_if(.., |_, open| is_late(open) || is_over(&open.responder));
        let closed = over.map(|(id, open)| {
            open.responder.answer(Ok(Value::Null));
            SessionEvent::DialogClosed { id }
        });
        closed.collect()
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.open.values().filter_map(|open| open.deadline).min()
    }

    pub(super) fn dialogs(&self) -> Vec<PendingDialog> {
        self.open.iter().map(|(id, open)| PendingDialog { id: *id, dialog: open.dialog.clone() }).collect()
    }

    pub(super) fn note(&mut self, display: &ExtensionDisplay) {
        let place = display.place();
        self.displays.retain(|shown| place.is_none() || shown.place() != place);
        let is_wanted =
            if place.is_some() { display.undone().as_ref() != Some(display) } else { !self.has_had_listener };
        if is_wanted && self.displays.len() < MAX_DISPLAYS {
            self.displays.push(display.clone());
        }
    }

    pub(super) fn displays(&self) -> Vec<ExtensionDisplay> {
        self.displays.clone()
    }

    /// What was said only once has now been heard.
    pub(super) fn note_listener(&mut self) {
        self.has_had_listener = true;
        self.displays.retain(|display| display.place().is_some());
    }

    pub(super) fn has_had_listener(&self) -> bool {
        self.has_had_listener
    }
}
