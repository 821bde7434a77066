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
    assert!(!screen.has_written(" new session ─"));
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

#[test]
fn shrinking_during_a_run_leaves_one_frame() {
    let rig = rig();
    rig.server.says([bash("until [ -e go ]; do echo ti''ck $((n += 1)); sleep 0.02; done"), Reply::text("finished")]);
    let mut screen = launch(&rig, &["--tui-mode", "regular", "count"]);
    screen.shows("tick 9");
    for rows in [22, 20, 18] {
        screen.resize(80, rows);
        screen.watch(Duration::from_millis(30));
    }
    rig.put("go", "");
    screen.shows("finished");
    screen.shows("? for keys");
    let history = screen.history();
    assert_eq!(["$ until", "Ask anything", "ctx "].map(|part| history.matches(part).count()), [1; 3], "{history}");
    assert!(!screen.has_written("\x1b[K"), "tmux would rewrap a row that was erased only in part");
}
