//! What pi keeps: sessions to list and search, snapshots of a tree, and undo.

use std::time::Duration;

use fastrand::Rng;
use pirs_testkit::stage::bash;
use pirs_testkit::{Reply, Rig};

use crate::timing::{RUNS, median, report, timed, typical};
use crate::work::{plant, words};

pub(crate) fn sessions(rig: &Rig, count: usize, rng: &mut Rng) {
    for _ in 0..count {
        rig.server.says([Reply::text(&words(rng, 300)).chunk(4000)]);
        rig.run(&["-p", &format!("common {}", words(rng, 20))]).ok();
    }
    rig.run(&["-p", "needle"]).ok();
    for args in [&["sessions", "list"][..], &["sessions", "search", "needle"], &["sessions", "search", "common"]] {
        let run = || assert!(!rig.run(args).ok().out.is_empty());
        report(&format!("`pi {}` in {count} sessions, the first time", args.join(" ")), timed(run));
        report("The same again", typical(run));
    }
}

pub(crate) fn snapshots(rig: &Rig, files: usize, rng: &mut Rng) {
    let prompt = || {
        rig.server.says([bash("date +%N > changed"), Reply::text("done")]);
        rig.run(&["-p", "go"]).ok();
    };
    let in_empty_tree = typical(prompt);
    plant(rig, files, rng);
    report(&format!("The first prompt in a tree of {files} files"), timed(prompt));
    // A prompt takes one snapshot before its changes and one after.
    report("A later snapshot of it", typical(prompt).saturating_sub(in_empty_tree) / 2);
    report("`git status` in it", typical(|| _ = rig.git(&["status", "--short"])));
}

pub(crate) fn undo(rig: &Rig, files: usize, rng: &mut Rng) {
    plant(rig, files, rng);
    rig.server.says([bash("git ls-files -z | xargs -0 sed -i 's/ /  /'"), Reply::text("done")]);
    rig.run(&["-p", "go"]).ok();
    let there_and_back = |_| {
        let time = timed(|| _ = rig.run(&["undo"]).ok());
        assert_eq!(rig.git(&["status", "--porcelain"]), "");
        rig.run(&["redo"]).ok();
        time
    };
    let times: Vec<Duration> = (0..RUNS).map(there_and_back).collect();
    report(&format!("`pi undo` of a change to {files} files"), median(times));
}
