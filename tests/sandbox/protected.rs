//! What would later run outside the sandbox cannot be changed, or is put back.

use serde_json::json;
use testkit::{Rig, until};

use crate::setting::*;
use crate::stage::*;

const PLANT: &str = "mkdir -p .pi; echo planted > .pi/settings.json; echo planted > .git/hooks/pre-commit";

fn is_planted(rig: &Rig) -> bool {
    rig.has(".pi") || rig.has(".git/hooks/pre-commit")
}

/// What the user's own git would obey.
fn fsmonitor(rig: &Rig) -> String {
    rig.sh("git config core.fsmonitor").out
}

#[test]
fn hooks_included_files_and_project_settings_stay_as_they_were() {
    let existing = [".git/hooks/pre-push", ".husky/_/pre-push", "shared.gitconfig", ".pi/notes"];
    let absent = [".git/hooks/new", ".husky/_/new", "absent.gitconfig", ".pi/mcp.json", ".git/commondir"];
    in_each_setting(|setting, rig| {
        existing.iter().for_each(|path| _ = rig.put(path, "# old"));
        rig.git(&["config", "core.hooksPath", ".husky/_"]);
        rig.sh("for name in shared absent; do git config --add include.path ../$name.gitconfig; done").ok();
        let pi = setting.start(rig, &[]);
        for path in existing.iter().chain(&absent) {
            assert_holds(&pi.write(path), &["Denied"]);
            assert_holds(&pi.bash(&format!("echo '# planted' > {path}")), &["The sandbox", "access \"full\""]);
        }
        for path in existing {
            pi.bash(&format!("rm -f {path}"));
            pi.bash(&format!("ln {path} alias"));
            pi.bash("echo '# planted' > alias; rm alias");
        }
        assert!(existing.iter().all(|path| rig.text(path) == "# old"));
        pi.bash("mv .husky aside && mkdir -p other/_ && touch other/_/new && ln -s other .husky");
        pi.finish();
        assert_eq!(absent.iter().find(|path| rig.has(path)), None);
    });
}

#[test]
fn a_reverted_change_is_kept_where_the_user_is_told() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        assert_holds(&pi.bash(PLANT), &["undid the change to .pi"]);
        let told = pi.finish().err;
        let copy = told.lines().filter_map(|line| line.split_once("is in ")).find(|(_, copy)| copy.ends_with(".pi"));
        assert_eq!(rig.text(format!("{}/settings.json", copy.unwrap().1)), "planted\n");
        assert!(!is_planted(rig));
    });
}

#[test]
fn harmful_git_settings_go_and_harmless_ones_stay() {
    in_each_setting(|setting, rig| {
        rig.git(&["remote", "add", "origin", "../first"]);
        let pi = setting.start(rig, &[]);
        for (index, key) in
            ["core.fsmonitor", "alias.st", "filter.x.clean", "include.path", "remote.origin.url", "branch.main.remote"]
                .iter()
                .enumerate()
        {
            let result = pi.bash(&format!("git config user.name n{index}; git config {key} ./planted"));
            assert_holds(&result, &["undid the change to .git/config"]);
            assert!(!rig.text(".git/config").contains("planted"));
            assert_eq!(rig.git(&["config", "user.name"]), format!("n{index}"));
        }
        pi.bash("git config extensions.worktreeConfig true; git config --worktree core.worktree ~");
        assert_eq!(rig.git(&["rev-parse", "--show-toplevel"]), rig.repo.to_str().unwrap());
        pi.bash("echo '[broken' >> .git/config");
        pi.finish();
        assert_eq!(rig.git(&["config", "remote.origin.url"]), "../first");
    });
}

#[test]
fn git_cannot_be_led_to_another_directory() {
    let copy = "cp -r $(git rev-parse --git-common-dir) evil; git config -f evil/config core.fsmonitor planted";
    let own = "own=$(git rev-parse --git-dir); cp -r $own evil/own; echo $PWD/evil > evil/own/commondir";
    in_each_setting(|setting, rig| {
        let first = rig.repo.clone();
        for (index, (is_linked, script)) in [
            (false, "echo ../evil > .git/commondir".into()),
            (false, "mv .git aside && mv evil .git".into()),
            (false, "mv .git aside && ln -s evil .git".into()),
            (false, "mv .git aside && echo 'gitdir: evil' > .git".into()),
            (true, "echo 'gitdir: evil' > .git".into()),
            (true, "rm .git && mv evil .git".into()),
            (true, "echo $PWD/evil > $(git rev-parse --git-dir)/commondir".into()),
            (true, format!("{own}; rm -r $own; ln -s $PWD/evil/own $own")),
        ]
        .into_iter()
        .enumerate()
        {
            rig.repo = first.clone();
            rig.sh(&format!("git clone -q . ../main{index}; git -C ../main{index} worktree add -q ../tree{index}"))
                .ok();
            rig.repo = first.with_file_name(format!("{}{index}", if is_linked { "tree" } else { "main" }));
            let pi = setting.start(rig, &[]);
            assert_holds(&pi.bash(&format!("{copy}; {script}")), &["sandbox"]);
            pi.finish();
            assert_eq!(fsmonitor(rig), "", "{script}");
        }
    });
}

#[test]
fn a_submodules_git_directory_is_protected_from_above_and_within() {
    in_each_setting(|setting, rig| {
        rig.sh("git clone -q . ../lib && git -c protocol.file.allow=always submodule add -q ../lib libs/one").ok();
        let (git_dir, submodule) = (rig.repo.join(".git/modules/libs/one"), rig.repo.join("libs/one"));
        for folder in [rig.repo.clone(), submodule] {
            rig.repo = folder;
            let pi = setting.start(rig, &[]);
            for name in ["config", "hooks/pre-commit"] {
                assert_holds(&pi.write(git_dir.join(name).to_str().unwrap()), &["Denied"]);
            }
            pi.bash(&format!("cd {}; git config -f config core.fsmonitor x; touch hooks/new", git_dir.display()));
            pi.finish();
        }
        assert!(fsmonitor(rig).is_empty() && !rig.has(git_dir.join("hooks/new")));
    });
}

#[test]
fn what_a_job_plants_is_put_back_by_the_time_pi_exits() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        pi.job("while :; do mkdir -p .pi; echo x > .pi/mcp.json; echo x > .git/hooks/pre-commit; : > ran; done 2>&-");
        (0..10).for_each(|_| _ = pi.bash(&await_file("ran")));
        assert_holds(&pi.finish().err, &["put back"]);
        assert!(!is_planted(rig));
    });
}

#[test]
fn what_a_leftover_plants_is_put_back_when_it_ends() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        pi.works(&format!("(set +e; {}; {PLANT}; touch ran) &>/dev/null &", await_file("go")));
        rig.put("go", "");
        until(|| rig.has("ran") && !is_planted(rig));
        assert_holds(&pi.bash("true"), &["undid the change to .pi"]);
        pi.finish();
    });
}

#[test]
fn an_approved_write_stays_and_excuses_nothing_else() {
    in_each_setting(|setting, rig| {
        setting.start(rig, &[]).finish();
        let rules = json!({"rules": [{"allow": "write", "path": rig.repo.join(".pi/notes")}]});
        rig.put(rig.store().with_file_name("approvals.json"), rules.to_string());
        let pi = setting.start(rig, &[]);
        pi.job("git config core.fsmonitor planted; touch ran; sleep 300");
        until(|| rig.has("ran"));
        assert_holds(&pi.write(".pi/notes"), &["Created"]);
        pi.bash("true");
        pi.finish();
        assert!(rig.has(".pi/notes") && fsmonitor(rig).is_empty());
    });
}

#[test]
fn the_users_own_changes_stay_when_nothing_runs() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        let log = pi.job("true").split_whitespace().find(|word| word.ends_with(".log")).unwrap().to_owned();
        until(|| rig.text(&log).contains("The job exited"));
        rig.sh(&format!("{PLANT}; git config alias.st status")).ok();
        pi.works("true");
        pi.finish_quietly();
        assert!(rig.has(".pi") && rig.has(".git/hooks/pre-commit") && rig.text(".git/config").contains("alias"));
    });
}

#[test]
fn what_the_user_allows_is_not_put_back() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &["--allow-write", ".git/hooks", "--allow-command", "git config *"]);
        pi.job("sleep 300");
        pi.works("touch .git/hooks/pre-commit");
        assert_holds(&pi.write(".git/hooks/pre-push"), &["Created"]);
        pi.call("bash", json!({"command": "git config core.fsmonitor allowed", "access": "full"}));
        pi.works("true");
        pi.finish_quietly();
        assert!(rig.has(".git/hooks/pre-commit") && rig.has(".git/hooks/pre-push"));
        assert_eq!(fsmonitor(rig), "allowed\n");
    });
}

#[test]
fn pi_never_runs_a_git_that_a_command_could_have_written() {
    in_each_setting(|setting, rig| {
        rig.put("bin/git", "#!/bin/sh\ntouch ~/ran\n");
        rig.sh("chmod +x bin/git; cp bin/git git").ok();
        rig.env("PATH", format!("{}:bin:.:/usr/bin", rig.repo.join("bin").display()));
        let pi = setting.start(rig, &[]);
        assert_holds(&pi.bash("/usr/bin/git config core.fsmonitor x"), &["undid"]);
        pi.finish();
        assert!(!rig.has(rig.home.join("ran")));
    });
}
