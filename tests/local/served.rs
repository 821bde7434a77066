//! Added models, and the life of their servers.

use std::fs;
use std::net::TcpListener;

use rustix::process::Signal;
use serde_json::{Value, json};
use testkit::{Reply, Rig, until};

use crate::stage::{assert_fails, assert_holds, is_alive, rig, stall, stop};
use crate::{gguf, listed};

const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/local/llama_server.py");
const GO: [&str; 4] = ["--model", "tiny", "-p", "go"];

fn with_tiny() -> Rig {
    let mut rig = rig();
    rig.env("PI_LLAMA_SERVER", STAND_IN);
    rig.env("SCRIPTED_MODEL", rig.server.url());
    rig.put("my models/Tiny.gguf", gguf(131_072));
    assert_holds(&rig.run(&["models", "add", "my models/Tiny.gguf"]).ok().out, &["gguf/tiny", "32768"]);
    rig.server.says([Reply::text("done")]);
    rig
}

fn starts(rig: &Rig) -> Vec<Value> {
    rig.text(rig.home.join("starts")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn lives(start: &Value) -> bool {
    ["pid", "minder"].iter().any(|which| is_alive(start[which].as_str().unwrap()))
}

#[test]
fn a_server_starts_on_demand_and_ends_after_its_last_user() {
    let rig = with_tiny();
    rig.run(&["-p", "with another model"]).ok();
    assert!(starts(&rig).is_empty() && listed(&rig, "gguf")[0]["running"] == false);

    let run = rig.run(&GO).ok();
    assert_eq!((run.out.as_str(), rig.server.last().model.as_str()), ("done\n", "tiny"));
    assert_holds(&run.err, &["starting llama-server for tiny"]);
    let start = &starts(&rig)[0];
    assert_holds(start["words"].as_str().unwrap(), &["my models/Tiny.gguf", "--host 127.0.0.1", "--ctx-size 32768"]);
    until(|| !lives(start));
}

#[test]
fn processes_share_one_server_which_outlives_no_kill() {
    let rig = with_tiny();
    rig.server.script(|_| stall());
    let users = [rig.spawn(&GO), rig.spawn(&GO), rig.spawn(&GO)];
    until(|| rig.text(rig.home.join("starts")).ends_with('\n') && rig.server.requests().len() == 3);
    let [first, second, last] = users;
    stop(first, Signal::KILL);
    stop(second, Signal::KILL);
    assert!(starts(&rig).len() == 1 && listed(&rig, "gguf")[0]["running"] == true);
    stop(last, Signal::KILL);
    until(|| !lives(&starts(&rig)[0]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_server_ends_with_its_minder_and_a_session_starts_another() {
    let rig = with_tiny();
    rig.settings(json!({"retry": {"baseDelayMs": 50}}));
    rig.server.says([stall(), Reply::text("done")]);
    let user = rig.spawn(&GO);
    until(|| rig.server.requests().len() == 1);
    let minder = starts(&rig)[0]["minder"].as_str().unwrap().parse().unwrap();
    rustix::process::kill_process(rustix::process::Pid::from_raw(minder).unwrap(), Signal::KILL).unwrap();
    assert_eq!(testkit::Run::wait(user).ok().out, "done\n");
    assert_holds(&rig.run(&["models", "stop"]).ok().out, &["Stopped tiny"]);
    until(|| starts(&rig).len() == 2 && !starts(&rig).iter().any(lives));
}

#[test]
fn a_server_whose_port_is_taken_first_gets_another() {
    let rig = with_tiny();
    let slow = rig.put(rig.home.join("slow"), "");
    let user = rig.spawn(&GO);
    until(|| rig.text(rig.home.join("starts")).ends_with('\n'));
    let start = &starts(&rig)[0];
    let port = start["words"].as_str().unwrap().split(' ').skip_while(|word| *word != "--port").nth(1).unwrap();
    let _taken = TcpListener::bind(format!("127.0.0.1:{port}")).unwrap();
    fs::remove_file(slow).unwrap();
    assert_eq!(testkit::Run::wait(user).ok().out, "done\n");
    assert_eq!(starts(&rig).len(), 2);
}

#[test]
fn a_server_that_dies_shows_its_log() {
    let rig = with_tiny();
    rig.put(rig.home.join("broken"), "");
    assert_fails(&rig.run(&GO), 1, &["unknown architecture", "status 1", "server.log"]);
}

#[test]
fn a_program_that_a_model_could_have_written_is_not_run() {
    let mut rig = with_tiny();
    fs::copy(STAND_IN, rig.put("bin/llama-server", "")).unwrap();
    rig.env("PI_LLAMA_SERVER", "");
    rig.env("PATH", rig.repo.join("bin"));
    assert_fails(&rig.run(&GO), 2, &["llama-server is not on PATH", "PI_LLAMA_SERVER"]);
}

#[test]
fn removing_stops_the_server_and_keeps_the_users_file() {
    let rig = with_tiny();
    rig.run(&GO).ok();
    assert_holds(&rig.run(&["models", "remove", "gguf/tiny"]).ok().out, &["Its file stays"]);
    assert!(!is_alive(starts(&rig)[0]["pid"].as_str().unwrap()));
    assert!(rig.has("my models/Tiny.gguf") && listed(&rig, "gguf").is_empty());
    assert_fails(&rig.run(&["models", "remove", "tiny"]), 2, &["no model named `tiny`"]);
}

#[test]
fn what_cannot_be_served_is_refused_and_a_window_can_be_changed() {
    let rig = with_tiny();
    rig.put("page.gguf", "<html>");
    rig.put("torn.gguf", &gguf(4096)[..60]);
    rig.put("tiny.gguf", gguf(4096));
    rig.put("big-00001-of-00002.gguf", gguf(4096));
    for (words, error) in [
        (&["page.gguf"][..], "not a GGUF file"),
        (&["torn.gguf"], "not a GGUF file"),
        (&["models/absent.gguf"], "there is no file"),
        (&["big-00001-of-00002.gguf"], "big-00002-of-00002.gguf is missing"),
        (&["tiny.gguf"], "the name tiny is taken"),
        (&["tiny.gguf", "--name", "../up"], "cannot be a model's name"),
        (&["tiny.gguf", "--name", "other", "--context", "8192"], "trained for a window of 4096"),
    ] {
        assert_fails(&rig.run(&[&["models", "add"], words].concat()), 2, &[error]);
    }
    rig.run(&["models", "add", "my models/Tiny.gguf", "--context", "65536"]).ok();
    assert_eq!(listed(&rig, "gguf").iter().map(|model| &model["contextWindow"]).collect::<Vec<_>>(), [65536]);
}

#[test]
fn workers_use_an_added_model_from_any_process() {
    for process in [false, true] {
        let rig = with_tiny();
        rig.put_own("profiles/orchestration/p.json", json!({"process": process}).to_string());
        let order = json!({"action": "start", "instructions": "JOB", "profile": "p", "model": "gguf/tiny"});
        rig.server.script(move |request| match request.model.as_str() {
            "tiny" => Reply::text("a-claim"),
            _ if request.results().is_empty() => Reply::call("delegate", order.clone()),
            _ => Reply::text("done"),
        });
        rig.run(&["-p", "go"]).ok();
        assert_holds(&rig.server.last().user_texts().concat(), &["a-claim"]);
        assert_eq!(starts(&rig).len(), 1);
        until(|| !lives(&starts(&rig)[0]));
    }
}

#[test]
fn the_picker_offers_an_added_model_and_starts_it_only_for_a_prompt() {
    let rig = with_tiny();
    let mut screen = rig.screen(&[], 100, 30);
    screen.shows("Ask anything");
    screen.submit("/model");
    screen.shows("gguf/tiny");
    screen.submit("tiny");
    screen.shows("Model: gguf/tiny");
    assert!(starts(&rig).is_empty());
    screen.submit("go");
    screen.until("its reply", |screen| rig.server.requests().len() == 1 && screen.text().contains("done"));
    assert_eq!(rig.server.last().model, "tiny");
}

#[test]
fn a_probe_and_a_measurement_say_that_they_wait_for_the_server() {
    let rig = with_tiny();
    for command in ["probe", "fitness"] {
        assert_holds(&rig.run(&["models", command, "tiny"]).err, &["starting llama-server for tiny"]);
        rig.run(&["models", "stop"]).ok();
    }
}

#[test]
fn a_tier_whose_server_does_not_start_is_passed_over() {
    let rig = with_tiny();
    rig.put(rig.home.join("broken"), "");
    rig.settings(json!({"modelRouter": {"cheapModel": "gguf/tiny"}}));
    let events = rig.run(&["--mode", "json", "Where?"]).ok().events();
    let legs: Vec<_> = events.iter().filter_map(|event| event["type"].as_str()?.strip_prefix("routing_")).collect();
    assert_eq!((legs, rig.server.last().model.as_str()), (vec!["start", "end", "start", "end"], "m"));
    assert_holds(&json!(events).to_string(), &["the cheap tier cannot be used", "unknown architecture"]);
}
