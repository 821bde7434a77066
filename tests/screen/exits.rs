//! However it ends, the terminal is left as it was and nothing runs on.

use rustix::process::Signal;

use crate::*;

#[test]
fn quitting_leaves_the_transcript_and_the_way_back() {
    for mode in ["fullscreen", "regular"] {
        let rig = rig();
        rig.server.says([Reply::text("the answer")]);
        let mut screen = launch(&rig, &["--tui-mode", mode, "the question"]);
        answers(&mut screen, "the answer");
        screen.submit("/quit");
        assert!(screen.exit().success() && screen.is_restored());
        let left = screen.history();
        assert_eq!([left.matches("the question").count(), left.matches("the answer").count()], [1, 1], "{left}");
        assert!(!left.contains("ctx "), "{left}");
        let id = left.split("pi --session ").nth(1).expect("the resume command").trim();
        launch(&rig, &["--session", id]).shows("the answer");
    }
}

#[test]
fn a_signal_restores_the_terminal_and_prints_the_draft() {
    for (signal, status) in [(Signal::TERM, 143), (Signal::INT, 130), (Signal::HUP, 129), (Signal::QUIT, 131)] {
        let rig = rig();
        let mut screen = launch(&rig, &[]);
        screen.write("half a thought");
        screen.shows("half a thought");
        screen.signal(signal);
        assert_eq!(screen.exit().code(), Some(status));
        assert!(screen.is_restored() && screen.text().contains("Not sent: half a thought"));
    }
}

#[test]
fn suspending_restores_the_terminal_and_continuing_redraws() {
    let rig = rig();
    let mut screen = rig.screen_of("bash", &["-mc", "\"$0\"; echo at the shell; read; fg", PI], 80, 24);
    screen.shows("ctx ");
    screen.write("draft\x1a");
    screen.shows("at the shell");
    assert!(screen.is_restored());
    screen.submit("");
    screen.shows("ctx ");
    screen.write(" goes on");
    screen.shows("draft goes on");
    screen.write("\x03\x03");
    assert!(screen.exit().success() && screen.is_restored());
}

#[test]
fn it_ends_with_its_terminal_and_so_does_the_command() {
    let rig = rig();
    let mut idle = launch(&rig, &[]);
    idle.hang_up();
    assert_eq!(idle.exit().code(), Some(129));

    rig.server.says([bash("echo $$ > pid; echo be''gan; sleep 600")]);
    // With the signal ignored, only the end of input tells.
    let mut busy = rig.screen_of("sh", &["-c", "trap '' HUP; exec \"$0\" start", PI], 80, 24);
    busy.shows("began");
    busy.hang_up();
    assert_eq!(busy.exit().code(), Some(129));
    let pid = String::from_utf8(rig.bytes("pid")).unwrap().trim().parse().unwrap();
    assert!(rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid).unwrap()).is_err());
}

#[test]
fn quitting_during_a_run_asks_first() {
    let rig = rig();
    rig.server.says([held()]);
    let mut screen = launch(&rig, &["start"]);
    screen.shows("began");
    screen.write("\x04");
    screen.shows("Quit?");
    screen.write("y");
    assert!(screen.exit().success() && screen.is_restored());
}

#[test]
fn a_bad_start_is_reported_at_the_shell() {
    let rig = rig();
    let mut screen = rig.screen(&["--session", "nonesuch"], 80, 24);
    assert_eq!(screen.exit().code(), Some(2));
    assert!(screen.is_restored() && screen.text().contains("nonesuch"), "{}", screen.text());
}

#[test]
fn a_call_that_pi_did_not_outlive_is_shown_on_resuming() {
    let rig = rig();
    rig.server.says([held()]);
    let mut screen = launch(&rig, &["go"]);
    screen.shows("began");
    screen.signal(Signal::KILL);
    screen.exit();
    rig.put("go", "");
    let mut screen = launch(&rig, &["-c"]);
    screen.shows("until [ -e go ]");
    screen.shows("pi ended before this had a result");
}
