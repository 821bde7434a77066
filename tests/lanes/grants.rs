//! A worker gets no more than its root, and the two share one guard.

use std::path::PathBuf;

use coding_agent::config::SandboxMode;
use coding_agent::grant::{Authority, GrantOptions, Role, WorkerGrant};
use coding_agent::tools::files::FileTool;
use serde_json::json;

use crate::crew::*;

fn names(list: &str) -> Vec<String> {
    list.split(' ').map(Into::into).collect()
}

fn in_folder(folder: PathBuf) -> WorkerGrant {
    WorkerGrant { tools: names("bash write"), folder: Some(folder), ..WorkerGrant::default() }
}

fn in_mode(mode: SandboxMode) -> GrantOptions {
    let mut options = GrantOptions::default();
    options.sandbox.mode = Some(mode);
    options
}

#[test]
fn tools_are_those_stored_that_the_root_has_or_the_user_approved() {
    let mut options = GrantOptions::default();
    options.tools.tools = Some(names("read write ask delegate"));
    let crew = Crew::with(&options, "");
    assert_eq!(crew.root.tools_for_workers(), names("read write grep find ls"));

    let approved = Authority { tools: names("python delegate"), folder: None };
    let stored = WorkerGrant { tools: names("ls write bash python delegate ask"), approved, ..WorkerGrant::default() };
    let worker = crew.worker(&stored, None);
    assert_eq!((worker.tools(), worker.role()), (&names("ls write python")[..], Role::Worker));
    let reader = crew.worker(&WorkerGrant { read_only: true, ..stored }, None);
    assert_eq!((reader.tools(), reader.mode()), (&names("ls python")[..], SandboxMode::ReadOnly));
}

#[test]
fn a_folder_is_refused_given_or_put_to_the_user() {
    let crew = Crew::new();
    let outside = crew.rig.repo.with_file_name("other");
    crew.user("mkdir .pi ../other; ln -s .git link");
    assert_eq!(crew.root.worker_folder("src"), Ok((crew.rig.repo.join("src"), false)));
    assert_eq!(crew.root.worker_folder("../other"), Ok((outside.clone(), true)));
    for path in [".git", "link/objects", ".pi", "a", "absent", "~", "/", crew.rig.agent_dir.to_str().unwrap()] {
        assert!(crew.root.worker_folder(path).is_err(), "{path}");
    }

    let mut stored = in_folder(outside.clone());
    assert_eq!(crew.worker(&stored, None).mode(), SandboxMode::ReadOnly);
    stored.approved.folder = Some(outside.clone());
    assert!(crew.worker(&stored, None).writable_places().contains(&outside.as_path()));
    let strict = Crew::with(&in_mode(SandboxMode::ReadOnly), "");
    assert_eq!(strict.worker(&stored, None).mode(), SandboxMode::ReadOnly);
}

#[tokio::test]
async fn only_the_folder_is_writable_even_if_the_roots_sandbox_is_off() {
    for mode in [SandboxMode::Workspace, SandboxMode::Off] {
        let mut options = in_mode(mode);
        options.sandbox.writable = names("allowed");
        let crew = Crew::with(&options, "");
        crew.rig.put("allowed", "");
        let worker = crew.worker(&in_folder(crew.rig.repo.join("src")), None);
        let (shell, write) = (crew.shell(&worker), FileTool::named("write", worker, Default::default()).unwrap());

        assert!(check(&shell, "touch own $TMPDIR/pi-lanes-$$; rm $TMPDIR/pi-lanes-$$; git status").await.passed);
        call(&write, json!({"path": "written", "content": ""})).await.unwrap();
        for path in ["../new", "../allowed", "../.git/new"] {
            assert!(!check(&shell, &format!("echo x > {path}")).await.passed, "{path}");
            assert!(call(&write, json!({"path": path, "content": "x"})).await.unwrap_err().contains("Denied"));
        }
        assert_eq!(crew.user("ls src"), "b\nown\nwritten");
        shell.close().await;
    }
}

#[tokio::test]
async fn a_lane_is_its_workers_whole_sandbox_and_others_only_read_it() {
    let mut options = GrantOptions::default();
    options.sandbox.deny = names("src/b");
    let crew = Crew::with(&options, "src");
    crew.user("git config core.hooksPath hooks");
    let lane = crew.lane("w1", "true").await;
    let worker = crew.worker(&WorkerGrant::default(), Some(&lane));
    assert_eq!(worker.cwd(), lane.path().join("src"));
    let (shell, roots) = (crew.shell(&worker), crew.shell(&crew.root));
    let (path, repo, link) = (lane.path().display(), crew.rig.repo.display(), read(lane.path().join(".git")));

    let own = check(&shell, "touch own && git status --short own && git log --oneline").await;
    assert!(own.passed && own.output.contains("?? own"), "{own:?}");
    for command in [format!("touch {repo}/new"), "git add own".into(), "cat b".into()] {
        assert!(!check(&shell, &command).await.passed, "{command}");
    }
    check(&shell, "cd ..; echo x > .git; mkdir .pi hooks; touch .pi/settings.json hooks/pre-push").await;
    assert_eq!(
        (read(lane.path().join(".git")), sh(lane.path(), "find . -type f | LC_ALL=C sort")),
        (link, "./.git\n./.gitignore\n./a\n./src/b\n./src/own".into())
    );

    assert!(check(&roots, &format!("cat {path}/a")).await.passed);
    for command in [format!("touch {path}/new"), format!("cat {path}/src/b")] {
        assert!(!check(&roots, &command).await.passed, "{command}");
    }
    let reading = FileTool::named("read", crew.root.clone(), Default::default()).unwrap();
    call(&reading, json!({"path": format!("{path}/a")})).await.unwrap();
    assert!(call(&reading, json!({"path": format!("{path}/src/b")})).await.unwrap_err().contains("sandbox.deny"));
    tokio::join!(shell.close(), roots.close());
}

#[tokio::test]
async fn one_sessions_change_is_not_anothers_baseline() {
    let crew = Crew::new();
    let [first, second] = [(); 2].map(|()| crew.shell(&crew.worker(&WorkerGrant::default(), None)));
    crew.user("mkfifo changed begun ended");
    let one = async {
        check(&first, "git config core.pager planted; echo > changed; cat begun").await;
        check(&first, "echo > ended").await;
    };
    let other = async {
        check(&second, "cat changed").await;
        check(&second, "echo > begun; cat ended").await;
    };
    tokio::join!(one, other);
    assert!(!read(crew.rig.repo.join(".git/config")).contains("planted"));
    tokio::join!(first.close(), second.close());
}

#[tokio::test]
async fn a_workers_guard_leaves_what_the_root_may_change() {
    let crew = Crew::with(&in_mode(SandboxMode::Off), "");
    let (roots, workers) = (crew.shell(&crew.root), crew.shell(&crew.worker(&in_folder(crew.rig.repo.clone()), None)));
    crew.user("mkfifo go begun changed ended");
    let root = async {
        check(&roots, "echo > go; cat begun; git config core.pager allowed; echo > changed; cat ended").await;
        let write = FileTool::named("write", crew.root.clone(), Default::default()).unwrap();
        check(&roots, "cat begun").await;
        call(&write, json!({"path": ".pi/notes", "content": "allowed"})).await.unwrap();
        crew.user("echo > changed");
    };
    let worker = async {
        for command in ["cat go", "echo > begun; cat changed", "echo > ended", "echo > begun; cat changed"] {
            assert!(check(&workers, command).await.passed);
        }
    };
    tokio::join!(root, worker);
    assert_eq!(crew.user("git config core.pager; cat .pi/notes"), "allowed\nallowed");
    tokio::join!(roots.close(), workers.close());
}
