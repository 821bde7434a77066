//! What each of these tests uses.

pub(crate) use rustix::process::Signal;
pub(crate) use serde_json::{Value, json};
pub(crate) use testkit::cast::*;
pub(crate) use testkit::{Reply, Request, Rig, Run, until};

pub(crate) use crate::stage::*;

pub(crate) fn write(path: &str) -> Reply {
    crate::stage::write(path, "x")
}

/// Each request extends the one before it.
#[track_caller]
pub(crate) fn assert_grows(requests: &[Request]) {
    assert!(requests.len() > 1);
    for pair in requests.windows(2) {
        assert_eq!((&pair[0].system, &pair[0].body["tools"]), (&pair[1].system, &pair[1].body["tools"]));
        assert!(pair[1].history().starts_with(&pair[0].history()), "{:#?}", [pair[0].history(), pair[1].history()]);
    }
}
