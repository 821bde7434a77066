//! What the host makes of a session's work.

use crate::site::*;

#[test]
fn a_commit_is_reported_measured_and_not_made_twice() {
    let rig = rig();
    rig.plays(commits());
    let (_, report) = rig.task(json!({"checks": ["test -f brief.md"]}));
    assert_eq!(
        (&report["status"], &report["commits"]),
        (&json!("committed"), &json!([rig.git(&["rev-parse", "HEAD"])]))
    );
    assert_eq!((rig.git(&["status", "--porcelain"]), &report["usage"]["tool_calls"]), (String::new(), &json!(3)));
    assert_eq!(rig.git(&["log", "-1", "--format=%an %cn"]), "Test agt-pi");

    let (again, same) = rig.task(json!({"checks": ["test -f brief.md"]}));
    assert_holds(&again.err, &["completed already"]);
    assert_eq!((same, rig.server.requests().len(), rig.metrics().len()), (report.clone(), 4, 1));
    rig.run(&["--session", report["session_id"].as_str().unwrap(), "-p", "What did you do?"]).ok();
    assert_holds(&rig.server.last().user_texts()[0], &["Write the brief."]);
}

#[test]
fn no_change_is_an_outcome_only_where_the_task_says_so() {
    for (calls, is_allowed, code) in [(vec![], false, 1), (vec![], true, 0), (vec![write("a", "x")], true, 1)] {
        let rig = rig();
        rig.plays(calls);
        let (run, report) = rig.task(json!({"allow_no_change": is_allowed}));
        assert_eq!((run.code, &report["status"]), (code, &json!("no-commit")));
    }
}

#[test]
fn failed_work_is_kept_off_the_branch_and_cleared_for_the_next_attempt() {
    let rig = rig();
    rig.commit("old", "1");
    rig.remote();
    rig.plays(
        [commits(), vec![write("old", "2"), write("edited", "x"), git("add old edited"), git("commit -m More")]]
            .concat(),
    );
    let (_, report) = rig.task(json!({"checks": ["echo it is wrong; false"], "push": true}));
    assert_ends(&report, "checks-failed", "it is wrong");
    assert_eq!(
        (rig.subjects("main"), rig.subjects(report["kept"].as_str().unwrap())),
        ("".into(), "More, Brief".into())
    );
    assert!(rig.has("brief.md") && rig.git(&["ls-remote", "origin"]).is_empty());

    rig.put("edited", "by the user");
    rig.plays(vec![write("other", "x"), git("add other"), git("commit -m Other")]);
    assert_eq!(rig.task(json!({"push": true})).1["pushed"], true);
    assert_eq!((rig.git(&["status", "--porcelain"]), rig.text("old")), ("?? edited".into(), "1".into()));
    assert_eq!((rig.subjects("origin/main"), rig.metrics().len()), ("Other".into(), 2));
}

#[test]
fn a_check_does_not_see_what_was_left_uncommitted() {
    let rig = rig();
    rig.plays([commits(), vec![write("forgotten", "x")]].concat());
    let (_, report) = rig.task(json!({"checks": ["test -f forgotten"]}));
    assert_ends(&report, "checks-failed", "forgotten");
    assert_eq!(rig.git(&["show", &format!("{}:forgotten", report["kept"].as_str().unwrap())]), "x");
}

#[test]
fn what_was_uncommitted_beforehand_is_never_accepted_and_never_lost() {
    let set_up = || {
        let rig = rig();
        rig.commit("tracked", "1");
        rig.commit(".gitignore", "private/\n");
        ["tracked", "staged", "untracked", "private/notes"].iter().for_each(|path| _ = rig.put(path, "theirs"));
        rig.git(&["add", "staged"]);
        rig
    };
    for (calls, named) in [
        (vec![git("add -A"), git("commit -m All")], "untracked"),
        (commits(), "staged"),
        (vec![write(".gitignore", ""), git("add private"), git("commit -m Private -- private")], "private/notes"),
    ] {
        let rig = set_up();
        rig.plays(calls);
        assert_ends(&rig.task(json!({})).1, "failed", named);
        rig.plays(vec![write("tracked", "mine"), write("a", "x"), git("add a"), git("commit -m A -- a")]);
        assert_eq!(rig.task(json!({})).1["status"], "committed");
        assert_holds(&rig.server.last().results()[0], &["Denied"]);
        assert_eq!(rig.git(&["status", "--porcelain"]), "A  staged\n M tracked\n?? untracked");
        assert_eq!([rig.text("tracked"), rig.text("private/notes")], ["theirs"; 2]);
    }
}

#[test]
fn history_the_branch_and_the_schedule_are_not_a_runs_to_change() {
    for (command, reason) in [
        ("echo 2 > a; git commit -qa --amend -m Amended", "no longer descends"),
        ("git checkout -qb other; echo 2 > a; git commit -qam Elsewhere", "another branch"),
        ("mkdir .kaizen; touch .kaizen/schedule.yml; git add .; git commit -qm More", "which no run may"),
    ] {
        let rig = rig();
        rig.commit("a", "1");
        let before = rig.git(&["rev-parse", "HEAD"]);
        rig.plays(vec![bash(command)]);
        assert_ends(&rig.task(json!({"tool_profile": "blue"})).1, "failed", reason);
        assert_eq!(rig.git(&["rev-parse", "main"]), before);
    }
}

#[test]
fn each_limit_of_the_budget_ends_the_run() {
    for (budget, limit) in [(json!(35), "35 tokens"), (json!({"cost": 0.01}), "$0.01"), (json!({"time": "1s"}), "1 s")]
    {
        let rig = rig();
        rig.configure(testkit::Wire::Completions, json!({"cost": {"input": 1000, "output": 1000}}));
        rig.server.script(|request| {
            if request.results().len() < 5 { write(&format!("f{}", request.results().len()), "x") } else { stall() }
        });
        let (_, report) = rig.task(json!({"budget": budget}));
        assert_ends(&report, "over-budget", limit);
        assert_eq!(rig.git(&["show", &format!("{}:f0", report["kept"].as_str().unwrap())]), "x");
    }
}

#[test]
fn after_a_failed_push_a_rerun_only_pushes() {
    let rig = rig();
    let remote = rig.remote();
    std::fs::rename(&remote, rig.home.join("away")).unwrap();
    rig.plays(commits());
    assert_ends(&rig.task(json!({"push": true})).1, "failed", "the push to origin failed");
    std::fs::rename(rig.home.join("away"), &remote).unwrap();
    assert_eq!(rig.task(json!({"push": true})).1["status"], "committed");
    assert_eq!((rig.subjects("origin/main"), rig.server.requests().len()), ("Brief".into(), 4));
}

#[test]
fn the_persona_comes_from_its_folder_or_from_the_operators_command() {
    let rig = rig();
    rig.put(".kaizen/agents/scribe/instructions.md", "Be terse.");
    rig.put(".kaizen/agents/scribe/memory.md", "Tabs are banned.");
    rig.plays(vec![]);
    rig.task(json!({"agent": "scribe"}));
    assert_holds(&rig.server.last().system, &["Be terse.", "Tabs are banned."]);
    assert_fails(&rig.task(json!({"agent": "scrbe"})).0, 2, &["did you mean `scribe`"]);

    std::os::unix::fs::symlink(rig.agent_dir.join("models.json"), rig.repo.join(".kaizen/agents/scribe/a.md")).unwrap();
    assert_ends(&rig.task(json!({"agent": "scribe"})).1, "failed", "is a link");

    rig.operator(json!({"persona_command": "echo You are $1 at $2"}), json!({}));
    for phase in ["start", "retry"] {
        rig.task(json!({"id": "t2", "agent": "scribe"}));
        assert_holds(&rig.server.last().system, &[&format!("You are scribe at {phase}")]);
    }
}

#[test]
fn no_tool_overwrites_what_git_could_not_bring_back() {
    let rig = rig();
    rig.commit(".gitignore", "ignored\n");
    rig.commit("assumed", "1");
    rig.git(&["update-index", "--assume-unchanged", "assumed"]);
    let names = ["ignored", "assumed", "one", "two"];
    names.iter().for_each(|name| _ = rig.put(name, "theirs"));
    rig.plays(vec![write("ignored", "x"), write("assumed", "x"), bash("echo x > one; mv two three")]);
    rig.task(json!({"tool_profile": "blue"}));
    assert_eq!(names.map(|name| rig.text(name)), ["theirs"; 4]);
}

#[test]
fn a_push_publishes_only_what_runs_have_verified() {
    let rig = rig();
    rig.remote();
    rig.git(&["push", "-q", "origin", "main"]);
    let forged = "echo 1 > a; git add a; GIT_COMMITTER_EMAIL=a@example.invalid git commit -qm Forged";
    rig.plays(vec![bash(forged)]);
    assert_ends(&rig.task(json!({"tool_profile": "blue"})).1, "failed", "someone else committed");
    rig.plays(commits());
    assert_ends(&rig.task(json!({"push": true})).1, "failed", "which no run has verified");
    assert_eq!((rig.git(&["rev-list", "--count", "origin/main"]), rig.server.requests().len()), ("1".into(), 2));
}

#[test]
fn work_that_the_remote_has_overtaken_is_withdrawn_so_that_a_pull_works() {
    let rig = rig();
    rig.remote();
    rig.commit("theirs", "1");
    rig.sh("git push -qu origin main && git reset -q --hard HEAD~ && git update-ref refs/remotes/origin/main HEAD")
        .ok();
    rig.plays(commits());
    assert_ends(&rig.task(json!({"push": true})).1, "failed", "has moved on");
    let pull = json!({"pull": {"command": "git -C \"$PI_RUN_REPO\" pull -q --ff-only"}});
    rig.operator(json!({"pre_steps": pull}), json!({"pre_steps": ["pull"]}));
    rig.task(json!({"push": true, "pre_steps": ["pull"]})).0.ok();
    assert_eq!((rig.subjects("origin/main"), rig.has("theirs")), ("Brief".into(), true));
}

#[test]
fn whatever_a_run_or_its_checks_leave_is_cleared_for_the_next() {
    for (command, check) in [
        ("rm -r d; ln -s e d; git add -A; git commit -qm Link", "false"),
        ("rm a; mkdir a; touch a/b; git add -A; git commit -qm Folder", "false"),
        ("git commit -q --allow-empty -m Nothing; rm -r d; ln -s e d", "false"),
        ("git commit -q --allow-empty -m Nothing", "echo formatted >> a"),
    ] {
        let rig = rig();
        ["a", "d/x", "e/x"].iter().for_each(|path| rig.commit(path, path));
        rig.plays(vec![bash(command)]);
        assert!(rig.task(json!({"tool_profile": "blue", "checks": [check]})).1["kept"].is_string(), "{command}");
        rig.plays(commits());
        let (run, _) = rig.task(json!({"id": "t2"}));
        assert_eq!(
            [rig.git(&["status", "--porcelain"]), rig.text("d/x"), rig.text("e/x")],
            ["", "d/x", "e/x"],
            "{command} {run:?}"
        );
    }
}
