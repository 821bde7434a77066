//! The keys of `/resume` and `/tree`.

use crate::*;

#[test]
fn sessions_are_sorted_renamed_and_narrowed_to_the_named() {
    let rig = rig();
    rig.put(rig.agent_dir.join("keybindings.json"), r#"{"app.session.rename": "f2"}"#);
    rig.server.says(["first", "second"].map(Reply::text));
    let mut screen = launch(&rig, &[]);
    for (prompt, answer) in [("apples", "first"), ("pears", "second")] {
        screen.submit(prompt);
        answers(&mut screen, answer);
        screen.submit("/new");
        screen.hides(answer);
    }
    screen.submit("/resume");
    screen.shows("›   pears");
    screen.shows("f2 rename");
    screen.write("\x13");
    screen.shows("›   apples");
    screen.write("\x1bOQ");
    screen.shows("── Name");
    screen.submit("quinces");
    screen.shows("Resume, by title 1/2");
    screen.shows("›   pears");
    screen.write("\x0e");
    screen.shows("Resume, named, by title 1/1");
    screen.submit("");
    screen.shows("> apples");
    assert_eq!(rig.server.requests().len(), 2);
}

#[test]
fn the_tree_is_filtered_labelled_and_folded() {
    let rig = rig();
    rig.server.says([bash("echo pri''nted"), Reply::text("first"), Reply::text("second")]);
    let mut screen = launch(&rig, &["one", "two"]);
    answers(&mut screen, "second");
    screen.submit("/tree");
    screen.shows("Tree 4/4");
    screen.write("\x01");
    screen.shows("tool: printed");
    screen.write("\x15");
    screen.shows("Tree, prompts 2/2");
    screen.write("L");
    screen.shows("── Label");
    screen.submit("keep");
    screen.shows("Tree, prompts 2/2");
    screen.write("\x0cT");
    screen.shows("Tree, labelled 1/1");
    screen.shows("keep, now");
    screen.write("\x04\x1b[1;5D");
    screen.shows("Tree 1/4");
    screen.write("\x1b[1;5D");
    screen.shows("+ you: one");
    screen.shows("Tree 1/1");
    screen.write("\x1b[1;5C\x1b[1;5C");
    screen.shows("Tree 4/4");
}
