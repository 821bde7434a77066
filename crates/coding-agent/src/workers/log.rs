//! Where a session's work is stored, and how it is read back.

use super::rules::State;
use crate::error::Error;
use crate::store::Store;

pub(crate) fn stream(session: &str) -> String {
    Store::substream(session, "work")
}

/// The state, and the length of the log. It takes no lock on the session.
pub(crate) fn replay(store: &Store, session: &str) -> Result<(State, i64), Error> {
    let (mut state, mut length) = (State::default(), 0);
    store.scan(&stream(session), 0..i64::MAX, |body| {
        length += 1;
        serde_json::from_str(body).map(|event| state.apply(event)).map_err(|error| store.unreadable(error))
    })?;
    Ok((state, length))
}
