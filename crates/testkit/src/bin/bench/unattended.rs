//! `pi run`, from its start to its report.

use std::cell::Cell;

use fastrand::Rng;
use pirs_testkit::{Reply, Rig};
use serde_json::json;

use crate::timing::{report, typical};
use crate::work::{plant, words};

/// Writes and commits so many files, in a tree of a hundred times as many, and has a check pass.
pub(crate) fn task(rig: &Rig, files: usize, rng: &mut Rng) {
    plant(rig, 100 * files, rng);
    let (texts, count): (Vec<_>, _) = ((0..files).map(|_| words(rng, 200)).collect(), Cell::new(0));
    let git = |args: &[&str]| Reply::call("run_process", json!({"executable": "git", "args": args}));
    let run = || {
        let id = format!("task-{}", count.replace(count.get() + 1));
        let write =
            |reply: Reply, (at, text)| reply.and_call("write", json!({"path": format!("{id}/{at}"), "content": text}));
        let writes = texts.iter().enumerate().fold(Reply::text("Writing"), write);
        rig.server.says([writes, git(&["add", &id]), git(&["commit", "-qm", &id]), Reply::text("done")]);
        let spec = json!({"id": id, "repo": rig.repo, "prompt": "go", "tool_profile": "green-commit-only", "checks": ["true"]});
        rig.run(&["run", &rig.put(rig.home.join("task.json"), spec.to_string()).to_string_lossy()]).ok();
    };
    run();
    report(&format!("`pi run` that commits {files} files, in a tree of {}", 100 * files), typical(run));
}
