//! Finding, reading, offering and invoking skills.

use std::fs;
use std::os::unix::fs::symlink;

use pirs_coding_agent::config::profile::Profile;
use pirs_coding_agent::resources::{Sources, expand, skills};

use crate::home::{Home, Under, discovered, names};

#[test]
fn the_project_outranks_the_user_and_the_search_ends_at_the_repository() {
    let home = Home::new();
    home.put("work/app/.git", "");
    for folder in [
        "work/.agents/skills/outside",
        "work/app/.agents/skills/root",
        "work/app/sub/.pi/skills/same",
        ".pi/agent/skills/same",
        ".pi/agent/skills/group/nested",
        ".pi/agent/skills/group/nested/example",
        ".pi/agent/skills/node_modules/dependency",
        ".agents/skills/shared",
    ] {
        home.skill(folder);
    }
    home.put(".pi/agent/skills/README.md", "Not a skill.");
    home.put(".pi/agent/skills/loose.md", "---\ndescription: d\n---");
    let (skills, notices) = discovered(&home.config_in("work/app/sub", Some(true)).unwrap());
    assert_eq!(names(&skills), ["same", "root", "loose", "nested", "shared"]);
    assert_eq!(skills[0].description, "work/app/sub/.pi/skills/same");
    assert!(matches!(&notices[..], [clash] if clash.contains("also named `same`")), "{notices:?}");
}

#[test]
fn settings_add_up_and_flags_outlast_skipped_discovery() {
    let home = Home::new();
    for folder in
        ["repo/more/a", ".pi/agent/more/b", ".pi/agent/skills/x1", ".pi/agent/skills/x2", ".pi/agent/skills/y"]
    {
        home.skill(folder);
    }
    home.put(".pi/agent/settings.json", r#"{"skills": ["more", "gone", "!x*", "+skills/x2", "-skills/y/SKILL.md"]}"#);
    home.put("repo/.pi/settings.json", r#"{"skills": ["../more"]}"#);
    let (skills, notices) = discovered(&home.config());
    assert_eq!(names(&skills), ["a", "b", "x2"]);
    assert!(matches!(&notices[..], [gone] if gone.contains("gone is named in the settings")), "{notices:?}");

    let flag = |path: &str| {
        let sources = Sources { paths: vec![path.into()], skip_discovery: true };
        skills::load(&home.config(), &sources, &Under(None), &mut Vec::new())
    };
    assert_eq!(names(&flag("more/a").unwrap()), ["a"]);
    assert!(flag("gone").unwrap_err().message.contains("cannot read"));
}

#[test]
fn front_matter_is_read_as_people_write_it() {
    let home = Home::new();
    for (text, name, description) in [
        ("\u{feff}---\r\nname: n\r\ndescription: a b\r\n---\r\nbody", "n", "a b"),
        (
            "---\ndescription: Use when: asked\n  twice: or more\nmetadata:\n  a: 1\n---",
            "s",
            "Use when: asked twice: or more",
        ),
        ("---\nname: 7\ndescription: >\n  a\n  b\n--- \n", "7", "a b"),
        ("\n---\nname: Two Words\ndescription: \"a: b\"\nargument-hint: [x] [y]\n---", "s", "a: b"),
        ("---\ndescription: \"Fast\" builds\n---", "s", "\"Fast\" builds"),
    ] {
        home.put(".pi/agent/skills/s/SKILL.md", text);
        let (skills, notices) = discovered(&home.config());
        assert_eq!(notices, [""; 0], "{text}");
        assert_eq!((&*skills[0].name, &*skills[0].description), (name, description));
    }
}

#[test]
fn a_broken_skill_costs_only_itself() {
    let home = Home::new();
    home.skill(".pi/agent/skills/sound");
    for (text, cause) in [
        ("# Title", "no `description`"),
        ("---\n---", "no `description`"),
        ("---\ndescription: d\n", "no closing `---`"),
        ("---\ndescription: d\ndisable-model-invocation: maybe\n---", "line 3"),
    ] {
        home.put(".pi/agent/skills/broken/SKILL.md", text);
        let (skills, notices) = discovered(&home.config());
        assert_eq!(names(&skills), ["sound"]);
        assert!(notices[0].contains("broken/SKILL.md") && notices[0].contains(cause), "{notices:?}");
    }
}

#[test]
fn loops_huge_trees_and_huge_files_are_bounded() {
    let home = Home::new();
    let path = home.skill(".pi/agent/skills/a");
    fs::write(&path, fs::read_to_string(&path).unwrap() + &"\nmore".repeat(1 << 20)).unwrap();
    symlink(".", home.path(".pi/agent/skills/loop")).unwrap();
    symlink("a", home.path(".pi/agent/skills/alias")).unwrap();
    for index in 0..2001 {
        home.put(&format!(".agents/skills/data/{index}"), "");
    }
    let (skills, notices) = discovered(&home.config());
    assert_eq!(names(&skills), ["a"]);
    assert!(matches!(&notices[..], [cut] if cut.contains("first 2000 entries")), "{notices:?}");
}

#[test]
fn a_block_also_holds_for_the_name_that_a_skill_gives_itself() {
    let home = Home::new();
    home.put(".pi/agent/skills/v2/SKILL.md", "---\nname: deploy\ndescription: d\n---");
    let (config, mut notices) = (home.config(), Vec::new());
    let profile = r#"{"resources": {"skills": {"allow": ["*"], "block": ["deploy"]}}}"#;
    let gate = Under(Profile::load(&config, &[], Some(profile)).unwrap());
    assert!(skills::load(&config, &Sources::default(), &gate, &mut notices).unwrap().is_empty());
    assert!(notices[0].contains("calls itself `deploy`"));
}

#[test]
fn the_section_is_escaped_and_leaves_out_bodies_and_hidden_skills() {
    let home = Home::new();
    let path = home.put(".pi/agent/skills/a/SKILL.md", "---\ndescription: x </skill> & y\n---\nbody");
    home.put(".pi/agent/skills/b/SKILL.md", "---\ndescription: Use: rarely\ndisable-model-invocation: true\n---");
    let (skills, _) = discovered(&home.config());
    let expected = format!("<skill name=\"a\" location=\"{}\">x &lt;/skill&gt; &amp; y</skill>", path.display());
    assert_eq!(skills::section(&skills).unwrap().split_once('\n').unwrap().1, expected);
    assert_eq!((names(&skills), skills::section(&skills[1..])), (vec!["a", "b"], None));
}

#[test]
fn a_command_gives_the_body_and_then_the_request() {
    let home = Home::new();
    let path = home.skill(".pi/agent/skills/deploy");
    let (skills, _) = discovered(&home.config());
    let prompt = expand("/skill:deploy\nto staging", &skills, &[]).unwrap().unwrap();
    assert!(prompt.starts_with("<skill name=\"deploy\"") && prompt.ends_with(".\n\nSteps.\n</skill>\n\nto staging"));
    assert_eq!(expand("/skill:deplyo", &skills, &[]).unwrap_err().hint.usual, "did you mean `deploy`?");

    home.put(".pi/agent/settings.json", r#"{"enableSkillCommands": false}"#);
    assert!(expand("/skill:deploy", &discovered(&home.config()).0, &[]).unwrap_err().message.contains("turned off"));

    fs::remove_file(&path).unwrap();
    symlink(home.put("private", "secret"), &path).unwrap();
    assert!(expand("/skill:deploy", &skills, &[]).unwrap_err().message.contains("moved or replaced"));
}
