//! Ordinary work with the shell and git needs no approval, and draws no remark.

use std::fs;

use testkit::until;

use crate::setting::*;
use crate::stage::*;

const COMMIT: &str = "date +%N > f && git add . && git commit -qm work";

#[test]
fn the_shell_has_its_usual_means() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        for script in [
            "echo x > $(mktemp) && touch $(mktemp -d)/f && rm $(mktemp -p /tmp) $(mktemp -p /var/tmp)",
            "cat <<END | wc -c\n$(seq 30000)\nEND",
            "echo a > /dev/stdout && echo b > /dev/stderr && cat <(echo c) > /dev/null && head -c1 /dev/urandom | wc",
            "mkdir -p a/b && touch a/b/f && ln a/b/f hard && ln -s hard soft && mv a/b b && mkfifo p && rm -r a b p",
            "echo true > run && chmod +x run && ./run && mv run $TMPDIR && $TMPDIR/run",
            "python3 -c 'import os, pty; a, b = pty.openpty(); os.write(a, b\"x\"); open(os.ttyname(b))'",
            "python3 -c 'import multiprocessing as m; m.Pool(2).map(abs, [1, 2]); m.Manager().list().append(1)'",
            "whoami > /dev/null || true; cat /proc/self/status /etc/passwd ~/.gitconfig > /dev/null",
            "echo 'if (error.code == \"EACCES\") say(\"Permission denied\");'",
        ] {
            pi.works(script);
        }
        assert!(!pi.fails("touch plain.sh; ./plain.sh").contains("sandbox"));
        pi.finish_quietly();
    });
}

#[test]
fn git_does_its_daily_work() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        for script in [
            COMMIT,
            "git clone -q --bare . $TMPDIR/origin && git remote add origin $TMPDIR/origin && git fetch -q origin",
            "git checkout -qb topic --track origin/main && git branch -m feature && git tag v1",
            "echo x >> f && git stash -q && git stash pop -q && git commit -qam more",
            "git checkout -q main && touch g && git add g && git commit -qm g && git rebase -q main feature",
            "git worktree add -q $TMPDIR/tree -b side && git -C $TMPDIR/tree commit -q --allow-empty -m side",
            "git worktree remove $TMPDIR/tree && git branch spare && git branch -qd spare && git gc -q",
            "git -c protocol.file.allow=always submodule add -q $TMPDIR/origin libs/one && git commit -qm sub",
            "git config user.name Other && git config rerere.enabled true",
        ] {
            pi.works(script);
        }
        pi.finish_quietly();
        assert_eq!(rig.git(&["config", "branch.feature.remote"]), "origin");
        assert_eq!(rig.git(&["log", "--format=%s"]), "sub\nmore\ng\nwork\nStart");
    });
}

#[test]
fn a_commit_works_wherever_the_session_starts() {
    let submodule = "git clone -q . ../lib && git -c protocol.file.allow=always submodule add -q ../lib sub";
    in_each_setting(|setting, rig| {
        let first = rig.repo.clone();
        for (preparation, folder, script) in [
            ("mkdir -p deep/er", "deep/er", "touch ../../top"),
            ("git worktree add -q ../linked", "../linked", "git checkout -qb other --track main"),
            (submodule, "sub", "git checkout -qb other --track main"),
            ("mkdir ../empty", "../empty", "git init -q"),
        ] {
            rig.repo = first.clone();
            rig.sh(preparation).ok();
            rig.repo = first.join(folder);
            let pi = setting.start(rig, &[]);
            pi.works(script);
            pi.works(COMMIT);
            pi.finish_quietly();
            assert_eq!(rig.git(&["log", "-1", "--format=%s"]), "work");
        }
    });
}

#[test]
fn a_later_command_stops_a_job_or_a_leftover() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        pi.works("sleep 300 & echo $! > leftover");
        let started = pi.job("echo $$ > pid; mv pid job; sleep 300");
        // This would otherwise call for a new sandbox.
        rig.put(rig.home.join("new"), "");
        pi.works(&format!("{}; kill $(cat leftover); {}", await_file("job"), started.split_once("it: ").unwrap().1));
        until(|| !is_alive(rig.text("job").trim()) && !is_alive(rig.text("leftover").trim()));
        pi.finish_quietly();
    });
}

#[test]
fn commands_go_on_after_one_has_killed_the_launcher() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        pi.job("sleep 300");
        pi.works("launcher=$(cut -d' ' -f4 /proc/$PPID/stat) && echo $launcher > pid && kill -9 $launcher");
        until(|| !is_alive(rig.text("pid").trim()));
        pi.works("true");
        pi.finish_quietly();
    });
}

#[test]
fn what_the_user_adds_to_the_home_folder_becomes_readable() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        pi.works("true");
        rig.sh("echo x > ~/notes; git config --global user.name Renamed").ok();
        assert_holds(&pi.works("cat ~/notes && git config user.name"), &["Renamed"]);
        pi.finish_quietly();
    });
}

#[test]
fn one_sandbox_serves_while_the_store_and_logs_are_written() {
    in_each_setting(|setting, rig| {
        // Other tests change the folder above the rig, so the home is copied to where nothing else does.
        let private = format!("mount -t tmpfs none /mnt && cp -a {} /mnt/home && HOME=/mnt/home", rig.home.display());
        (0..2000).for_each(|index| fs::write(rig.home.join(format!("file-{index}")), "").unwrap());
        let inner = setting.command(rig, &[PI, "-p", "go"]);
        let mut command = rig.program("unshare", &["-m", "sh", "-c", &format!("{private} exec \"$@\""), "sh"]);
        command.arg(inner.get_program()).args(inner.get_args());
        let pi = Session::start(rig, command);
        let keeper = pi.works("echo $PPID");
        pi.works("seq 20000 && touch new $TMPDIR/new && git add new");
        assert_eq!(pi.works("echo $PPID"), keeper);
        pi.finish_quietly();
    });
}
