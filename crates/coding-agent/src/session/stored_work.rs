//! A session's workers as the store has them, for use with no model and no key.

use std::collections::HashMap;

use rustix::process::{Pid, test_kill_process};

use crate::api::{Board, WorkCommand};
use crate::archive::{self, SessionChoice};
use crate::config::Folders;
use crate::error::{Error, ErrorKind};
use crate::session::journal::{Journal, no_session};
use crate::store::{SessionLock, Store};
use crate::workers::rules::{self, Event};
use crate::workers::{log, users_command, view};

const IN_USE: &str = "decide on its screen, or run this again once it has ended; `pi -p` ends by itself when no work \
                      can run, and Ctrl-C loses nothing";

/// It may be read while another process has the session open.
pub fn stored_board(folders: &Folders, choice: &SessionChoice) -> Result<Board, Error> {
    let (store, id) = find(folders, choice)?;
    let (mut state, _) = log::replay(&store, &id)?;
    // A process that was killed could not give its leases back.
    if Pid::from_raw(state.pid as i32).is_none_or(|pid| test_kill_process(pid).is_err()) {
        state.apply(Event::Opened { pid: 0, limits: state.limits });
    }
    Ok(view::board(&state, &HashMap::new()))
}

/// Records the user's decision. What follows from it happens when the session is continued.
pub fn direct_stored_work(folders: &Folders, choice: &SessionChoice, command: WorkCommand) -> Result<(), Error> {
    let (store, id) = find(folders, choice)?;
    let _lock = SessionLock::take(&folders.state(), &id).map_err(|error| match error.kind {
        ErrorKind::Usage => Error { hint: IN_USE.into(), ..error },
        _ => error,
    })?;
    let mut journal = Journal::under_lock(store.into(), archive::new_header(folders, Some(id)))?;
    let mut state = journal.load_work()?;
    let opened = Event::Opened { pid: std::process::id(), limits: state.limits };
    state.apply(opened.clone());
    let decided = rules::decide(&state, users_command(&state, command)?, ai::now_ms())?;
    journal.save_work(&[vec![opened], decided].concat())
}

fn find(folders: &Folders, choice: &SessionChoice) -> Result<(Store, String), Error> {
    let store = Store::open(&folders.state())?;
    let id = archive::choose(folders, &store, choice, &mut Vec::new())?;
    Ok((store, id.ok_or_else(no_session)?))
}
