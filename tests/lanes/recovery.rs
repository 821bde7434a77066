//! Each test sets up what a kill or the user could leave of a lane, and makes the next call.

use std::fs;

use coding_agent::lanes::{Landing, Lane};
use serde_json::{Value, json};

use crate::crew::*;

fn amend_record(lane: &Lane, changes: Value) {
    let path = lane.path().join("../../lane-records").join(lane.path().file_name().unwrap()).with_extension("json");
    let mut record: Value = serde_json::from_str(&read(&path)).unwrap();
    record.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    fs::write(path, record.to_string()).unwrap();
}

#[tokio::test]
async fn missing_parts_and_dead_locks_lose_no_work() {
    let own = ".git/worktrees/${LANE##*/}";
    for damage in [
        "true".into(),
        format!("touch {own}/index.lock .git/refs/heads/pi/wt/${{LANE##*/}}.lock"),
        format!("rm -r {own}"),
        format!("rm {own}/gitdir {own}/index; echo initializing > {own}/locked"),
        "git worktree remove --force $LANE; git branch --list".into(),
        "rm -r $LANE".into(),
    ] {
        let crew = Crew::new();
        let lane = crew.lane("w1", "touch new; rm a").await;
        lane.sync().await.unwrap();
        crew.user(&format!("LANE={}; {damage}", lane.path().display()));
        lane.open().await.unwrap();
        assert_eq!(landed(&lane).await, ["a", "new"], "{damage}");
    }
}

#[tokio::test]
async fn a_sync_that_was_cut_off_is_finished_and_still_reported() {
    let crew = Crew::new();
    let lane = crew.lane("w1", "true").await;
    crew.commit("echo whole > a; echo whole > c");
    let tip = crew.user("git rev-parse HEAD");
    amend_record(&lane, json!({"base": tip, "pending": tip, "news": {"incoming": ["a", "c"], "conflicts": []}}));
    sh(lane.path(), "rm a; echo wh > c");

    lane.open().await.unwrap();
    assert_eq!(lane.sync().await.unwrap().incoming, ["a", "c"]);
    assert_eq!(sh(lane.path(), "cat a c; git status --short"), "whole\nwhole");
}

#[tokio::test]
async fn a_landing_that_was_cut_off_lands_once() {
    let steps = [
        "true",
        "git show $C:a > a; git show $C:new > new",
        "git read-tree -m -u HEAD $C",
        "git merge -q --ff-only $C",
    ];
    for progress in steps {
        let crew = Crew::new();
        let lane = crew.lane("w1", "echo x > a; echo x > new; rm src/b").await;
        lane.sync().await.unwrap();
        let commit = sh(lane.path(), "git rev-parse HEAD");
        amend_record(&lane, json!({"landing": commit}));
        crew.user(&format!("C={commit}; {progress}"));

        let files = ["a", "new", "src/b"].map(Into::into).into();
        assert_eq!(
            land(&lane).await,
            Landing::Landed { commit: Some(crew.user("git rev-parse HEAD")), files },
            "{progress}"
        );
        assert_eq!(crew.user("git status --short; git rev-list --count HEAD"), "3");
    }
}
