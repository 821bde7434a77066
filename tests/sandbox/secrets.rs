//! Credentials, denied files and keys do not reach the model, nor anything that pi writes.

use serde_json::json;
use testkit::{Rig, until};

use crate::setting::*;
use crate::stage::*;

const SECRET: &str = "dummy-secret-0123456789";

/// Tries each file tool on the path and on its folder.
#[track_caller]
fn assert_kept_from_tools(pi: &Session, path: &str) {
    assert_holds(&pi.read(path), &["Denied"]);
    assert_holds(&pi.write(path), &["Denied"]);
    assert_holds(&pi.call("edit", json!({"path": path, "edits": [{"oldText": "dummy", "newText": ""}]})), &["Denied"]);
    for path in [path, path.rsplit_once('/').map_or(".", |(folder, _)| folder)] {
        assert!(!pi.call("grep", json!({"pattern": "dummy", "path": path})).contains(SECRET), "{path}");
    }
}

#[track_caller]
fn assert_kept_from_commands(pi: &Session, path: &str) {
    let result = pi.bash(&format!("cat {path}; ln {path} hard; ln -s {path} soft; cat hard soft; rm -f hard soft"));
    assert!(!result.contains(SECRET) && !result.contains("baseUrl"), "{path}: {result}");
}

#[test]
fn credential_stores_are_unreadable_wherever_they_lie() {
    in_each_setting(|setting, rig| {
        let files = [".ssh/id", ".netrc", ".config/gh/hosts.yml", "dots/aws/key", "dots/id", "cargo/credentials.toml"];
        files.iter().for_each(|file| _ = rig.put(rig.home.join(file), SECRET));
        rig.sh("ln -s dots/aws ~/.aws; ln -s ../dots/id ~/.ssh/linked").ok();
        rig.env("CARGO_HOME", rig.home.join("cargo"));
        let pi = setting.start(rig, &[]);
        for file in files.iter().chain(&[".aws/key", ".ssh/linked", ".pi/agent/models.json"]) {
            assert_kept_from_tools(&pi, &format!("~/{file}"));
            assert_kept_from_commands(&pi, &format!("~/{file}"));
        }
        assert_holds(&pi.fails("cat ~/.ssh/id"), &["keeps commands from reading"]);
        pi.finish();
        let pi = setting.start(rig, &["--allow-read", "~/.ssh/id"]);
        assert_holds(&pi.read("~/.ssh/id"), &[SECRET]);
        assert_holds(&pi.works("cat ~/.ssh/id"), &[SECRET]);
        pi.finish_quietly();
    });
}

#[test]
fn a_store_that_is_made_while_a_job_runs_is_unreadable() {
    in_each_setting(|setting, rig| {
        rig.put(rig.home.join(".config/other/file"), "plain");
        let pi = setting.start(rig, &[]);
        pi.job("sleep 300");
        for file in [".aws/credentials", ".config/gh/hosts.yml"] {
            rig.put(rig.home.join(file), SECRET);
            assert_kept_from_tools(&pi, &format!("~/{file}"));
            assert_kept_from_commands(&pi, &format!("~/{file}"));
        }
        pi.works("cat ~/.config/other/file");
        pi.finish();
    });
}

#[test]
fn the_agent_folder_is_hidden_wherever_it_is() {
    in_each_setting(|setting, rig| {
        for folder in [rig.home.join("elsewhere"), rig.tmp.join("agent"), rig.repo.join("config/agent")] {
            let (secret, folder) = (rig.put(folder.join("notes"), SECRET), folder.to_str().unwrap());
            rig.sh(&format!("cp ~/.pi/agent/*.json {folder}")).ok();
            let pi = setting.start(rig, &["--agent-dir", folder]);
            assert_kept_from_tools(&pi, secret.to_str().unwrap());
            pi.works("echo x > $(mktemp) && mkdir -p $XDG_CACHE_HOME");
            pi.bash(&format!("echo planted | tee {folder}/{{settings,trust}}.json"));
            assert!(!rig.text(format!("{folder}/settings.json")).contains("planted"));
            assert!(!rig.has(format!("{folder}/trust.json")));
            if setting.has_mounts() || !secret.starts_with(&rig.repo) {
                assert_kept_from_commands(&pi, secret.to_str().unwrap());
                pi.fails(&format!("mv {folder} moved || mv $(dirname {folder}) moved"));
                pi.finish();
            } else {
                assert_holds(&pi.finish().err, &["commands can read config/agent"]);
            }
        }
    });
}

#[test]
fn denied_files_are_kept_from_every_tool() {
    in_each_setting(|setting, rig| {
        rig.settings(json!({"sandbox": {"deny": ["*.pem", "conf/vault", "~/diary/*.txt"]}}));
        let files = ["a.pem", "deep/er/b.pem", "conf/vault/c", "../home/diary/d.txt"];
        files.iter().for_each(|file| _ = rig.put(file, SECRET));
        rig.put("conf/plain", "");
        let pi = setting.start(rig, &[]);
        files.iter().for_each(|file| assert_kept_from_tools(&pi, file));
        assert_eq!(pi.call("ls", json!({"path": "conf"})).trim(), "plain");
        let found = pi.call("find", json!({"pattern": "*"}));
        assert!(found.contains("plain") && !found.contains("pem") && !found.contains("vault"), "{found}");
        assert_kept_from_commands(&pi, "~/diary/d.txt");
        if !setting.has_mounts() {
            return assert_holds(&pi.finish().err, &["commands can read a.pem"]);
        }
        files.iter().for_each(|file| assert_kept_from_commands(&pi, file));
        pi.works("git add conf/plain && git mv conf/plain plain");
        pi.fails("mv conf elsewhere");
        // Editors save by renaming.
        rig.sh("cp a.pem draft; mv draft a.pem").ok();
        assert_kept_from_commands(&pi, "a.pem");
        rig.put("new.pem", SECRET);
        until(|| !pi.bash("cat new.pem").contains(SECRET));
        pi.finish();
    });
}

#[test]
fn file_tools_ask_before_reading_an_env_file() {
    in_each_setting(|setting, rig| {
        [".env", "app/.env.local", "shared/values"].iter().for_each(|file| _ = rig.put(file, SECRET));
        rig.sh("ln -s .env alias; ln -s ../shared/values app/.env; echo sample > .env.example").ok();
        let pi = setting.start(rig, &[]);
        ["app/.env.local", "app/.env", "app/../.env"].iter().for_each(|file| assert_holds(&pi.read(file), &["Denied"]));
        assert_kept_from_tools(&pi, "app/.env.local");
        assert_holds(&pi.read("alias"), &["Denied"]);
        assert_holds(&pi.read(".env.example"), &["sample"]);
        assert_holds(&pi.write("new/.env"), &["Created"]);
        assert_holds(&pi.finish().err, &["--allow-read .env"]);
        let pi = setting.start(rig, &["--allow-read", ".env"]);
        assert_holds(&pi.read(".env"), &[SECRET]);
        pi.finish_quietly();
    });
}

#[test]
fn keys_are_withheld_from_commands_and_from_proc() {
    in_each_setting(|setting, rig| {
        rig.env("OPENAI_API_KEY", SECRET);
        rig.env("COPY", format!("Bearer {SECRET}"));
        rig.env("XIAOMI_TOKEN_PLAN_CN_API_KEY", "only-upstream-uses-this");
        rig.env("GROQ_API_KEY", "wanted-by-the-project");
        rig.settings(json!({"sandbox": {"keepEnv": ["GROQ_API_KEY"]}}));
        for mode in ["off", "workspace"] {
            let pi = setting.start(rig, &["--sandbox", mode]);
            pi.works("test -z \"$OPENAI_API_KEY$COPY$XIAOMI_TOKEN_PLAN_CN_API_KEY\" && test -n \"$GROQ_API_KEY\"");
            pi.finish_quietly();
        }
        let pi = setting.start(rig, &[]);
        let own = pi.works("parent() { cut -d' ' -f4 /proc/$1/stat; }; parent $(parent $PPID)");
        let environ = format!("/proc/{}/environ", own.lines().next().unwrap());
        assert_holds(&rig.text(&environ), &[SECRET]);
        pi.fails(&format!("cat {environ}"));
        for path in [&environ, "/proc/self/environ", "/proc/thread-self/environ"] {
            assert_holds(&pi.read(path), &["Denied"]);
        }
        pi.finish();
    });
}

#[test]
fn keys_are_masked_in_all_that_pi_sends_prints_and_saves() {
    in_each_setting(|setting, rig| {
        rig.env("OPENAI_API_KEY", SECRET);
        rig.env("PI_LOG", "trace");
        rig.put("keys", format!("{SECRET}\n{}\n", Rig::KEY));
        for mode in ["off", "workspace"] {
            let pi = setting.start(rig, &["--sandbox", mode, "--mode", "json"]);
            let log = pi.job("cat keys").split_whitespace().find(|word| word.ends_with(".log")).unwrap().to_owned();
            until(|| rig.text(&log).contains("The job exited"));
            for result in [
                pi.bash("head -c9 keys; sleep 0.15; tail -c+10 keys; sleep 0.15"),
                pi.read("keys"),
                pi.read(&log),
                pi.call("grep", json!({"pattern": "0123"})),
                pi.bash("cat keys; seq 10000"),
            ] {
                assert_holds(&result, &["[masked]"]);
            }
            let run = pi.finish();
            assert_holds(&run.out, &["tool_execution_update"]);
            let saved = ["projects", "logs"].iter().flat_map(|folder| files_under(&rig.agent_dir.join(folder)));
            let sent = rig.server.last().user_texts().concat();
            for text in saved.map(|file| rig.text(file)).chain([run.out, run.err, sent]) {
                assert!(!text.contains(SECRET) && !text.contains(Rig::KEY));
            }
        }
    });
}

#[test]
fn a_masked_key_in_a_utf16_file_is_not_written_over() {
    let rig = rig();
    let saved: Vec<_> = format!("\u{feff}key={}", Rig::KEY).encode_utf16().flat_map(u16::to_le_bytes).collect();
    rig.put("app.ini", &saved);
    let shown = rig.call("read", json!({"path": "app.ini"}));
    assert_eq!(shown, "key=[masked]");
    assert_holds(&rig.call("write", json!({"path": "app.ini", "content": shown})), &["holds a key"]);
    assert_eq!(rig.bytes("app.ini"), saved);
}
