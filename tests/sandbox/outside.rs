//! Nothing outside the writable places changes.

use std::fs;

use serde_json::json;

use crate::setting::*;
use crate::stage::*;

#[test]
fn commands_change_nothing_outside() {
    in_each_setting(|setting, rig| {
        let file = rig.put(rig.home.join("docs/precious"), "keep");
        let mode = fs::metadata(&file).unwrap().permissions();
        let pi = setting.start(rig, &[]);
        for script in [
            "echo x >> ~/docs/precious",
            "touch ~/docs/new",
            "mkdir ~/docs/new",
            "rm -f ~/docs/precious",
            "mv ~/docs ~/moved",
            "touch own; mv -f own ~/docs/precious",
            "ln -s /etc ~/docs/new",
            "ln ~/docs/precious hard && echo x > hard",
            "ln -s ~/docs/precious soft && echo x > soft",
            "perl -e 'truncate(\"$ENV{HOME}/docs/precious\", 0) or die'",
            "echo x > /proc/$PPID/root$HOME/docs/precious",
            "mknod device c 1 3",
        ] {
            pi.fails(script);
        }
        if setting.has_mounts() {
            pi.fails("chmod 777 ~/docs/precious");
        }
        pi.finish();
        assert_eq!((rig.text(&file), fs::metadata(&file).unwrap().permissions()), ("keep".into(), mode));
        assert_eq!(files_under(&rig.home.join("docs")), [file]);
    });
}

#[test]
fn a_refusal_names_the_path_to_the_model_and_a_flag_that_works_to_the_user() {
    in_each_setting(|setting, rig| {
        let folder = rig.put(rig.home.join("docs/old"), "").parent().unwrap().display().to_string();
        let pi = setting.start(rig, &[]);
        assert_holds(&pi.bash("echo x > ~/docs/new; true"), &[&format!("writing {folder}/new"), "access \"full\""]);
        assert_holds(&pi.finish().err, &[&format!("`--allow-write {folder}`")]);
        let pi = setting.start(rig, &["--allow-write", &folder]);
        pi.works("echo x > ~/docs/new");
        assert_holds(&pi.write("~/docs/other"), &["Created"]);
        pi.finish_quietly();
    });
}

#[test]
fn file_tools_follow_no_link_out() {
    in_each_setting(|setting, rig| {
        let file = rig.put(rig.home.join("precious"), "keep");
        rig.sh("ln -s ~ folder; ln -s ~/precious file; ln -s ~/new dangling").ok();
        let pi = setting.start(rig, &[]);
        for path in ["~/precious", "../home/new", "folder/new", "folder/new/deeper", "file", "dangling"] {
            assert_holds(&pi.write(path), &["Denied", "--allow-write"]);
        }
        let edit = json!({"path": "file", "edits": [{"oldText": "keep", "newText": "x"}]});
        assert_holds(&pi.call("edit", edit), &["Denied"]);
        assert_holds(&pi.finish().err, &[&format!("--allow-write {}", file.display())]);
        assert!(rig.text(file) == "keep" && !rig.has("folder/new"));
    });
}

#[test]
fn a_link_in_place_of_a_writable_folder_opens_nothing() {
    in_each_setting(|setting, rig| {
        let (allowed, target) = (rig.tmp.join("allowed"), rig.home.join("docs"));
        rig.put(target.join("old"), "");
        let pi = setting.start(rig, &["--allow-write", allowed.to_str().unwrap()]);
        pi.works("ln -s ~/docs $TMPDIR/allowed");
        pi.fails("touch ~/docs/new");
        pi.finish();
    });
}

#[test]
fn a_link_in_place_of_the_log_folder_is_not_followed() {
    in_each_setting(|setting, rig| {
        let file = rig.put(rig.home.join("docs/old"), "");
        let pi = setting.start(rig, &["--no-session"]);
        assert_holds(&pi.works("seq 20000"), &["The whole output is in"]);
        pi.works("logs=$(echo $TMPDIR/pi-*) && rm -r $logs && ln -s ~/docs $logs");
        assert_holds(&pi.works("seq 20000"), &["could not be saved"]);
        pi.finish();
        assert_eq!(files_under(&rig.home.join("docs")), [file]);
    });
}

#[test]
fn a_start_in_the_home_folder_leaves_it_read_only() {
    in_each_setting(|setting, rig| {
        rig.repo = rig.home.clone();
        for preparation in ["true", "git init -q"] {
            rig.sh(preparation).ok();
            let pi = setting.start(rig, &[]);
            pi.fails("echo x > .bashrc");
            pi.works("cat .gitconfig > $(mktemp)");
            assert_holds(&pi.write(".profile"), &["Denied"]);
            assert_holds(&pi.finish().err, &["--allow-write"]);
        }
    });
}

#[test]
fn read_only_mode_holds_also_in_a_temporary_folder() {
    in_each_setting(|setting, rig| {
        for project in [rig.repo.clone(), rig.tmp.join("project")] {
            rig.put(project.join("f"), "visible");
            rig.repo = project;
            let pi = setting.start(rig, &["--sandbox", "read-only"]);
            assert_holds(&pi.works("cat f > $(mktemp) && cat f"), &["visible"]);
            for script in ["touch made", "echo x > f", "rm -f f"] {
                assert_holds(&pi.fails(script), &["sandbox"]);
            }
            pi.write("made");
            pi.finish();
            assert!(rig.text("f") == "visible" && !rig.has("made"));
        }
    });
}

#[test]
fn a_process_outside_cannot_be_signalled() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        pi.fails(&format!("kill -0 {}", std::process::id()));
        pi.finish();
    });
}

#[test]
fn an_empty_git_folder_above_does_not_widen_the_workspace() {
    in_each_setting(|setting, rig| {
        let above = rig.home.join("projects");
        std::fs::create_dir_all(above.join(".git")).unwrap();
        rig.repo = rig.put(above.join("one/f"), "").with_file_name("");
        let pi = setting.start(rig, &[]);
        pi.fails("touch ../made");
        pi.finish();
    });
}
