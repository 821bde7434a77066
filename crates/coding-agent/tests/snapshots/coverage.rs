//! What comes back, and what is left out.

use pirs_coding_agent::api::Restoration;
use pirs_coding_agent::config::SandboxMode;
use pirs_coding_agent::grant::GrantOptions;

use crate::project::{Project, left};

#[tokio::test]
async fn every_kind_of_change_comes_back_exactly_and_goes_again() {
    let cases = [
        ("echo a > edited; echo b > removed", "echo c > edited; rm removed; touch made"),
        (r"printf 'a\r\nb\r' > crlf; printf '\0\377' > binary", "echo > crlf; echo >> binary"),
        ("echo > f; mkdir d; echo > secret; chmod 600 secret", "chmod 755 f; chmod 700 d; rm secret"),
        ("echo a > f; ln -s f link; ln -s none dangling", "rm f dangling; ln -s link f; ln -sfn other link"),
        (r#"echo > 'a "b"'; echo > "$(printf 'x\ny\377')"; echo > ./-n"#, "rm ./*"),
        ("echo a > f; mkdir -p d/e; echo b > d/e/g", "rm -r f d; mkdir -p f/x; echo c > f/x/y; echo d > d"),
        ("mkdir -p d/e empty; echo a > d/e/f", "mv d moved; rmdir empty; mkdir -p new/er"),
        ("mkdir d other; echo a > d/f; echo b > other/f", "rm -r d; ln -s other d"),
        ("echo a > a; echo b > b", "mv a c; mv b a; mv c b"),
        ("echo a > f; touch -t 200101010000 f", "echo b > f; touch -t 200101010000 f"),
        ("git init -q; git init -q inner; echo a > inner/f", "echo b > inner/f"),
        ("git init -q; mkdir out; echo a > out/f; git add .; echo out > .gitignore", "echo b > out/f"),
        ("mkdir d; echo a > d/f; echo b > g", "printf 'd\\ng\\n' > .gitignore; echo c > g"),
    ];
    for (setup, script) in cases {
        let project = Project::new(setup);
        let before = project.tree();
        project.command(script).await;
        let after = project.tree();
        for _ in 0..2 {
            assert_eq!(project.undo().await.left, [], "{script}");
            assert_eq!(project.tree(), before, "{script}");
            assert_eq!(project.undo().await, Restoration::default(), "{script}");
            assert_eq!(project.redo().await.left, [], "{script}");
            assert_eq!(project.tree(), after, "{script}");
        }
    }
}

#[tokio::test]
async fn file_tools_are_covered_in_ignored_folders_and_outside() {
    let mut options = GrantOptions::default();
    options.sandbox.writable = vec!["../outside".into()];
    let project = Project::with(&options, "echo out > .gitignore; mkdir out; echo a > out/f; echo a > ../outside");
    let before = project.tree();
    project.edit("@out/f", "a", "b").await;
    project.write("../outside", "b").await;
    project.command("touch made").await;
    project.write("new/er/f", "b").await;
    assert_eq!(project.undo().await.restored.len(), 4);
    assert_eq!((project.tree(), project.text("../outside")), (before, "a\n".into()));
}

#[tokio::test]
async fn a_file_that_stops_being_ignored_is_not_taken_for_new() {
    let project = Project::new("printf 'out\\nlog\\n' > .gitignore; mkdir out; echo a > out/f; echo a > log");
    project.command("rm .gitignore; echo b > new; mv new log; echo b >> out/f").await;
    assert_eq!(project.undo().await.restored, [".gitignore"]);
    assert_eq!(project.user("cat log out/f"), "b\na\nb\n");
}

#[tokio::test]
async fn a_file_moved_out_of_an_ignored_folder_is_not_removed() {
    let project = Project::new("echo out > .gitignore; mkdir out; echo only > out/f");
    project.meanwhile("true").await;
    project.command("mv out/f f").await;
    assert_eq!(left(&project.undo().await), ["f"]);
    assert_eq!(project.text("f"), "only\n");
}

#[tokio::test]
async fn a_file_that_is_too_large_is_named_and_left() {
    let project = Project::new("dd if=/dev/null of=large bs=1048576 seek=17");
    project.command("echo small > large; touch made").await;
    let report = project.undo().await;
    assert_eq!((left(&report), project.text("large")), (vec!["large"], "small\n".into()));
    assert_eq!(report.restored, ["made"]);
}

#[tokio::test]
async fn secrets_are_never_copied() {
    for mode in [SandboxMode::Workspace, SandboxMode::Off] {
        let mut options = GrantOptions::default();
        (options.sandbox.deny, options.sandbox.mode) = (vec!["*.pem".into(), "vault".into()], Some(mode));
        let setup = "mkdir vault; echo Zq81 > vault/f; echo Zq81 > key.pem; echo Zq81 > .env; echo Yp72 > plain";
        let project = Project::with(&options, setup);
        project.command("echo x >> key.pem; echo x >> .env").await;
        assert_eq!(left(&project.undo().await), [".env", "key.pem"]);
        assert!(project.stores("Yp72") && !project.stores("Zq81"));
    }
}

#[tokio::test]
async fn a_planted_link_is_not_followed() {
    let project = Project::new("mkdir d ../elsewhere; echo a > d/gone; echo a > f");
    project.command("rm d/gone; echo b > f").await;
    project.snapshots.finish().await;
    project.user("rm -r d f; ln -s ../elsewhere d; echo b > ../elsewhere/f; ln -s ../elsewhere/f f");
    assert_eq!(left(&project.undo().await), ["d/gone", "f"]);
    assert_eq!(project.user("ls ../elsewhere; cat ../elsewhere/f"), "f\nb\n");
}
