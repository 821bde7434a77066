//! The user's own changes are kept.

use crate::project::{Project, left};

#[tokio::test]
async fn later_changes_are_merged_or_the_file_is_left() {
    let project = Project::new("seq 9 > apart; seq 9 > same");
    project.command("seq 8 > apart; seq 8 > same; mkdir d; touch d/made added").await;
    project.snapshots.finish().await;
    project.user("seq 0 8 > apart; chmod +x apart; echo mine >> same; echo mine > d/mine; echo mine > added");
    let before = project.tree();
    let report = project.undo().await;
    assert_eq!(left(&report), ["added", "d", "same"]);
    assert_eq!((report.restored, report.merged), (vec!["d/made".into()], vec!["apart".into()]));
    assert_eq!(project.user("test -x apart; cat apart"), project.user("seq 0 9"));
    project.redo().await;
    assert_eq!(project.tree(), before);
}

#[tokio::test]
async fn changes_between_two_commands_to_the_same_file_are_kept() {
    let project = Project::new("seq 9 > f; touch theirs mine");
    project.command("echo first >> f; rm theirs").await;
    project.meanwhile("{ echo mine; cat f; } > g; mv g f; rm mine").await;
    project.command("echo second >> f; touch made").await;
    assert_eq!(project.undo().await.merged, ["f"]);
    assert_eq!(project.user("ls; cat f"), project.user("echo f; echo theirs; echo mine; seq 9"));
}

#[tokio::test]
async fn changes_between_two_edits_are_kept_however_quick() {
    let project = Project::new("seq 9 > f");
    project.edit("f", "1", "one").await;
    project.user("echo mine >> f");
    project.edit("f", "5", "five").await;
    assert_eq!(project.undo().await.merged, ["f"]);
    assert_eq!(project.text("f"), project.user("seq 9; echo mine"));
}

#[tokio::test]
async fn file_times_tell_when_no_scan_came_between() {
    let project = Project::new("mkdir d; touch theirs d/mine edited");
    project.command("rm theirs").await;
    // This holds up the runtime, and with it the scan.
    project.user("sleep 0.02; touch new; rm d/mine; echo mine > edited");
    assert_eq!(project.undo().await.restored, ["theirs"]);
}

#[tokio::test]
async fn changes_while_a_call_awaits_approval_are_kept() {
    let project = Project::new("");
    let user = async {
        while !project.root.join("asking").exists() {
            tokio::task::yield_now().await;
        }
        project.snapshots.pause().await;
        project.meanwhile("touch mine").await;
        project.snapshots.resume().await;
        project.user("touch ../approved");
    };
    tokio::join!(project.command("touch asking; until test -e ../approved; do sleep 0.01; done; touch made"), user);
    project.undo().await;
    assert_eq!(project.user("ls | grep -v asking"), "mine\n");
}

#[tokio::test]
async fn a_renamed_file_stays_if_its_old_name_is_taken() {
    let project = Project::new("echo precious > old");
    project.command("mv old new").await;
    project.snapshots.finish().await;
    project.user("echo mine > old");
    assert_eq!(left(&project.undo().await), ["new", "old"]);
    assert_eq!(project.user("cat old new"), "mine\nprecious\n");
}

#[tokio::test]
async fn redo_keeps_what_was_changed_after_the_undo() {
    let project = Project::new("seq 9 > f");
    project.edit("f", "1", "one").await;
    project.undo().await;
    project.user("echo mine >> f");
    assert_eq!(project.redo().await.merged, ["f"]);
    assert_eq!(project.text("f"), project.user("echo one; seq 2 9; echo mine"));
}
