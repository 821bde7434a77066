//! Summaries and patches.

use pirs_coding_agent::api::ChangeSummary;

use crate::project::{Project, SESSION};

#[tokio::test]
async fn the_summary_and_the_diff_hold_only_the_agents_net_changes() {
    let project = Project::new("seq 9 > f");
    project.edit("f", "1", "one").await;
    project.write("scratch", "a\nb\n").await;
    project.user("echo mine >> f; touch mine");
    let summary = ChangeSummary { files: vec!["f".into(), "scratch".into()], added: 3, removed: 1 };
    assert_eq!(project.snapshots.finish().await, Some(summary));
    project.snapshots.begin(SESSION, "2");
    project.edit("f", "2", "two").await;
    project.command("rm scratch").await;

    let diffs = project.snapshots.diff(SESSION, &["1".into(), "2".into(), "none".into()]).await.unwrap();
    let patches: Vec<_> = diffs.iter().map(|diff| diff.patch.as_str()).collect();
    assert_eq!(patches, ["diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,5 +1,5 @@\n-1\n-2\n+one\n+two\n 3\n 4\n 5\n"]);
}

#[tokio::test]
async fn git_applies_the_patches() {
    let project =
        Project::new(r"printf 'a\r\nb\rc' > crlf; echo a > gone; echo a > mode; echo a > kind; echo a > 'a b'");
    let script = r#"printf 'a\r\nd\r' > crlf; rm gone kind; chmod +x mode; ln -s mode kind; echo b > 'a b'
        touch empty; mkdir d; echo a > 'd/é"'"#;
    project.command(script).await;
    let after = project.tree();
    project.undo().await;
    let diffs = project.snapshots.diff(SESSION, &["1".into()]).await.unwrap();
    let patch: String = diffs.into_iter().map(|diff| diff.patch).collect();
    std::fs::write(project.root.with_file_name("patch"), patch).unwrap();
    project.user("git apply ../patch");
    assert_eq!(project.tree(), after);
}
