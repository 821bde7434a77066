//! Choosing, merging and misspelling profiles.

use ai::ThinkingLevel;
use pirs_coding_agent::config::profile::{Kind, Profile};

use crate::home::Home;

#[test]
fn profiles_merge_and_a_block_outlasts_a_later_allow() {
    let home = Home::new();
    home.put(".pi/agent/profiles/a.json", r#"{"name": "a", "model": "one", "soul": "Terse.", "resources": {"tools": {"allow": ["*"], "block": ["bash"]}}}"#);
    home.put(
        ".pi/agent/settings.json",
        r#"{"resourceProfiles": {"b": {"model": "two", "resources": {"tools": {"allow": ["bash"]}}}}}"#,
    );
    let inline = r#"{"thinking": "high", "resources": {"themes": {"allow": ["dark"], "block": ["*"]}}}"#;
    let profile = Profile::load(&home.config(), &["a, b".into()], Some(inline)).unwrap().unwrap();
    assert_eq!((profile.model.as_deref(), profile.soul.as_deref()), (Some("two"), Some("Terse.")));
    assert_eq!(profile.thinking, Some(ThinkingLevel::High));
    assert!(profile.admits(Kind::Tools, &["read"]) && !profile.admits(Kind::Tools, &["shell", "bash"]));
    assert!(!profile.admits(Kind::Skills, &["read"]));
    assert_eq!([Kind::Tools, Kind::Skills, Kind::Themes].map(|kind| profile.admits_any(kind)), [true, false, false]);
}

#[test]
fn flags_replace_the_active_profile_and_a_project_s_definition_comes_first() {
    let home = Home::new();
    let model = |inline| Profile::load(&home.config(), &[], inline).unwrap().map(|profile| profile.model);
    assert_eq!(model(None), None);
    home.put(".pi/agent/settings.json", r#"{"activeResourceProfile": ["p"]}"#);
    home.put(".pi/agent/profiles/p.json", r#"{"model": "user"}"#);
    home.put("repo/.pi/profiles/p.json", r#"{"model": "project"}"#);
    assert_eq!(model(None), Some(Some("project".into())));
    assert_eq!(model(Some("{}")), Some(None));
}

#[test]
fn a_slip_is_an_error_that_says_what_to_do() {
    let home = Home::new();
    home.put(".pi/agent/profiles/reader.json", "{}");
    home.put("repo/.pi/profiles/theirs.json", "{}");
    let config = home.config_in("repo", None).unwrap();
    for (given, message, hint) in [
        ("raeder", "no profile named `raeder`", "`reader`?"),
        ("", "no profile named ``", "choose from reader"),
        ("../profiles/reader", "is a path", "`reader`?"),
        ("theirs", "no profile named `theirs`", "--approve"),
        (r#"{"resource": {}}"#, "`resource` is not a key", "`resources`?"),
        (r#"{"resources": {"skils": {}}}"#, "`skils` is not a kind", "`skills`?"),
        (r#"{"resources": {"tools": {"blok": []}}}"#, "`blok` is not a list", "`block`?"),
        (r#"{"resources": {"tools": {"block": ["[a"]}}}"#, "resources.tools.block[0]", "correct"),
        (r#"{"resources": {"tools": ["read"]}}"#, "resources.tools", "correct"),
        ("{", "--resource-profile-json is not valid JSON", "correct"),
        (r#"{"resources": {"tools": {"block": ["\*"]}}}"#, "is not valid JSON at line 1, column 37", "a backslash"),
    ] {
        let (names, inline) = if given.starts_with('{') { (vec![], Some(given)) } else { (vec![given.into()], None) };
        let error = Profile::load(&config, &names, inline).unwrap_err();
        assert!(error.message.contains(message) && error.hint.usual.contains(hint), "{given}: {error:?}");
    }
}
