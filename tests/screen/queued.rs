//! What becomes of queued messages when a run is stopped.

use crate::*;

fn stopped_with_a_queue(rig: &Rig) -> Screen {
    rig.server.says([held()]);
    let mut screen = launch(rig, &["go"]);
    screen.shows("began");
    screen.submit("use pytest");
    screen.write("then the docs\x1b\r");
    screen.shows("when finished: then the docs");
    screen.write("half a thought");
    screen.shows("half a thought");
    screen.write(ESC);
    screen.shows("enter sends the steer now");
    screen
}

#[test]
fn enter_sends_the_steer_and_leaves_the_rest_where_it_was() {
    let rig = rig();
    let mut screen = stopped_with_a_queue(&rig);
    rig.server.says([Reply::text("switched"), Reply::text("documented")]);
    screen.submit("");
    answers(&mut screen, "documented");
    assert_eq!(rig.server.last().user_texts(), ["go", "use pytest", "then the docs"]);
    assert!(screen.text().contains("> half a thought"), "{}", screen.text());
}

#[test]
fn another_key_leaves_it_all_in_the_editor() {
    let rig = rig();
    let mut screen = stopped_with_a_queue(&rig);
    screen.write("!");
    screen.hides("sends the steer");
    answers(&mut screen, "Stopped.");
    rig.server.says([Reply::text("noted")]);
    screen.submit("");
    screen.shows("noted");
    assert_eq!(last_prompt(&rig), "use pytest\n\nthen the docs\n\nhalf a thought!");
}

#[test]
fn a_queued_paste_comes_back_as_a_chip() {
    let rig = rig();
    rig.server.says([held(), Reply::text("read")]);
    let mut screen = launch(&rig, &["go"]);
    screen.shows("began");
    let paste = "a line\n".repeat(30);
    screen.submit(&format!("see \x1b[200~{paste}\x1b[201~"));
    screen.shows("after this tool: see");
    screen.write("\x1b[1;3A");
    screen.shows("> see [paste 30 lines]");
    screen.submit("");
    rig.put("go", "");
    screen.shows("read");
    assert_eq!(last_prompt(&rig), format!("see {paste}"));
}
