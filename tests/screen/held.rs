//! Commands that wait for a run to end.

use crate::*;

#[test]
fn they_wait_for_the_run_and_keep_their_order() {
    let rig = rig();
    rig.server.says([held(), Reply::text("finished")]);
    let mut screen = launch(&rig, &["go"]);
    screen.shows("began");
    screen.submit("!echo fir''st > order");
    screen.shows("when finished: !echo fir");
    screen.submit("!!cat order");
    screen.shows("when finished: !!cat");
    rig.put("go", "");
    screen.shows("first");
}

#[test]
fn escape_gives_one_back_without_running_it() {
    let rig = rig();
    rig.server.says([held()]);
    let mut screen = launch(&rig, &["go"]);
    screen.shows("began");
    screen.submit("!touch ran");
    screen.shows("when finished: !touch ran");
    screen.write(ESC);
    answers(&mut screen, "Stopped.");
    assert!(screen.text().contains("> !touch ran") && !rig.has("ran"), "{}", screen.text());
}

#[test]
fn a_compaction_waits_in_sight_and_does_not_hold_up_what_follows() {
    let rig = rig();
    rig.server.says([held(), Reply::text("finished"), Reply::text("a summary")]);
    let mut screen = launch(&rig, &["go"]);
    screen.shows("began");
    screen.submit("/compact the tests");
    screen.shows("when finished: /compact the tests");
    screen.submit("!echo af''ter all");
    screen.shows("when finished: !echo");
    rig.put("go", "");
    answers(&mut screen, "after all");
}

#[test]
fn with_no_key_a_shell_command_says_what_it_needs() {
    let rig = rig();
    let mut screen = rig.screen(&["--provider", "anthropic"], 80, 24);
    screen.shows("Anthropic");
    screen.write(ESC);
    screen.hides("Anthropic");
    screen.submit("!ls");
    screen.shows("needs an API key");
    assert!(screen.text().contains("> !ls"));
}
