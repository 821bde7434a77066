//! `grep` and `find` beside `rg` and `fd`, on searches that must go through a whole real tree.

use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use pirs_testkit::{Reply, Rig, Run};
use serde_json::{Value, json};

use crate::timing::{RUNS, median, timed};

pub(crate) fn beside_rg_and_fd(rig: &Rig, tree: &Path) {
    let searches = [
        ("grep", "never_in_any_file", &["rg", "--hidden", "-n"][..]),
        ("grep", r"\b[A-Z]\w+_never\d{3}\(", &["rg", "--hidden", "-n"]),
        ("find", "*.never", &["fd", "--hidden", "--glob"]),
    ];
    for (tool, pattern, peer) in searches {
        let is_installed = rig.program(peer[0], &["--version"]).output().is_ok();
        let words = [&peer[1..], &[pattern, tree.to_str().expect("a path in UTF-8")]].concat();
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            ours.push(step(rig, tool, json!({"pattern": pattern, "path": tree})));
            theirs.extend(is_installed.then(|| timed(|| assert_eq!(Run::of(rig.program(peer[0], &words)).out, ""))));
        }
        let theirs = if is_installed { format!("{} ms", median(theirs).as_millis()) } else { "not installed".into() };
        println!("| `{tool}` for `{pattern}`, and `{}` | {} ms, {theirs} |", peer[0], median(ours).as_millis());
    }
}

/// From the call to its result.
fn step(rig: &Rig, tool: &str, arguments: Value) -> Duration {
    let ((arrived, arrivals), call) = (mpsc::channel(), Reply::call(tool, arguments));
    rig.server.script(move |request| {
        _ = arrived.send(Instant::now());
        if request.results().is_empty() { call.clone() } else { Reply::text("done") }
    });
    rig.run(&["-p", "go"]).ok();
    assert!(rig.server.last().results()[0].contains("No match"));
    let times: Vec<_> = arrivals.try_iter().collect();
    times[1] - times[0]
}
