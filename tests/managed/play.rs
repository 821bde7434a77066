//! A script with a part for the root and one for each worker, and gates that hold a command until the test lets it go.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use serde_json::json;
pub(crate) use testkit::cast::{Cast, job, on, start_as};
pub(crate) use testkit::stage::write;
use testkit::{Reply, Request, Rig, until};

use crate::stage::{self, is_alive};

pub(crate) const ROOT: &str = "root";

/// With the profiles `apart`, which has a process, and `lane`, which has a worktree.
pub(crate) fn rig() -> Rig {
    let rig = stage::rig();
    rig.profile("apart", json!({"process": true}));
    rig.profile("lane", json!({"worktree": true}));
    rig.put("a", "1\n2\n3\n4\n5\n");
    rig.git(&["add", "a"]);
    rig.git(&["commit", "-qm", "Add a"]);
    rig
}

/// A worker's part is named by its instructions. One that has run out says "done".
pub(crate) fn play<const N: usize>(rig: &Rig, parts: [(&str, Vec<Reply>); N]) {
    let mut parts: HashMap<_, _> = parts.into_iter().map(|(name, part)| (name.to_owned(), part.into_iter())).collect();
    rig.server.script(move |request| {
        parts.get_mut(&speaker(request)).and_then(Iterator::next).unwrap_or_else(|| Reply::text("done"))
    });
}

fn speaker(request: &Request) -> String {
    match request.tools.iter().any(|tool| tool == "finish") {
        true => request.user_texts()[0].lines().next().unwrap().into(),
        false => ROOT.into(),
    }
}

pub(crate) fn requests_of(rig: &Rig, name: &str) -> Vec<Request> {
    rig.server.requests().into_iter().filter(|request| speaker(request) == name).collect()
}

/// All that the root or a worker has been told.
pub(crate) fn heard(rig: &Rig, name: &str) -> String {
    requests_of(rig, name).pop().map(|last| [last.user_texts(), last.results()].concat().join("\n")).unwrap_or_default()
}

pub(crate) fn statuses(rig: &Rig) -> Vec<String> {
    rig.board()["tasks"].as_array().unwrap().iter().map(|task| task["status"].as_str().unwrap().into()).collect()
}

pub(crate) fn worktrees(rig: &Rig) -> Vec<PathBuf> {
    let listing = rig.git(&["worktree", "list", "--porcelain"]);
    listing.lines().filter_map(|line| line.strip_prefix("worktree ")).skip(1).map(Into::into).collect()
}

/// A live process's, from all of its threads.
pub(crate) fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String = threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    lists.split_whitespace().filter(|pid| is_alive(pid)).map(|pid| pid.parse().unwrap()).collect()
}

pub(crate) struct Gate(PathBuf);

impl Gate {
    pub(crate) fn new(rig: &Rig, name: &str) -> Self {
        Self(rig.tmp.join(name))
    }

    /// A command that waits here.
    pub(crate) fn hold(&self) -> String {
        format!("touch {0}.reached; until [ -e {0} ]; do sleep 0.02; done", self.0.display())
    }

    /// A command that waits until another is held here.
    pub(crate) fn follow(&self) -> String {
        format!("until [ -e {}.reached ]; do sleep 0.02; done", self.0.display())
    }

    /// A command that opens it.
    pub(crate) fn key(&self) -> String {
        format!("touch {}", self.0.display())
    }

    #[track_caller]
    pub(crate) fn reached(&self) {
        until(|| self.0.with_extension("reached").exists());
    }

    pub(crate) fn open(&self) {
        fs::write(&self.0, "").unwrap();
    }
}
