//! Worktrees, from `delegate` to the user's branch.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use testkit::{Reply, Rig};

use crate::play::*;
use crate::stage::{assert_holds, bash};

#[track_caller]
fn assert_all_landed(rig: &Rig, tasks: usize) {
    assert_eq!(statuses(rig), vec!["completed"; tasks], "{}", heard(rig, ROOT));
    assert_eq!(rig.git(&["rev-list", "--count", "HEAD"]), (2 + tasks).to_string());
    assert_eq!(rig.git(&["status", "--porcelain"]) + &rig.git(&["branch", "--list", "pi/*"]), "");
    assert!(worktrees(rig).is_empty());
}

/// The second worker does `before`, and goes on with `after` once the first has landed its change to line 1.
fn race(rig: &Rig, profile: &str, before: &str, after: Vec<Reply>) {
    let gate = Gate::new(rig, "gate");
    let root = vec![start_as("one", profile), start_as("two", profile), on("wait", "t1"), bash(&gate.key())];
    let one = vec![bash(&format!("{}; sed -i s/1/one/ a", gate.follow()))];
    let two = [vec![bash(&format!("{before}; {}", gate.hold()))], after].concat();
    play(rig, [(ROOT, root), ("one", one), ("two", two)]);
    assert_eq!(rig.run(&["-p", "go"]).ok().err, "");
    assert_all_landed(rig, 2);
}

#[test]
fn two_land_and_the_stale_one_syncs_before_it_writes() {
    for profile in ["lane", "apart"] {
        let rig = rig();
        race(&rig, profile, "sed -i s/5/five/ a", vec![bash("head -1 a > seen")]);
        assert_eq!([rig.text("a"), rig.text("seen")], ["one\n2\n3\n4\nfive\n", "one\n"]);
    }
}

#[test]
fn a_conflict_goes_back_to_the_worker() {
    let rig = rig();
    race(&rig, "lane", "sed -i s/1/uno/ a", vec![Reply::text("claimed"), bash("cat a; echo both > a")]);
    assert_holds(&heard(&rig, "two"), &["conflict", "<<<<<<<"]);
    assert_eq!(rig.text("a"), "both\n");
}

#[test]
fn a_failed_gate_goes_back_to_the_worker() {
    let rig = rig();
    rig.settings(json!({"worktreeSync": {"gateCommand": "test -e c || { echo c is missing; false; }"}}));
    let work = vec![write("b", "b"), Reply::text("claimed"), write("c", "c")];
    play(&rig, [(ROOT, vec![start_as("one", "lane")]), ("one", work)]);
    rig.run(&["-p", "go"]).ok();
    assert_holds(&heard(&rig, "one"), &["c is missing"]);
    assert_all_landed(&rig, 1);
}

#[test]
fn uncommitted_work_holds_a_landing_until_it_is_resumed() {
    let rig = rig();
    rig.put("a", "mine\n");
    play(&rig, [(ROOT, vec![start_as("one", "lane")]), ("one", vec![bash("echo 6 >> a")])]);
    rig.run(&["-p", "go"]).ok();
    assert_holds(&heard(&rig, ROOT), &["your uncommitted work in a"]);
    assert_eq!((statuses(&rig), rig.text("a")), (vec!["blocked".into()], "mine\n".into()));
    rig.git(&["stash", "-q"]);
    play(&rig, [(ROOT, vec![on("resume", "t1")])]);
    rig.run(&["-p", "-c", "land it"]).ok();
    assert_all_landed(&rig, 1);
    assert_eq!((rig.text("a").lines().last(), requests_of(&rig, "one").len()), (Some("6"), 2));
}

#[test]
fn a_worker_writes_nowhere_but_in_its_worktree() {
    for profile in ["lane", "apart"] {
        let rig = rig();
        let outside = rig.repo.join("b").display().to_string();
        let work = vec![write(&outside, "b"), bash(&format!("touch {outside} inside"))];
        play(&rig, [(ROOT, vec![start_as("one", profile)]), ("one", work)]);
        rig.run(&["-p", "go"]).ok();
        assert!(rig.has("inside") && !rig.has("b"));
        assert_all_landed(&rig, 1);
    }
}

#[test]
fn unlanded_work_outlasts_a_cancel_and_a_retirement() {
    for profile in ["lane", "apart"] {
        let rig = rig();
        let gate = Gate::new(&rig, "gate");
        let root = vec![start_as("one", profile), bash(&gate.follow()), on("cancel", "t1"), on("retire", "t1")];
        play(&rig, [(ROOT, root), ("one", vec![write("b", "kept"), bash(&gate.hold())])]);
        assert_holds(&rig.run(&["-p", "go"]).ok().err, &["has not landed"]);
        let branch = rig.git(&["branch", "--list", "--format=%(refname)", "pi/*"]);
        assert_eq!(rig.git(&["show", &format!("{branch}:b")]), "kept");
        assert!(worktrees(&rig)[0].join("b").exists() && !rig.has("b"));
    }
}

#[test]
fn a_kill_at_any_step_of_a_landing_lands_it_once() {
    for (step, runs_first) in [("read-tree -m -u", false), ("read-tree -m -u", true), ("update-ref -m", true)] {
        let mut rig = rig();
        let (gate, git) = (Gate::new(&rig, "gate"), rig.sh("command -v git").out);
        let first = if runs_first { format!("{} \"$@\"", git.trim()) } else { ":".into() };
        let script = format!(
            "#!/bin/sh\ncase \"$*\" in *'{step}'*) [ -e {0}/gate ] || {{ {first}; {1}; exit 1; }};; esac\nexec {2} \"$@\"\n",
            rig.tmp.display(),
            gate.hold(),
            git.trim()
        );
        let slow_git = rig.put(rig.home.join("slow/git"), script);
        fs::set_permissions(&slow_git, fs::Permissions::from_mode(0o755)).unwrap();
        rig.env("PATH", format!("{}:{}", rig.home.join("slow").display(), std::env::var("PATH").unwrap()));
        play(&rig, [(ROOT, vec![start_as("one", "lane")]), ("one", vec![bash("echo 6 >> a; echo b > b")])]);
        let mut root = rig.spawn(&["-p", "go"]);
        gate.reached();
        root.kill().unwrap();
        gate.open();
        root.wait().unwrap();
        rig.run(&["-p", "-c", "go on"]).ok();
        assert_all_landed(&rig, 1);
        assert_eq!(rig.text("a"), "1\n2\n3\n4\n5\n6\n");
    }
}

#[test]
fn many_open_land_and_go_while_the_root_runs_commands() {
    const NAMES: [&str; 6] = ["p", "q", "r", "s", "t", "u"];
    let rig = rig();
    let mut root: Vec<_> = NAMES.iter().map(|name| start_as(name, "lane")).collect();
    root.extend(std::iter::repeat_n(bash("git status; sleep 0.05"), 20));
    let mut parts = NAMES.map(|name| (name, vec![write(name, name)])).to_vec();
    parts.push((ROOT, root));
    play::<7>(&rig, parts.try_into().unwrap());
    assert_eq!(rig.run(&["-p", "go"]).ok().err, "");
    assert_all_landed(&rig, NAMES.len());
}
