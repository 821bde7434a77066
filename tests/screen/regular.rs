//! What stands in for redrawing, where rows that are printed stay as they are.

use crate::*;

#[test]
fn a_rule_marks_each_change_of_conversation() {
    let rig = rig();
    rig.server.says(["answer one", "answer two", "answer three"].map(Reply::text));
    let mut screen = launch(&rig, &["--tui-mode", "regular", "one", "two", "three"]);
    answers(&mut screen, "answer three");
    screen.submit("/undo conversation");
    screen.shows("Took back");
    let history = screen.history();
    let (_, after) = history.split_once("── the conversation now ends with ─").expect("a rule");
    assert!(after.contains("answer two") && after.contains("Took back") && !after.contains("answer one"), "{history}");
    screen.write("\x03");
    screen.submit("/new");
    screen.shows("── new session ─");
}

#[test]
fn unfolding_prints_the_last_exchange_again() {
    let rig = rig();
    rig.server.says([bash("seq 701 710"), Reply::text("counted")]);
    let mut screen = launch(&rig, &["--tui-mode", "regular", "count"]);
    answers(&mut screen, "counted");
    assert!(!screen.history().contains("702"));
    screen.write("\x0f");
    screen.shows("702");
}

#[test]
fn no_rule_is_drawn_before_the_first_prompt() {
    let rig = rig();
    let mut screen = launch(&rig, &["--tui-mode", "regular"]);
    screen.submit("/plan");
    screen.shows("Planning: ");
    assert!(!screen.has_written("new session"));
}

#[test]
fn tall_live_output_leaves_no_copy_in_scrollback() {
    let rig = rig();
    rig.server.says([bash("seq 701 760; until [ -e go ]; do sleep 0.02; done")]);
    let mut screen = launch(&rig, &["--tui-mode", "regular", "count"]);
    screen.shows("759");
    screen.write("\x0f");
    screen.shows("750");
    assert!(!screen.has_written("A\x1b[J") && !screen.has_written("\r\x1b[J"), "tmux would keep a copy");
    assert_eq!(screen.history().matches("> count").count(), 1);
}
