//! Commands that run in the background.

use serde_json::json;
use testkit::{Reply, Request, Rig};

use crate::stage::*;

fn job(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command, "background": true}))
}

fn log_of(request: &Request) -> String {
    request.results()[0].split_whitespace().find(|word| word.ends_with(".log")).unwrap().into()
}

fn exit_notice(request: &Request) -> Option<String> {
    request.user_texts().into_iter().find(|text| text.contains("Background job"))
}

/// Starts a job, runs what `then` makes of the next request, and keeps working until told of the job's exit.
fn run_until_exit(rig: &Rig, command: &'static str, then: fn(&Request) -> String) -> Request {
    rig.server.script(move |request| match request.results().len() {
        0 => job(command),
        1 => bash(&then(request)),
        _ if exit_notice(request).is_some() => Reply::text("done"),
        _ => bash("sleep 0.05"),
    });
    rig.run(&["-p", "go"]).ok();
    rig.server.last()
}

#[test]
fn a_log_can_be_read_while_the_job_runs_and_its_exit_is_reported() {
    let rig = rig();
    let last =
        run_until_exit(&rig, "echo ready; until [ -e stop ]; do sleep 0.02; done; echo bye; exit 7", |request| {
            format!("until grep ready {}; do sleep 0.02; done; touch stop", log_of(request))
        });
    assert_eq!(last.results()[1], "ready\n");
    assert_holds(&exit_notice(&last).unwrap(), &["exited with status 7", "bye"]);
}

#[test]
fn the_command_that_the_result_names_stops_the_job() {
    let rig = rig();
    let last = run_until_exit(&rig, "sleep 300 & echo $! > pid; wait", |request| {
        format!("until [ -s pid ]; do sleep 0.02; done; {}", request.results()[0].split_once("To stop it: ").unwrap().1)
    });
    assert_holds(&exit_notice(&last).unwrap(), &["SIGTERM"]);
    assert!(!is_alive(rig.text("pid").trim()));
}

#[test]
fn a_full_log_keeps_the_latest_output() {
    let rig = rig();
    let log = rig.text(log_of(&run_until_exit(&rig, "yes | head -c 40M; echo latest", |_| "true".into())));
    assert!(log.len() <= 16 << 20 && log.starts_with("[Earlier output was dropped"));
    assert!(log.ends_with("latest\n\n[The job exited with status 0.]\n"));
}

#[test]
fn a_job_ends_with_pi_and_a_resumed_session_is_told() {
    for wire in testkit::Wire::ALL {
        let rig = rig_on(wire);
        let wait = bash("until [ -s pid ]; do sleep 0.02; done");
        rig.server.says([job("setsid sleep 300 & echo $! > pid"), wait, Reply::text("done")]);
        assert_eq!(rig.run(&["-p", "go"]).ok().out, "done\n");
        assert!(!is_alive(rig.text("pid").trim()));
        rig.run(&["-c", "-p", "again"]).ok();
        assert_holds(&exit_notice(&rig.server.last()).unwrap(), &["was ended with pi"]);
    }
}
