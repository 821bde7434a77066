//! What workers change, and what a root does when they wake it, under undo.

use coding_agent::api::{Command, Prompt, UndoScope, WorkCommand};
use coding_agent::config::{Config, Folders};
use coding_agent::session::{AgentSession, SessionOptions};
use rustix::process::Signal;
use serde_json::json;
use testkit::{Reply, Rig, Run, until};

use crate::play::*;
use crate::stage::{PI, assert_holds, bash, stall, stop};

fn changed(rig: &Rig) -> Vec<String> {
    let diff = rig.run(&["diff", "--json"]).ok().events().remove(0);
    diff["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap().into()).collect()
}

#[track_caller]
fn assert_undo_cleans_up(rig: &Rig) {
    rig.run(&["undo"]).ok();
    assert_eq!(rig.git(&["status", "--porcelain"]), "");
}

#[test]
fn what_the_root_does_after_a_goals_failure_is_undone() {
    let rig = rig();
    play(&rig, [(ROOT, vec![write("b", "b"), Reply::text("there"), bash("touch c"), write("d", "d")])]);
    rig.run(&["-p", "--until", "test -e c", "go"]).ok();
    assert_eq!(changed(&rig), ["b", "c", "d"]);
    assert_undo_cleans_up(&rig);
}

#[test]
fn workers_side_by_side_and_the_root_that_they_wake_count_under_the_prompt() {
    let rig = rig();
    let gate = Gate::new(&rig, "gate");
    let edit = Reply::call("edit", json!({"path": "a", "edits": [{"oldText": "5", "newText": "five"}]}));
    let one = vec![bash(&format!("sed -i s/1/one/ a; touch b; {}; touch c", gate.hold()))];
    let two = vec![
        bash(&gate.follow()),
        Reply::call("read", json!({"path": "a"})),
        edit,
        write("d/e", "e"),
        bash(&gate.key()),
    ];
    let root = vec![job("one"), job("two"), Reply::text("waiting"), bash("touch f")];
    play(&rig, [(ROOT, root), ("one", one), ("two", two)]);
    let events = rig.run(&["-p", "--mode", "json", "go"]).ok().events();
    assert_eq!(rig.text("a"), "one\n2\n3\n4\nfive\n");
    let all = ["a", "b", "c", "d/e", "f"];
    assert_eq!(events.iter().rfind(|event| event["type"] == "files_changed").unwrap()["files"], json!(all));
    assert_eq!(changed(&rig), all);
    assert_undo_cleans_up(&rig);
    rig.run(&["redo"]).ok();
    assert_eq!(rig.text("a"), "one\n2\n3\n4\nfive\n");
}

#[test]
fn a_killed_workers_changes_are_undone_and_its_later_ones_count_under_the_later_prompt() {
    let rig = rig();
    let gate = Gate::new(&rig, "gate");
    let work = vec![
        bash(&format!("touch b; sleep 0.3; {}", gate.hold())),
        bash(&Gate::new(&rig, "later").hold()),
        bash("touch c"),
    ];
    play(&rig, [(ROOT, vec![job("one")]), ("one", work)]);
    let root = rig.spawn(&["-p", "go"]);
    gate.reached();
    stop(root, Signal::KILL);
    assert_eq!(changed(&rig), ["b"]);
    let root = rig.spawn(&["-p", "-c", "go on"]);
    until(|| heard(&rig, ROOT).contains("go on"));
    Gate::new(&rig, "later").open();
    Run::wait(root).ok();
    assert_eq!(changed(&rig), ["c"]);
    rig.run(&["undo"]).ok();
    assert_undo_cleans_up(&rig);
}

#[test]
fn a_landing_during_a_command_is_left_to_git() {
    let rig = rig();
    let gate = Gate::new(&rig, "gate");
    let wait = format!("touch mine; {}; until [ -e new/b ]; do sleep 0.02; done", gate.key());
    let work = bash(&format!("{}; mkdir new; echo b > new/b; rm a", gate.hold()));
    play(&rig, [(ROOT, vec![start_as("one", "lane"), bash(&wait)]), ("one", vec![work])]);
    rig.run(&["-p", "go"]).ok();
    assert_eq!(changed(&rig), ["mine"]);
    assert!(!rig.run(&["undo", "--dry-run"]).out.contains("new"));
    assert_undo_cleans_up(&rig);
    assert!(rig.has("new/b") && !rig.has("a"));
}

#[test]
fn a_workers_paths_start_in_its_own_folder() {
    let rig = rig();
    rig.put("sub/kept", "");
    let start = Reply::call("delegate", json!({"action": "start", "instructions": "one", "path": "sub"}));
    play(&rig, [(ROOT, vec![start]), ("one", vec![write("b", "b")])]);
    rig.run(&["-p", "go"]).ok();
    assert_eq!(changed(&rig), ["sub/b"]);
}

#[tokio::test]
async fn undo_waits_for_a_writer_and_covers_what_it_does_afterwards() {
    let rig = rig();
    play(&rig, [(ROOT, vec![job("one")]), ("one", vec![write("b", "b"), stall(), write("c", "c")])]);
    let folders = Folders { program: PI.into(), ..Folders::locate(Some(&rig.agent_dir), &rig.repo).unwrap() };
    let config = Config::load_with_home(folders, Some(&rig.home), None).unwrap();
    let session = AgentSession::open(config, SessionOptions::default()).await.unwrap();
    let rests_after = async |requests: usize| {
        let wait = async {
            while requests_of(&rig, "one").len() < requests || session.subscribe().await.unwrap().0.is_running {
                tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            }
        };
        tokio::time::timeout(std::time::Duration::from_secs(20), wait).await.unwrap();
    };
    session.send(Command::Prompt(Prompt { text: "go".into(), ..Prompt::default() })).await.unwrap();
    rests_after(2).await;
    for refused in [session.undo(UndoScope::Files, false).await, session.redo(false).await] {
        assert_holds(&refused.unwrap_err().message, &["t1 may be changing files"]);
    }
    session.send(Command::Work(WorkCommand::Interrupt("t1".into()))).await.unwrap();
    assert_eq!(session.undo(UndoScope::Files, false).await.unwrap().files.restored, ["b"]);
    session.send(Command::Work(WorkCommand::Resume("t1".into()))).await.unwrap();
    rests_after(4).await;
    session.close().await;
    assert_eq!(changed(&rig), ["c"]);
    assert_undo_cleans_up(&rig);
}
