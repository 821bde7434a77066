//! Lanes sync, land and go away without losing anyone's work.

use coding_agent::grant::WorkerGrant;
use coding_agent::lanes::{Landing, Lane, fingerprint};
use coding_agent::tools::files::FileTool;
use serde_json::json;

use crate::crew::*;

#[tokio::test]
async fn lanes_land_one_commit_each_beside_the_users_own_work() {
    let crew = Crew::new();
    let one = crew.lane("w1", "sed -i s/1/one/ a; touch 'né w' out.log; rm -r src; ln -s a src").await;
    let two = crew.lane("w2", "sed -i s/5/five/ a; chmod +x a").await;
    assert!(one.branch().starts_with("pi/wt/") && one.branch().ends_with("-w1"));
    crew.user("echo '*.tmp' >> .gitignore; echo mine > staged; git add staged");

    let [first, second] = [one.clone(), two.clone()].map(|lane| tokio::spawn(async move { landed(&lane).await }));
    let (first, second) = (first.await.unwrap(), second.await.unwrap());
    assert_eq!((first.join(","), second.join(",")), ("a,né w,src,src/b".into(), "a".into()));
    assert_eq!(crew.user("test -x a; cat src"), "one\n2\n3\n4\nfive");
    assert_eq!(
        crew.user("git status --short; git log -3 --format=%s"),
        " M .gitignore\nA  staged\nDo the task\nDo the task\nBy the user"
    );
    assert_eq!(land(&one).await, Landing::Landed { commit: None, files: Vec::new() });

    for lane in [&one, &two, &two] {
        assert!(lane.release(false).await.unwrap() && !lane.path().exists());
    }
    assert_eq!(crew.user("git branch; git worktree list | wc -l"), "* main\n1");
}

#[tokio::test]
async fn a_conflict_goes_back_until_its_markers_are_gone() {
    let crew = Crew::new();
    let lane = crew.lane("w1", "sed -i s/3/mine/ a; echo more >> src/b").await;
    crew.commit("sed -i s/3/theirs/ a; rm src/b");
    assert_eq!(land(&lane).await, Landing::Conflicts(vec!["a".into(), "src/b".into()]));
    assert_eq!(land(&lane).await, Landing::Conflicts(vec!["a".into()]));
    assert!(read(lane.path().join("a")).contains("mine\n=======\ntheirs\n>>>>>>> incoming"));

    sh(lane.path(), "sed -i '/^[<=>]/d' a");
    assert_eq!(landed(&lane).await, ["a", "src/b"]);
    assert_eq!(crew.user("cat a"), "1\n2\nmine\ntheirs\n4\n5");
}

#[tokio::test]
async fn a_rewritten_branch_does_not_get_its_old_commit_back() {
    let crew = Crew::new();
    let lane = crew.lane("w1", "touch new").await;
    crew.user("git rm -q src/b; git commit -q --amend -m Again");
    assert_eq!(lane.sync().await.unwrap().incoming, ["src/b"]);
    assert_eq!(landed(&lane).await, ["new"]);
}

#[tokio::test]
async fn whatever_of_the_users_is_in_the_way_holds_a_landing() {
    let cases = [
        ("echo x >> a", "echo mine >> a", "work in a."),
        ("echo x >> a", "echo mine >> a; git add a; git show HEAD:a > a", "work in a."),
        ("echo x >> a", "git update-index --assume-unchanged a; echo mine >> a", "'a'"),
        ("touch new", "echo mine > new", "work in new."),
        ("rm .gitignore; touch x.log", "echo mine > x.log", "work in x.log."),
        ("rm -r src; touch src", "echo mine > src/x.log", "work in src."),
        ("rm .gitignore; mkdir x.log; touch x.log/in", "echo mine > x.log", "work in x.log/in."),
        ("touch new", "git switch -qc other", "not on main"),
        ("touch new", "git rev-parse HEAD > .git/MERGE_HEAD", "merge is under way"),
        ("touch new", "touch .git/index.lock", "index.lock"),
        ("mkdir .pi; touch .pi/settings.json", "true", "outside the sandbox"),
    ];
    for (workers, users, reason) in cases {
        let crew = Crew::new();
        let lane = crew.lane("w1", workers).await;
        let state = "git rev-parse main; git ls-files -s; grep -r '' . --exclude-dir=.git | sort";
        let before = crew.user(&format!("{users}; {state}"));
        let told = held(&lane).await;
        assert!(told.contains(reason), "{users}: {told}");
        assert_eq!(crew.user(state), before, "{users}");
        assert!(!lane.release(false).await.unwrap() && lane.path().exists());
        assert!(lane.release(true).await.unwrap() && !lane.path().exists());
    }
}

#[tokio::test]
async fn a_landing_waits_for_a_git_that_holds_the_index_briefly() {
    // With its time changed, `a` also needs the index refreshed first.
    for users in ["true", "touch -d 2020-01-01 a"] {
        let crew = Crew::new();
        let lane = crew.lane("w1", "echo x >> a").await;
        let locking = async {
            crew.user(&format!("{users}; touch .git/index.lock; (sleep 0.5; rm .git/index.lock) >/dev/null 2>&1 &"));
            Ok(())
        };
        let landing = lane.land("m", None, locking).await;
        assert!(matches!(&landing, Ok(Landing::Landed { files, .. }) if files == &["a"]), "{users}: {landing:?}");
    }
}

#[tokio::test]
async fn only_the_tree_that_was_checked_and_passed_the_gate_lands() {
    let crew = Crew::new();
    let lane = crew.lane("w1", "touch new").await;
    let checked = fingerprint(lane.path()).await;
    let failing = async { Err("red".into()) };
    assert_eq!(lane.land("m", Some(&checked), failing).await, Ok(Landing::GateFailed("red".into())));
    let overtaken = async {
        crew.commit("touch theirs");
        Ok(())
    };
    assert_eq!(lane.land("m", Some(&checked), overtaken).await, Ok(Landing::Stale));
    assert_eq!(lane.land("m", Some(&checked), async { Ok(()) }).await, Ok(Landing::Stale));
    assert!(!crew.rig.has("new"));

    let checked = fingerprint(lane.path()).await;
    lane.land("m", Some(&checked), async { Ok(()) }).await.unwrap();
    assert!(crew.rig.has("new"));
}

#[tokio::test]
async fn the_host_runs_no_hook_filter_or_driver() {
    let crew = Crew::new();
    let ran = crew.rig.tmp.join("ran");
    let script = format!("printf '#!/bin/sh\\ntouch {}\\ncat' > run; chmod +x run", ran.display());
    let lane =
        crew.lane("w1", &format!("{script}; echo 'a filter=f merge=m' > .gitattributes; sed -i s/1/one/ a")).await;
    crew.commit("sed -i s/5/five/ a");
    crew.user("for key in filter.f.clean filter.f.smudge merge.m.driver core.fsmonitor; do git config $key ./run; done; git config filter.f.required true");
    crew.user(&format!("cp {}/run .git/hooks/reference-transaction", lane.path().display()));

    assert!(held(&lane).await.contains("filter applies to a,"));
    assert_eq!(read(lane.path().join("a")), "one\n2\n3\n4\nfive\n");
    sh(lane.path(), "rm .gitattributes; git init -q nested; touch nested/file");
    assert!(lane.sync().await.unwrap_err().message.contains("nested/"));
    sh(lane.path(), "rm -r nested/.git .git; mkdir .git");
    assert_eq!(landed(&lane).await, ["a", "nested/file", "run"]);
    assert!(!ran.exists());
}

#[tokio::test]
async fn a_stale_lane_syncs_before_a_write_and_refuses_it_once_if_that_matters() {
    let crew = Crew::new();
    let lane = crew.lane("w1", "echo mine > src/b").await;
    let write = lane.guard(Box::new(
        FileTool::named("write", crew.worker(&WorkerGrant::default(), Some(&lane)), Default::default()).unwrap(),
    ));
    let writing = |path: &str| call(&*write, json!({"path": path, "content": "x"}));

    crew.commit("touch first");
    writing("one").await.unwrap();
    assert!(lane.path().join("first").exists());
    crew.commit("touch two");
    crew.user("git pack-refs --all");
    assert!(writing("two").await.unwrap_err().contains("Read your file again"));
    crew.commit("echo theirs > src/b");
    assert!(writing("three").await.unwrap_err().contains("conflict with yours: src/b"));
    writing("three").await.unwrap();
}

#[tokio::test]
async fn a_lane_needs_a_repository_a_branch_and_a_commit() {
    let cases = [
        ("git switch -q --detach", "detached"),
        ("git switch -q --orphan new", "no commit"),
        ("rm -rf .git", "git repository"),
        ("git branch BRANCH", "exists already"),
    ];
    for (script, cause) in cases {
        let crew = Crew::new();
        crew.user(&script.replace("BRANCH", Lane::new(&crew.root, "s", "w").unwrap().branch()));
        let error = async { Lane::new(&crew.root, "s", "w")?.open().await }.await.unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_fingerprint_follows_the_files_that_git_would_not_ignore() {
    let crew = Crew::new();
    crew.commit("touch src/kept.log; git add -f src/kept.log");
    crew.user("mkdir ../plain");
    let cases = [
        ("", "touch x.log; mkdir empty; git status", false),
        ("", "echo c > src/b", true),
        ("", "echo c > src/kept.log", true),
        ("", "mv a z", true),
        ("src", "touch src/x.log outside", false),
        ("src", "rm src/b", true),
        ("../plain", "touch ../plain/new", true),
    ];
    for (folder, script, changes) in cases {
        let folder = crew.rig.repo.join(folder);
        let before = fingerprint(&folder).await;
        crew.user(script);
        assert_eq!(fingerprint(&folder).await != before, changes, "{script}");
    }
}
