//! What is withheld is never opened: the kernel is the witness.

use std::path::PathBuf;

use pirs_coding_agent::config::Config;
use pirs_coding_agent::config::profile::Profile;
use pirs_coding_agent::resources::{Sources, instructions, skills, templates};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use crate::home::{Home, Under};

/// Which of the files and folders were opened during `act`.
fn opened<const N: usize>(paths: [PathBuf; N], act: impl FnOnce()) -> [bool; N] {
    let watches = paths.map(|path| {
        let watch = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
        inotify::add_watch(&watch, path, WatchFlags::OPEN).unwrap();
        watch
    });
    act();
    watches.map(|watch| rustix::io::read(watch, &mut [0; 1024]).is_ok())
}

fn load_all(config: &Config, sources: &Sources, profile: Option<&str>) -> Vec<String> {
    let gate = Under(Profile::load(config, &[], profile).unwrap());
    let mut notices = Vec::new();
    skills::load(config, sources, &gate, &mut notices).unwrap();
    templates::load(config, &Sources::default(), &gate, &mut notices).unwrap();
    instructions::load(&config.folders, &gate, &mut notices).unwrap();
    notices
}

#[test]
fn a_blocked_file_is_never_opened_but_its_neighbour_is() {
    let home = Home::new();
    let files = [
        home.skill(".pi/agent/skills/deploy"),
        home.put(".pi/agent/prompts/deploy.md", "x"),
        home.put("repo/AGENTS.md", "x"),
        home.skill(".pi/agent/skills/review"),
        home.put(".pi/agent/prompts/review.md", "x"),
        home.put(".pi/agent/AGENTS.md", "y"),
    ];
    let rule = r#"{"allow": ["*"], "block": ["deploy", "*/repo/AGENTS.md"]}"#;
    let profile = format!(r#"{{"resources": {{"skills": {rule}, "prompts": {rule}, "agents": {rule}}}}}"#);
    let seen = opened(files, || _ = load_all(&home.config(), &Sources::default(), Some(&profile)));
    assert_eq!(seen, [false, false, false, true, true, true]);
}

#[test]
fn an_unmentioned_kind_is_not_even_listed_when_a_flag_names_it() {
    let home = Home::new();
    let skill = home.skill(".pi/agent/skills/deploy");
    home.put(".pi/agent/prompts/deploy.md", "x");
    let sources = Sources { paths: vec![home.path(".pi/agent/skills")], ..Sources::default() };
    let paths = [skill, home.path(".pi/agent/skills"), home.path(".pi/agent/prompts"), home.put("repo/AGENTS.md", "x")];
    let mut notices = Vec::new();
    assert_eq!(opened(paths, || notices = load_all(&home.config(), &sources, Some("{}"))), [false; 4]);
    assert!(notices[0].ends_with("skills holds nothing that this session may load"), "{notices:?}");
}

#[test]
fn a_project_is_opened_only_once_it_is_trusted() {
    let home = Home::new();
    home.put(".pi/agent/settings.json", r#"{"activeResourceProfile": "p"}"#);
    let open = r#"{"resources": {"skills": {"allow": ["*"]}, "prompts": {"allow": ["*"]}}}"#;
    home.put(".pi/agent/profiles/p.json", open);
    let files = [
        home.put("repo/.pi/settings.json", "{}"),
        home.put("repo/.pi/profiles/p.json", open),
        home.put("repo/.pi/prompts/a.md", "x"),
        home.skill("repo/.pi/skills/b"),
        home.skill("repo/.agents/skills/c"),
    ];
    for (approve, expected) in [(None, false), (Some(false), false), (Some(true), true)] {
        let seen = opened(files.clone(), || {
            _ = load_all(&home.config_in("repo", approve).unwrap(), &Sources::default(), None)
        });
        assert_eq!(seen, [expected; 5]);
    }
}
