//! Runs with a terminal, which `script` provides.

use rustix::process::Signal;
use testkit::{Reply, Rig, Run, until};

use crate::stage::*;

/// `out` is all that reached the terminal.
fn on_terminal(rig: &Rig, script: &str) -> Run {
    Run::of(rig.program("script", &["-qec", script, "/dev/null"]))
}

#[test]
fn progress_goes_to_the_terminal_and_only_the_answer_to_stdout() {
    let rig = rig();
    rig.server.says([bash("exit 3"), Reply::text("done")]);
    assert_holds(&on_terminal(&rig, "$PI -p go > answer").ok().out, &["$ exit 3", "status 3", "30 tokens"]);
    assert_eq!(rig.text("answer"), "done\n");
}

#[test]
fn control_sequences_from_outside_are_shown_and_not_carried_out() {
    let rig = rig();
    let hostile = "a\x1b[2J\x1b]0;title\x07\u{9b}b";
    for (last, mode) in
        [(Reply::text(hostile), "text"), (Reply::error(400, hostile), "text"), (Reply::text(hostile), "json")]
    {
        rig.server.says([bash(&format!(": '{hostile}'")), last]);
        let screen = on_terminal(&rig, &format!("$PI --mode {mode} -p go")).out;
        assert_holds(&screen, &["[2J"]);
        assert!(!["\x1b[2J", "\x1b]", "\x07", "\u{9b}"].iter().any(|sequence| screen.contains(sequence)), "{screen:?}");
    }
}

#[test]
fn a_command_has_no_terminal_even_when_pi_has_one() {
    let rig = rig();
    let probe = "(: < /dev/tty) 2> /dev/null && echo terminal || echo none";
    rig.server.says([bash(probe), Reply::text("done")]);
    assert!(on_terminal(&rig, &format!("{probe}; $PI -p go")).ok().out.starts_with("terminal"));
    assert_eq!(rig.server.last().results(), ["none\n"]);
}

#[test]
fn pi_and_its_command_end_when_the_terminal_goes_away() {
    let rig = rig();
    rig.server.says([bash("echo $$ >> pids; sleep 300")]);
    let terminal = rig.program("script", &["-qec", "echo $$ >> pids; exec $PI -p go", "/dev/null"]).spawn().unwrap();
    until(|| rig.text("pids").lines().count() == 2);
    stop(terminal, Signal::KILL);
    until(|| !rig.text("pids").lines().any(is_alive));
}

#[test]
fn a_terminal_that_cannot_draw_is_told_to_pass_print() {
    let run = on_terminal(&rig(), "TERM=dumb $PI go");
    assert_eq!(run.code, 2);
    assert_holds(&run.out, &["pass -p"]);
}
