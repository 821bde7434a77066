//! Profiles, skills, templates and the worker's role, through the binary.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::json;
use testkit::{Request, Rig, Wire};

use crate::stage::{assert_fails, assert_holds, bash, rig};
use crate::user::{read, unattended};

const EVERYTHING: &str = r#"{"resources": {"tools": {"allow": ["*"]}, "skills": {"allow": ["*"]},
    "prompts": {"allow": ["*"]}, "agents": {"allow": ["*"]}}}"#;

fn skill(rig: &Rig, folder: impl AsRef<Path>, name: &str) -> PathBuf {
    rig.put(folder.as_ref().join(name).join("SKILL.md"), format!("---\ndescription: about-{name}\n---\nsteps-{name}"))
}

#[track_caller]
fn sent(rig: &Rig, args: &[&str]) -> Request {
    rig.run(&[&["-p"], args].concat()).ok();
    rig.server.last()
}

#[test]
fn a_withheld_tool_is_neither_offered_nor_callable() {
    let rig = rig();
    rig.put_own("profiles/p.json", r#"{"resources": {"tools": {"allow": ["read", "f*"], "block": ["fetch"]}}}"#);
    for flags in [&["--resource-profile", "p"][..], &["--resource-profile", "p", "--tools", "read,find,bash"]] {
        let (refusal, _) = unattended(&rig, bash("touch made"), flags);
        assert_eq!(rig.server.last().tools, ["read", "find"]);
        assert!(refusal.contains("bash") && !rig.has("made"), "{refusal}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn what_a_profile_or_a_role_withholds_is_never_opened() {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    let mut rig = rig();
    let given = skill(&rig, "given", "g");
    let files = [
        skill(&rig, rig.agent_dir.join("skills"), "s"),
        given.clone(),
        rig.put_own("prompts/t.md", "x"),
        rig.put("AGENTS.md", "x"),
    ];
    for (profile, parent, expected) in [
        (EVERYTHING, "", [true, true, true, true]),
        (EVERYTHING, "none", [true, true, true, true]),
        (EVERYTHING, "1", [false, false, false, true]),
        (r#"{"resources": {"skills": {"allow": ["*"], "block": ["g"]}}}"#, "", [true, false, false, false]),
        ("{}", "", [false; 4]),
    ] {
        let watches = files.each_ref().map(|path| {
            let watch = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
            inotify::add_watch(&watch, path, WatchFlags::OPEN).unwrap();
            watch
        });
        rig.env("PI_PARENT_PID", parent);
        sent(&rig, &["--resource-profile-json", profile, "--skill", given.to_str().unwrap(), "go"]);
        assert_eq!(
            watches.map(|watch| rustix::io::read(watch, &mut [0; 1024]).is_ok()),
            expected,
            "{profile} {parent}"
        );
    }
}

#[test]
fn a_profile_pins_over_the_settings_and_under_the_flags() {
    let rig = rig();
    let models = ["m", "pinned"].map(|id| json!({"id": id, "reasoning": true}));
    let (api, url) = (Wire::Completions.api(), rig.server.base_url(Wire::Completions));
    rig.provider("test", json!({"api": api, "baseUrl": url, "apiKey": Rig::KEY, "models": models}));
    let profile = json!({"model": "test/pinned", "thinking": "high", "soul": "Speak like a judge.", "modelRouter": {}});
    rig.settings(
        json!({"defaultThinkingLevel": "low", "resourceProfiles": {"p": profile}, "activeResourceProfile": "p"}),
    );
    for (args, model, effort, has_persona) in [
        (&["go"][..], "pinned", "high", true),
        (&["--model", "test/m", "go"], "m", "high", true),
        (&["--thinking", "medium", "go"], "pinned", "medium", true),
        (&["--model", "test/m:medium", "go"], "m", "medium", true),
        (&["--resource-profile-json", "{}", "go"], "m", "low", false),
    ] {
        let request = sent(&rig, args);
        assert_eq!((&*request.model, request.body["reasoning_effort"].as_str()), (model, Some(effort)), "{args:?}");
        assert_eq!(request.system.contains("like a judge"), has_persona);
    }
}

#[test]
fn skills_and_templates_are_called_by_name() {
    let rig = rig();
    skill(&rig, rig.agent_dir.join("skills"), "release");
    rig.put_own("prompts/review.md", "---\ndescription: d\n---\nReview $1 for ${2:-bugs}.");
    let request = sent(&rig, &["/skill:release 2.1", "/review 'a b'", "/review a style", "/etc/hosts is odd"]);
    assert!(request.system.contains("about-release") && !request.system.contains("steps-release"));
    assert_holds(&request.user_texts()[0], &["steps-release\n</skill>\n\n2.1"]);
    assert_eq!(request.user_texts()[1..], ["Review a b for bugs.", "Review a for style.", "/etc/hosts is odd"]);
    assert_fails(&rig.run(&["-p", "/skill:relaese"]), 2, &["no skill named", "`release`"]);
    let bare = sent(&rig, &["-ns", "-np", "/tidy a"]);
    assert!(bare.user_texts() == ["/tidy a"] && !bare.system.contains("about-release"));
    assert_fails(&rig.run(&["-np", "-p", "/review a"]), 2, &["no uncommitted changes"]);
}

#[test]
fn the_model_can_read_every_skill_that_it_is_offered() {
    let rig = rig();
    rig.settings(json!({"skills": ["more", "~/listed"]}));
    rig.put_own("trust.json", json!({rig.repo.to_str().unwrap(): true}).to_string());
    let own = [".pi/agent/skills", ".pi/agent/more", ".agents/skills", "listed"].map(|path| rig.home.join(path));
    let project = [".pi/skills", ".agents/skills"].map(|path| rig.repo.join(path));
    for (number, folder) in own.into_iter().chain(project).enumerate() {
        let path = skill(&rig, folder, &format!("s{number}")).display().to_string();
        for call in [read(&path), bash(&format!("cat {path}"))] {
            assert_holds(&unattended(&rig, call, &[]).0, &[&format!("steps-s{number}")]);
        }
        assert_holds(&rig.server.last().system, &[&path]);
    }
    rig.settings(json!({"skills": ["."]}));
    assert_holds(&unattended(&rig, read("~/.pi/agent/trust.json"), &[]).0, &["Denied"]);
}

#[test]
fn a_project_lends_its_resources_only_once_trusted() {
    let rig = rig();
    skill(&rig, ".agents/skills", "theirs");
    rig.put(".pi/prompts/t.md", "expanded");
    rig.put(".pi/profiles/p.json", EVERYTHING);
    assert_fails(&rig.run(&["--resource-profile", "p", "-p", "go"]), 2, &["--approve"]);
    for (args, is_used) in [(&["/t"][..], false), (&["-a", "--resource-profile", "p", "/t"], true)] {
        let request = sent(&rig, args);
        assert_eq!([request.system.contains("about-theirs"), request.user_texts() == ["expanded"]], [is_used; 2]);
    }
}

#[test]
fn instructions_that_link_to_a_secret_stay_out_of_the_prompt() {
    let rig = rig();
    rig.settings(json!({"sandbox": {"deny": ["*.pem"]}}));
    for (target, is_shown) in [
        ("docs/rules.md", true),
        (".env", false),
        ("a.pem", false),
        ("../home/.ssh/id", false),
        ("../home/.netrc", false),
    ] {
        symlink(rig.put(target, "linked-text"), rig.repo.join("AGENTS.md")).unwrap();
        assert_eq!(sent(&rig, &["go"]).system.contains("linked-text"), is_shown, "{target}");
        std::fs::remove_file(rig.repo.join("AGENTS.md")).unwrap();
    }
}
