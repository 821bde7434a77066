//! The store's life: failures, other processes, age and deletion.

use std::path::Path;
use std::process::{Command, Stdio};

use agent::tool::Call;
use pirs_coding_agent::api::Restoration;
use pirs_coding_agent::grant::GrantOptions;
use pirs_coding_agent::snapshots::forget;
use serde_json::json;

use crate::project::{Project, SESSION};

#[tokio::test]
async fn a_prompt_without_calls_touches_nothing() {
    let project = Project::new("touch f");
    assert_eq!(project.snapshots.finish().await, None);
    project.meanwhile("true").await;
    assert_eq!(project.undo().await, Restoration::default());
    assert!(!project.state.exists());
}

#[tokio::test]
async fn a_store_that_cannot_be_made_does_not_block_the_work() {
    let project = Project::new("mkdir ../agent; touch ../agent/projects");
    project.command("echo a > f").await;
    project.edit("f", "a", "b").await;
    assert_eq!((project.snapshots.finish().await, project.text("f")), (None, "b\n".into()));
}

#[tokio::test]
async fn a_cancelled_call_does_not_start() {
    let (project, call) = (Project::new(""), Call::new(json!({ "command": "touch f" })));
    call.cancel.cancel();
    assert!(project.call("sh", call).await.is_err() && project.tree().is_empty());
}

#[tokio::test]
async fn a_prompt_is_undone_after_its_process_was_killed() {
    if let Some(root) = std::env::var_os("DOOMED_WORKSPACE") {
        let doomed = Project::at(Path::new(&root), &GrantOptions::default());
        doomed.snapshots.begin(SESSION, "1");
        doomed.edit("edited", "a", "b").await;
        return doomed.command("rm removed; touch made; sleep 0.3; kill -9 $PPID").await;
    }
    let project = Project::new("echo a > edited; echo a > removed");
    let mut doomed = Command::new(std::env::current_exe().unwrap());
    doomed.arg("after_its_process_was_killed").env("DOOMED_WORKSPACE", &project.root).stdout(Stdio::null());
    assert_eq!(doomed.status().unwrap().code(), None);
    project.user("touch mine");
    assert_eq!(project.undo().await.restored, ["edited", "made", "removed"]);
    assert_eq!(project.user("ls"), "edited\nmine\nremoved\n");
}

#[tokio::test]
async fn an_undo_that_was_cut_short_can_be_finished_and_redone() {
    let project = Project::new("echo a > f; echo a > g");
    project.command("echo b > f; echo b > g").await;
    project.undo().await;
    project.user("echo b > g");
    assert_eq!(project.undo().await.restored, ["g"]);
    assert_eq!(project.redo().await.restored, ["f", "g"]);
}

#[tokio::test]
async fn each_of_two_processes_undoes_its_own_changes() {
    let project = Project::new("");
    let other = Project::at(&project.root, &GrantOptions::default());
    let meanwhile = async {
        while !project.root.join("first").exists() {
            tokio::task::yield_now().await;
        }
        other.snapshots.begin("other", "1");
        other.write("written", "").await;
        other.meanwhile("true").await;
        other.command("touch touched").await;
        other.snapshots.finish().await;
        project.user("sleep 0.02; touch ../done");
    };
    tokio::join!(project.command("touch first; until test -e ../done; do sleep 0.01; done; touch last"), meanwhile);
    assert_eq!(project.undo().await.restored, ["first", "last"]);
    assert_eq!(other.snapshots.undo("other", "1", false).await.unwrap().restored, ["touched", "written"]);
}

#[tokio::test]
async fn a_prompt_ends_when_the_next_begins_and_stores_only_what_changed() {
    let project = Project::new("for n in $(seq 50); do echo $n > $n; done");
    project.command("echo one > 1").await;
    project.snapshots.begin(SESSION, "2");
    project.command("echo two > 2").await;
    assert_eq!(project.undo().await.restored, ["1"]);
    let counts = "SELECT (SELECT count(*) FROM copies), (SELECT count(*) FROM steps)";
    assert_eq!(project.database().query_row(counts, [], |row| Ok((row.get(0)?, row.get(1)?))), Ok((52, 3)));
}

#[tokio::test]
async fn an_old_record_expires_and_says_so() {
    let project = Project::new("echo Zq81 > f");
    project.command("rm f").await;
    project.snapshots.finish().await;
    project.database().execute_batch("UPDATE records SET used = 1; UPDATE times SET pruned = 1").unwrap();
    project.snapshots.begin(SESSION, "2");
    project.meanwhile("true").await;
    project.command("true").await;
    assert!(project.snapshots.undo(SESSION, "1", false).await.unwrap_err().message.contains("expired"));
    assert!(!project.stores("Zq81"));
}

#[tokio::test]
async fn forgetting_a_session_erases_what_only_it_held() {
    let project = Project::new("echo Zq81 > f; echo Yp72 > g");
    project.command("echo Xo63 > f").await;
    project.snapshots.finish().await;
    project.snapshots.begin("other", "1");
    project.command("rm g").await;
    project.snapshots.finish().await;
    project.snapshots.begin("other", "only reads");
    project.meanwhile("true").await;
    project.snapshots.finish().await;
    assert!(project.stores("Zq81") && project.stores("Xo63"));
    forget(&project.state, SESSION).unwrap();
    assert!(!project.stores("Zq81") && !project.stores("Xo63"));
    assert_eq!(project.snapshots.undo("other", "1", false).await.unwrap().restored, ["g"]);
}
