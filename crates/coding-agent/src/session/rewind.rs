//! Undo and redo of a prompt's files, its conversation, or both.
//!
//! An undo leaves a marker as the new leaf, which names the leaf that it came from. Redo goes back there, and so
//! takes the marker off the path. Nothing is ever removed from the log.
//!
//! Workers, and a root that they wake, can change files between an undo and the next prompt. The marker then stands in
//! for a prompt.

use std::sync::Arc;

use agent::tree::{Entry, EntryKind};
use ai::{Content, Message};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::{Restoration, Rewound, UndoScope};
use crate::archive::SessionChoice;
use crate::config::Config;
use crate::error::Error;
use crate::grant::{Approvals, Grant, GrantOptions};
use crate::session::journal::{Journal, no_session};
use crate::session::own_entry::OwnEntry;
use crate::snapshots::{FileDiff, Snapshots};
use crate::workers::rules::{Phase, State, TaskId};

#[derive(Serialize, Deserialize)]
struct Marker {
    prompt: String,
    from: String,
    scope: UndoScope,
}

pub(super) struct Rewind<'a> {
    pub journal: &'a mut Journal,
    pub snapshots: &'a Snapshots,
}

/// This folder's latest session, opened for undo alone. That needs no model and no key.
pub struct LatestSession {
    journal: Journal,
    snapshots: Arc<Snapshots>,
}

impl LatestSession {
    pub fn open(config: &Config, options: &GrantOptions) -> Result<Self, Error> {
        let grant = Grant::compile(config, options, Approvals::default(), &mut Vec::new())?;
        let journal = Journal::open(&config.folders, &SessionChoice::Latest, &mut Vec::new())?;
        if !journal.is_stored() {
            return Err(no_session());
        }
        Ok(Self { journal, snapshots: Snapshots::new(grant.into()) })
    }

    pub async fn undo(&mut self, scope: UndoScope, preview: bool) -> Result<Rewound, Error> {
        self.rewind().undo(scope, preview).await
    }

    pub async fn redo(&mut self, preview: bool) -> Result<Rewound, Error> {
        self.rewind().redo(preview).await
    }

    pub async fn diff(&mut self, whole_session: bool) -> Result<Vec<FileDiff>, Error> {
        self.rewind().diff(whole_session).await
    }

    fn rewind(&mut self) -> Rewind<'_> {
        Rewind { journal: &mut self.journal, snapshots: &self.snapshots }
    }
}

impl Rewind<'_> {
    /// Has what changes from now on count under the latest prompt.
    pub(super) fn aim(&mut self) {
        let latest = |journal: &Journal| journal.tree.path().find(|entry| heads_record(entry)).cloned();
        let latest = latest(self.journal).or_else(|| self.journal.load_all().ok().and_then(|()| latest(self.journal)));
        let latest = latest.filter(|_| self.journal.is_stored());
        self.snapshots.aim(&self.journal.header.id, latest.as_ref().map(|entry| entry.id.as_str()));
    }

    /// Undoing only files passes over prompts that changed none.
    pub(super) async fn undo(&mut self, scope: UndoScope, preview: bool) -> Result<Rewound, Error> {
        let session = self.journal.header.id.clone();
        for (prompt, has_files) in self.prompts()? {
            let wants_files = has_files && scope != UndoScope::Conversation;
            // No conversation is lost by passing over a marker.
            if (scope == UndoScope::Files || !is_prompt(&prompt))
                && (!has_files || self.snapshots.undo(&session, &prompt.id, true).await? == Restoration::default())
            {
                continue;
            }
            let files = if wants_files {
                self.snapshots.undo(&session, &prompt.id, preview).await?
            } else {
                Restoration::default()
            };
            if !preview {
                let from = self.journal.tree.leaf().map(|leaf| leaf.id.clone()).unwrap_or_default();
                // Redo must reverse only what this undo did.
                let done = if wants_files || scope == UndoScope::Files { scope } else { UndoScope::Conversation };
                let marker = Marker { prompt: prompt.id.clone(), from, scope: done };
                self.journal.transact(|journal| {
                    if scope != UndoScope::Files {
                        let kept = if is_prompt(&prompt) { prompt.parent_id.as_ref() } else { Some(&prompt.id) };
                        journal.tree.branch_from(kept.map(String::as_str));
                    }
                    journal.stage(OwnEntry::UNDO.with(marker));
                    if scope == UndoScope::Files {
                        let paths = [files.restored.as_slice(), &files.merged].concat().join(", ");
                        let note = Message::custom("undo", format!("The user took back your changes to: {paths}"));
                        journal.stage_message(note);
                    }
                })?;
            }
            return Ok(Rewound { prompt: text(&prompt), scope, files });
        }
        Err(Error::failed("there is nothing to undo", "no prompt is left in this session that could be taken back"))
    }

    pub(super) async fn redo(&mut self, preview: bool) -> Result<Rewound, Error> {
        self.journal.load_all()?;
        let tree = &self.journal.tree;
        let undone = tree.path().take_while(|entry| !is_prompt(entry)).find_map(|entry| marker(entry));
        let Marker { prompt, from, scope } = undone
            .ok_or_else(|| Error::failed("there is nothing to redo", "redo reverses an undo, until the next prompt"))?;
        let words = tree.get(&prompt).map(|entry| text(entry)).unwrap_or_default();
        let files = match scope {
            UndoScope::Conversation => Restoration::default(),
            _ => self.snapshots.redo(&self.journal.header.id, &prompt, preview).await?,
        };
        if !preview {
            self.journal.transact(|journal| {
                journal.tree.branch_from(Some(&from));
                journal.stage(OwnEntry::REDO.with(json!({"prompt": prompt})));
            })?;
        }
        Ok(Rewound { prompt: words, scope, files })
    }

    /// Of the last prompt that changed anything, or of them all.
    pub(super) async fn diff(&mut self, whole_session: bool) -> Result<Vec<FileDiff>, Error> {
        let prompts = self.prompts()?.into_iter().filter(|(_, has_files)| *has_files);
        let mut ids: Vec<_> = prompts.map(|(prompt, _)| prompt.id.clone()).collect();
        let session = &self.journal.header.id;
        if whole_session {
            ids.reverse();
            return self.snapshots.diff(session, &ids).await;
        }
        for id in ids {
            let changes = self.snapshots.diff(session, &[id]).await?;
            if !changes.is_empty() {
                return Ok(changes);
            }
        }
        Ok(Vec::new())
    }

    /// Newest first, each with whether its changes to files still stand.
    fn prompts(&mut self) -> Result<Vec<(Arc<Entry>, bool)>, Error> {
        self.journal.load_all()?;
        let path = || self.journal.tree.path();
        let undone: Vec<_> = path().filter_map(|entry| marker(entry)).map(|marker| marker.prompt).collect();
        Ok(path()
            .filter(|entry| heads_record(entry))
            .map(|entry| (entry.clone(), !undone.contains(&entry.id)))
            .collect())
    }
}

/// A task that is at work, or being checked or landed, and that undo could therefore collide with.
pub(super) fn writing_task(state: &State) -> Option<TaskId> {
    let mut active =
        state.open_tasks().filter(|(_, task)| matches!(task.phase, Phase::Running(_) | Phase::Judging(..)));
    active.find(|(_, task)| state.contract(task).is_some_and(|contract| !contract.wants.read_only)).map(|(id, _)| id)
}

fn marker(entry: &Entry) -> Option<Marker> {
    OwnEntry::UNDO.read(&entry.kind)
}

pub(super) fn is_prompt(entry: &Entry) -> bool {
    matches!(&entry.kind, EntryKind::Message { message } if matches!(**message, Message::User(_)))
}

/// Oldest first.
pub(super) fn prompt_ids<'a>(newest_first: impl Iterator<Item = &'a Arc<Entry>>) -> Vec<String> {
    let mut ids: Vec<_> = newest_first.filter(|entry| is_prompt(entry)).map(|entry| entry.id.clone()).collect();
    ids.reverse();
    ids
}

fn heads_record(entry: &Entry) -> bool {
    is_prompt(entry) || marker(entry).is_some()
}

fn text(prompt: &Entry) -> String {
    let words = prompt.kind.message().map(|message| Content::joined(message.input()).into());
    words.unwrap_or_else(|| "what the agent did after the last undo".into())
}
