//! The `bash` tool: results, limits, and the end of a command's whole tree.

use rustix::process::Signal;
use serde_json::json;
use testkit::{Reply, Rig, until};

use crate::stage::*;

/// Four processes that are each hard to end in their own way, and write their ids to `pids`.
const TREE: &str = "echo part
    sleep 300 & echo $! >> pids
    setsid sh -c 'echo $$ >> pids; exec sleep 300' &
    (setsid sh -c 'trap \"\" TERM HUP; sleep 300 & echo $! >> pids' &)
    trap 'touch trapped' TERM; echo $$ >> pids
    sleep 300; touch next";

fn assert_tree_ends(rig: &Rig) {
    assert_eq!(rig.text("pids").lines().count(), 4);
    until(|| !rig.text("pids").lines().any(is_alive));
    assert!(!rig.has("next") && !rig.has("trapped"));
}

fn log_path(result: &str) -> &str {
    result.split_whitespace().find(|word| word.ends_with(".log")).expect("the path of a log")
}

#[test]
fn a_result_holds_the_output_and_how_the_command_ended() {
    let rig = rig();
    for (command, result) in [
        ("echo out; echo err >&2; echo out", "out\nerr\nout\n"),
        ("printf '\\r\\n'", "(no output)"),
        ("echo part; exit 3", "part\n\nThe command exited with status 3."),
        ("echo part; kill -KILL $$", "part\n\nThe command was killed by SIGKILL (signal 9)."),
        ("kill 0", "The command was killed by SIGTERM (signal 15)."),
        ("printf '\\xe4'; sleep 0.2; printf '\\xbd\\xa0'", "你"),
        ("printf 'caf\\xe9'", "caf\u{fffd}"),
        ("read line; echo $?", "1\n"),
        ("yes | head -1", "y\n"),
    ] {
        assert_eq!(rig.shell(command), result, "{command}");
    }
}

#[test]
fn editors_and_pagers_from_the_environment_are_not_started() {
    let mut rig = rig();
    for name in ["EDITOR", "VISUAL", "GIT_EDITOR", "PAGER", "GIT_PAGER"] {
        rig.env(name, "touch started; true");
    }
    assert_holds(&rig.shell("git commit --allow-empty; git --paginate log"), &["empty commit message", "Start"]);
    assert!(!rig.has("started"));
}

#[test]
fn a_child_that_holds_the_pipe_does_not_hold_the_call_and_ends_with_pi() {
    let rig = rig();
    rig.server.says([
        bash("sleep 300 & echo $! > pid; echo ok"),
        bash("kill -0 $(<pid) && echo on"),
        Reply::text("done"),
    ]);
    rig.run(&["-p", "go"]).ok();
    assert_eq!(rig.server.last().results(), ["ok\n", "on\n"]);
    assert!(!is_alive(rig.text("pid").trim()));
}

#[test]
fn a_timeout_ends_the_whole_tree_and_keeps_the_output() {
    let rig = rig();
    assert_holds(&rig.call("bash", json!({"command": TREE, "timeout": 2})), &["part", "timed out after 2s"]);
    assert_tree_ends(&rig);
}

#[test]
fn a_signal_to_pi_ends_the_whole_tree() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let rig = rig();
        rig.server.says([bash(TREE), Reply::text("done")]);
        let child = rig.spawn(&["-p", "go"]);
        until(|| rig.text("pids").lines().count() == 4);
        assert_eq!(stop(child, signal).code, 128 + signal.as_raw());
        assert_tree_ends(&rig);
        rig.run(&["-c", "-p", "again"]).ok();
        let told = if signal == Signal::KILL { &["nterrupted"][..] } else { &["part", "cancelled"] };
        assert_holds(&rig.server.last().results()[0], told);
    }
}

#[test]
fn the_default_timeout_is_a_setting() {
    let rig = rig();
    rig.settings(json!({"shellTimeoutSeconds": 1}));
    assert_holds(&rig.shell("sleep 300"), &["timed out after 1s"]);
}

#[test]
fn a_command_that_kills_its_parent_is_ended_and_the_next_one_runs() {
    for signal in ["KILL", "TERM"] {
        let rig = rig();
        let command = format!("sleep 300 & echo $! > pid; sleep 0.1; kill -{signal} $PPID; wait");
        rig.server.says([bash(&command), bash("echo next"), Reply::text("done")]);
        rig.run(&["-p", "go"]).ok();
        let results = rig.server.last().results();
        assert_holds(&results[0], &["was killed"]);
        assert_eq!(results[1], "next\n");
        until(|| !is_alive(rig.text("pid").trim()));
    }
}

#[test]
fn long_output_is_cut_to_whole_lines_at_both_ends_and_kept_in_a_log() {
    let rig = rig();
    let result = rig.shell("seq 100000");
    assert!(result.starts_with("1\n2\n") && result.ends_with("\n100000\n") && result.len() < 50 << 10);
    let gaps = result
        .lines()
        .collect::<Vec<_>>()
        .chunk_by(|a, b| a.parse().is_ok_and(|a: u32| b.parse() == Ok(a + 1)))
        .count();
    assert_eq!(gaps, 3);
    assert_eq!(rig.text(log_path(&result)), (1..=100_000).map(|number| format!("{number}\n")).collect::<String>());
}

#[test]
fn the_end_of_a_flood_is_unbroken_and_its_size_exact() {
    let rig = rig();
    rig.put("numbers", (1..=200_000).map(|number| format!("{number:07}\n")).collect::<String>());
    let result = rig.shell("for _ in {1..20}; do cat numbers; done");
    assert_holds(&result, &[" of 32000000 bytes are left out"]);
    let tail: Vec<u32> = result.split_once(" ]\n").unwrap().1.lines().map(|line| line.parse().unwrap()).collect();
    assert!(tail.len() > 3000 && tail.iter().rev().copied().eq((1..=200_000).rev().take(tail.len())));
}

#[test]
fn no_part_of_a_key_is_left_where_a_flood_is_skipped() {
    let (mut rig, key) = (rig(), format!("sk-1{}", "Z".repeat(300)));
    rig.env("OPENAI_API_KEY", &key);
    rig.put("keys", key.repeat(5000));
    let result = rig.shell("yes | head -c 17M; cat keys");
    assert!(result.ends_with("[masked]") && !result.contains("ZZZZ"), "{result}");
}

#[test]
fn a_flood_is_capped_in_memory_and_on_disk() {
    let rig = rig();
    // The keeper's parent is pi.
    let result = rig.shell("yes | head -c 300M; grep VmHWM /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/status");
    assert_holds(&result, &["Only the first 16 MiB were saved"]);
    assert_eq!(rig.bytes(log_path(&result)).len(), 16 << 20);
    let peak_kib: u32 = result.split_whitespace().nth_back(1).unwrap().parse().unwrap();
    assert!(peak_kib < 100 << 10, "{peak_kib} KiB");
}

#[test]
fn cuts_fall_between_characters() {
    let rig = rig();
    for padding in ["", "a", "aa", "aaa"] {
        rig.put("wide", format!("{padding}{}{padding}", "😀한".repeat(20_000)));
        let result = rig.shell("cat wide");
        assert!(result.contains("[Truncated") && !result.contains('\u{fffd}'));
    }
}

#[test]
fn a_command_longer_than_an_argument_may_be_runs() {
    let rig = rig();
    rig.server.says([bash(&format!("wc -c <<END\n{}\nEND", "x".repeat(500_000))).chunk(50_000), Reply::text("done")]);
    rig.run(&["-p", "go"]).ok();
    assert_eq!(rig.server.last().results(), ["500001\n"]);
}

#[test]
fn commands_are_told_of_the_session() {
    let rig = rig();
    let command =
        "echo $PI_SESSION_ID $PI_PROVIDER $PI_MODEL $PI_REASONING_LEVEL $PI_CODING_AGENT $PI_CODING_AGENT_DIR";
    rig.server.says([bash(command), Reply::text("done")]);
    rig.run(&["--session-id", "s1", "-p", "go"]).ok();
    assert_eq!(rig.server.last().results(), [format!("s1 test m off true {}\n", rig.agent_dir.display())]);
}

#[test]
fn the_shell_and_a_prefix_are_settings() {
    let rig = rig();
    rig.settings(json!({"shellPath": "/bin/sh", "shellCommandPrefix": "greeting=hello # a comment"}));
    assert_eq!(rig.shell("echo $0 $greeting"), "/bin/sh hello\n");
    rig.settings(json!({"shellPath": "~/missing"}));
    assert_holds(&rig.shell("true"), &[&format!("Cannot start {}/missing", rig.home.display())]);
}
