//! `pi undo`, `pi redo` and `pi diff`.

use crate::*;

/// Two prompts that each change `f`, then one that changes nothing.
fn worked() -> Rig {
    let rig = Rig::new(PI, Wire::Completions);
    rig.put("f", "0\n");
    rig.server.says([bash("echo 1 > f; touch made"), Reply::text("a"), bash("echo 2 > f"), Reply::text("b")]);
    rig.run(&["-p", "one", "two", "three"]).ok();
    rig
}

fn prompts_seen(rig: &Rig) -> Vec<String> {
    rig.run(&["-c", "-p", "next"]).ok();
    rig.server.last().user_texts()
}

#[test]
fn undo_goes_back_prompt_by_prompt_and_redo_returns_the_same_way() {
    let rig = worked();
    for (command, content, has_made) in [
        ("undo", "2\n", true),
        ("undo", "1\n", true),
        ("undo", "0\n", false),
        ("redo", "1\n", true),
        ("redo", "2\n", true),
    ] {
        rig.run(&[command]).ok();
        assert_eq!((rig.bytes("f").as_slice(), rig.has("made")), (content.as_bytes(), has_made));
    }
    assert_eq!(prompts_seen(&rig), ["one", "two", "next"]);
    assert!(rig.run(&["redo"]).err.contains("nothing to redo"));
}

#[test]
fn files_and_conversation_can_each_go_back_alone() {
    let rig = worked();
    rig.run(&["undo", "--files"]).ok();
    assert_eq!(rig.bytes("f"), b"1\n");
    assert!(
        matches!(prompts_seen(&rig).as_slice(), [_, _, _, note, _] if note.contains("took back your changes to: f"))
    );

    let rig = worked();
    (0..2).for_each(|_| _ = rig.run(&["undo", "--conversation"]).ok());
    assert_eq!((rig.bytes("f"), prompts_seen(&rig)), (b"2\n".into(), vec!["one".into(), "next".into()]));
}

#[test]
fn a_dry_run_and_a_diff_change_nothing_and_need_no_model() {
    let rig = worked();
    std::fs::remove_file(rig.agent_dir.join("models.json")).unwrap();
    assert_eq!(rig.run(&["undo", "--files", "--dry-run", "--json"]).ok().events()[0]["restored"], json!(["f"]));
    assert!(
        rig.run(&["diff"]).ok().out.contains("-1\n+2\n") && rig.run(&["diff", "--all"]).ok().out.contains("-0\n+2\n")
    );
    assert_eq!(rig.bytes("f"), b"2\n");
}

#[test]
fn a_prompt_that_was_killed_half_way_can_be_undone() {
    let rig = Rig::new(PI, Wire::Completions);
    rig.put("f", "before");
    rig.server.says([bash("echo after > f; touch made; sleep 0.5; touch $TMPDIR/ready; sleep 30")]);
    let mut child = rig.command(&["-p", "go"]).spawn().unwrap();
    testkit::until(|| rig.has(rig.tmp.join("ready")));
    child.kill().and_then(|()| child.wait()).unwrap();
    rig.run(&["undo"]).ok();
    assert!(rig.bytes("f") == b"before" && !rig.has("made"));
}

#[test]
fn with_nothing_to_undo_it_says_so() {
    let rig = Rig::new(PI, Wire::Completions);
    assert!(rig.run(&["undo"]).err.contains("no session"));
    rig.run(&["-p", "go"]).ok();
    rig.run(&["undo"]).ok();
    assert_eq!(rig.run(&["undo"]).code, 1);
}
