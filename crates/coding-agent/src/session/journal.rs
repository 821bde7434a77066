//! A session's tree, kept in step with its stream in the store.

use std::mem::discriminant;
use std::path::Path;

use agent::tree::{self, EntryKind, Tree};
use ai::Message;
use serde::Serialize;

use crate::api::Header;
use crate::config::Folders;
use crate::error::Error;
use crate::store::{SessionLock, Store};

/// The version of upstream's format that entries follow.
const ENTRY_FORMAT: u32 = 3;
const MAX_ID_LENGTH: usize = 128;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum SessionChoice {
    #[default]
    New,
    /// This folder's latest, or a new one if there is none.
    Latest,
    /// The one whose id is or begins with this.
    Existing(String),
    /// The one with this id, which is created if need be.
    Id(String),
    /// One that is never stored.
    Unsaved,
}

pub(super) struct Journal {
    pub header: Header,
    pub tree: Tree,
    store: Option<(Store, SessionLock)>,
    stored: i64,
    /// What is in the tree but not yet in the store. It goes first, so that no stored entry lacks its parent.
    backlog: Vec<String>,
}

impl Journal {
    pub(super) fn open(folders: &Folders, choice: &SessionChoice) -> Result<Self, Error> {
        if let SessionChoice::Id(id) = choice {
            check_id(id)?;
        }
        let store = (*choice != SessionChoice::Unsaved).then(|| Store::open(&folders.state())).transpose()?;
        let known_id = match (choice, &store) {
            (SessionChoice::Latest, Some(store)) => store.latest()?,
            (SessionChoice::Existing(prefix), Some(store)) => Some(find(store, prefix)?),
            (SessionChoice::Id(id), _) => Some(id.clone()),
            _ => None,
        };
        let id = known_id.unwrap_or_else(|| uuid::Uuid::now_v7().to_string());
        let header =
            Header { version: ENTRY_FORMAT, id, timestamp: tree::now(), cwd: folders.cwd.display().to_string() };
        let mut journal = Self { header, tree: Tree::default(), store: None, stored: 0, backlog: Vec::new() };
        if let Some(store) = store {
            let lock = SessionLock::take(&folders.state(), &journal.header.id)?;
            journal.load(&store)?;
            journal.store = Some((store, lock));
        }
        if journal.stored == 0 {
            journal.backlog.push(to_json(&journal.header));
        }
        Ok(journal)
    }

    /// Adds an entry that is saved with the next one to be committed. A session with no prompt thus leaves no trace.
    pub(super) fn stage(&mut self, kind: EntryKind) {
        let entry = self.tree.append(kind);
        self.backlog.extend(self.store.is_some().then(|| to_json(&entry)));
    }

    /// Stages a setting's entry, unless the last of its kind says the same.
    pub(super) fn stage_change(&mut self, kind: EntryKind) {
        if self.tree.latest(|each| (discriminant(each) == discriminant(&kind)).then_some(each)) != Some(&kind) {
            self.stage(kind);
        }
    }

    pub(super) fn last_message(&self) -> Option<&Message> {
        self.tree.latest(|kind| if let EntryKind::Message { message } = kind { Some(&**message) } else { None })
    }

    /// Saves what was staged, if the session has been saved before.
    pub(super) fn save_if_stored(&mut self) -> Result<(), Error> {
        if self.stored > 0 { self.save() } else { Ok(()) }
    }

    /// After a failure the entries stay staged, and the next save tries them again.
    pub(super) fn save(&mut self) -> Result<(), Error> {
        if let Some((store, _)) = self.store.as_mut().filter(|_| !self.backlog.is_empty()) {
            store.append(&self.header.id, self.stored, &self.backlog)?;
            self.stored += self.backlog.drain(..).len() as i64;
        }
        Ok(())
    }

    pub(super) fn save_through_power_loss(&mut self) -> Result<(), Error> {
        let wait_for_disk =
            |journal: &Self, wait| journal.store.as_ref().map_or(Ok(()), |(store, _)| store.wait_for_disk(wait));
        wait_for_disk(self, true)?;
        self.save().and(wait_for_disk(self, false))
    }

    fn load(&mut self, store: &Store) -> Result<(), Error> {
        let id = self.header.id.clone();
        store.read(&id, 0..1, |header| (self.header, self.stored) = (header, 1))?;
        store.read(&id, 1..i64::MAX, |entry| {
            self.tree.insert(entry);
            self.stored += 1;
        })
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("entries have only string keys")
}

fn check_id(id: &str) -> Result<(), Error> {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    let is_valid =
        id.starts_with(is_edge) && id.ends_with(is_edge) && id.chars().all(|c| is_edge(c) || "._-".contains(c));
    if is_valid && id.len() <= MAX_ID_LENGTH {
        return Ok(());
    }
    let hint =
        format!("use up to {MAX_ID_LENGTH} letters, digits, `.`, `_` and `-`, with a letter or digit at each end");
    Err(Error::usage(format!("`{id}` cannot be a session id"), hint))
}

fn find(store: &Store, prefix: &str) -> Result<String, Error> {
    match store.starting_with(prefix)?.as_slice() {
        [exact, ..] if exact == prefix => Ok(exact.clone()),
        [only] if !prefix.is_empty() => Ok(only.clone()),
        [] if Path::new(prefix).is_file() => Err(Error::usage(
            format!("{prefix} is a file, and sessions are opened by id"),
            "give a session's id, or continue the latest with -c",
        )),
        [] => Err(Error::usage(
            format!("this folder has no session `{prefix}`"),
            "run pi in the folder where the session was started, or create it with --session-id",
        )),
        several => Err(Error::usage(format!("`{prefix}` could mean {}", several.join(" or ")), "give more of the id")),
    }
}
