//! Choosing a session, and what a resumed one remembers.

use rustix::process::Signal;
use serde_json::json;
use testkit::{Reply, Rig, Run, Wire, until};

use crate::stage::*;

/// The user's side of the conversation, after one more prompt.
pub(crate) fn said(rig: &Rig, flags: &[&str], prompt: &str) -> String {
    rig.run(&[flags, &["-p", prompt]].concat()).ok();
    rig.server.last().user_texts().join(" ")
}

#[test]
fn flags_choose_the_session() {
    let rig = rig();
    for (flags, prompt, expected) in [
        (&["-c"][..], "1", "1"),
        (&["--session-id", "alpha"], "2", "2"),
        (&["--session-id", "alpha-two"], "3", "3"),
        (&["--session", "alpha"], "4", "2 4"),
        (&["--no-session"], "5", "5"),
        (&["-c"], "6", "2 4 6"),
        (&["--session", "alpha-"], "7", "3 7"),
        (&["--session-id", "alpha"], "8", "2 4 6 8"),
        (&[], "9", "9"),
    ] {
        assert_eq!(said(&rig, flags, prompt), expected);
    }
    for (flag, id, reason) in [
        ("--session", "alp", "alpha or alpha-two"),
        ("--session", "beta", "no session `beta`"),
        ("--session-id", "../x", "cannot be a session id"),
    ] {
        assert_fails(&rig.run(&[flag, id, "-p", "go"]), 2, &[reason]);
    }
}

#[test]
fn each_folder_has_its_own_sessions() {
    let rig = rig();
    said(&rig, &[], "outer");
    rig.sh("mkdir inner && cd inner && $PI -c -p inner").ok();
    assert_eq!(rig.server.last().user_texts(), ["inner"]);
}

#[test]
fn another_folders_session_is_pointed_to_and_can_be_forked() {
    let rig = rig();
    rig.sh("mkdir inner && cd inner && $PI --session-id far -p there").ok();
    assert_fails(&rig.run(&["--session", "fa", "-p", "go"]), 2, &["/inner", "--fork far"]);
    assert_eq!(said(&rig, &["--fork", "fa"], "here"), "there here");
    assert_eq!(said(&rig, &["-c"], "again"), "there here again");
}

#[test]
fn a_fork_goes_its_own_way_and_replaces_nothing() {
    let rig = rig();
    rig.server.says([stall(), Reply::text("done")]);
    let in_use = rig.spawn(&["--session-id", "base", "-p", "shared"]);
    until(|| rig.server.requests().len() == 1);
    assert_holds(&said(&rig, &["--fork", "base", "--session-id", "copy"], "mine"), &["shared", "mine"]);
    stop(in_use, Signal::KILL);
    assert!(!said(&rig, &["--session", "base"], "theirs").contains("mine"));
    assert_fails(&rig.run(&["--fork", "base", "--session-id", "copy", "-p", "go"]), 2, &["copy already"]);
    assert!(!said(&rig, &["--session", "copy"], "again").contains("theirs"));
}

#[test]
fn a_file_given_as_a_session_is_left_alone() {
    let rig = rig();
    rig.put("notes.txt", "mine");
    assert_fails(&rig.run(&["--session", "notes.txt", "-p", "go"]), 2, &["notes.txt is not a session file"]);
    assert_eq!(rig.text("notes.txt"), "mine");
}

#[test]
fn no_session_leaves_no_file() {
    let rig = rig();
    let files = || [&rig.home, &rig.tmp].map(|folder| files_under(folder));
    let before = files();
    rig.server.says([bash("seq 100000"), Reply::text("done")]);
    rig.run(&["--no-session", "--name", "unsaved", "-p", "go"]).ok();
    assert_eq!(files(), before);
}

#[test]
fn the_model_and_thinking_level_are_remembered() {
    let rig = rig();
    let models = json!([{"id": "m"}, {"id": "deep", "reasoning": true}]);
    let url = rig.server.base_url(Wire::Completions);
    rig.provider("test", json!({"api": "openai-completions", "baseUrl": url, "apiKey": "k", "models": models}));
    for (flags, expected) in [
        (&["--model", "test/deep:high"][..], "deep high\n"),
        (&["-c"], "deep high\n"),
        (&["-c", "--thinking", "low"], "deep low\n"),
        (&["-c", "--model", "test/m"], "m off\n"),
        (&["-c", "--model", "test/deep"], "deep low\n"),
    ] {
        rig.server.says([bash("echo $PI_MODEL $PI_REASONING_LEVEL"), Reply::text("done")]);
        said(&rig, flags, "go");
        assert_eq!(rig.server.last().results().last().unwrap(), expected);
    }
    rig.configure(Wire::Completions, json!({}));
    assert_holds(&rig.run(&["-c", "-p", "go"]).ok().err, &["test/deep, is not available"]);
}

#[test]
fn write_refuses_a_file_that_changed_since_an_earlier_process_read_it() {
    let rig = rig();
    rig.put("f", "first");
    rig.call("read", json!({"path": "f"}));
    rig.put("f", "edited by hand");
    rig.server.says([Reply::call("write", json!({"path": "f", "content": "new"})), Reply::text("done")]);
    said(&rig, &["-c"], "go");
    assert_holds(&rig.server.last().results()[1], &["changed"]);
    assert_eq!(rig.text("f"), "edited by hand");
}

#[test]
fn a_session_in_use_is_refused_and_a_kill_frees_it_with_its_prompt_saved() {
    let rig = rig();
    rig.server.says([stall(), Reply::text("done")]);
    let first = rig.spawn(&["-p", "first"]);
    until(|| rig.server.requests().len() == 1);
    assert_fails(&rig.run(&["-c", "-p", "second"]), 2, &["in use by another pi", "--fork"]);
    stop(first, Signal::KILL);
    assert_holds(&said(&rig, &["-c"], "third"), &["first", "third"]);
}

#[test]
fn twenty_first_runs_at_once_each_keep_their_session() {
    let rig = rig();
    let ids: Vec<_> = (0..20).map(|number| format!("s{number}")).collect();
    let children: Vec<_> = ids.iter().map(|id| rig.spawn(&["--session-id", id, "-p", id])).collect();
    children.into_iter().for_each(|child| _ = Run::wait(child).ok());
    for id in &ids {
        assert_eq!(said(&rig, &["--session-id", id], "again"), format!("{id} again"));
    }
}

#[test]
fn a_kill_at_any_point_loses_nothing_that_was_sent_and_repeats_no_command() {
    let mut random = fastrand::Rng::with_seed(7);
    for wire in Wire::ALL {
        let rig = rig_on(wire);
        let mut step = 0;
        rig.server.script(move |_| {
            step += 2;
            let second = json!({"command": format!("echo {} | tee -a ran", step + 1)});
            bash(&format!("echo {step} | tee -a ran")).thinking("next").and_call("bash", second)
        });
        for round in 0..8 {
            let requests = rig.server.requests().len() + random.usize(..4);
            let child = rig.spawn(&["--session-id", "s", "-p", &format!("prompt {round}")]);
            until(|| rig.server.requests().len() >= requests);
            std::thread::sleep(std::time::Duration::from_micros(random.u64(..20_000)));
            assert_eq!(stop(child, Signal::KILL).code, 137);
        }
        rig.server.says([Reply::text("done")]);
        let prompts = said(&rig, &["--session-id", "s"], "last");
        let results = rig.server.last().results();
        for request in rig.server.requests() {
            assert!(results.starts_with(&request.results()), "{wire:?}: {results:?} after {:?}", request.results());
            assert!(prompts.starts_with(&request.user_texts().join(" ")), "{wire:?}: {prompts}");
        }
        let ran = rig.text("ran");
        let distinct: std::collections::HashSet<_> = ran.lines().collect();
        assert!(!ran.is_empty() && distinct.len() == ran.lines().count(), "{wire:?}: {ran}");
    }
}
