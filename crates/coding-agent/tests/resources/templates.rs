//! Loading and filling prompt templates.

use pirs_coding_agent::resources::templates::{self, Template};
use pirs_coding_agent::resources::{Sources, expand};

use crate::home::{Home, Under};

fn load(home: &Home) -> (Vec<Template>, Vec<String>) {
    let mut notices = Vec::new();
    (templates::load(&home.config(), &Sources::default(), &Under(None), &mut notices).unwrap(), notices)
}

#[test]
fn arguments_fill_placeholders() {
    let home = Home::new();
    for (body, typed, expected) in [
        ("$2|$1|$3|$0", "a é", "é|a||"),
        ("$@|$ARGUMENTS", " a\n b ", "a b|a b"),
        ("${1:-x}|${2:-y z}|${@:-n}", "'' ", "x|y z|n"),
        ("${@:2}|${@:0:2}|${@:2:1}|${@:9}", "a b c", "b c|a b|b|"),
        ("$1|$2|$3|$4", r#""the \"fast\" path"s doesn't "open end"#, r#"the "fast" paths|doesn't|"open|end"#),
        ("$1 $2", "$2 $@", "$2 $@"),
        ("$HOME ${x:-y} ${1} ${@:a} $", "a", "$HOME ${x:-y} ${1} ${@:a} $"),
    ] {
        home.put(".pi/agent/prompts/t.md", body);
        assert_eq!(expand(&format!("/t {typed}"), &[], &load(&home).0).unwrap().unwrap(), expected);
    }
}

#[test]
fn other_text_is_left_alone() {
    let home = Home::new();
    home.put(".pi/agent/prompts/etc.md", "x");
    for text in ["/etc/hosts is wrong", "etc", "see /etc", "/", "/unknown"] {
        assert_eq!(expand(text, &[], &load(&home).0), Ok(None));
    }
}

#[test]
fn the_project_outranks_the_user_and_only_direct_children_count() {
    let home = Home::new();
    home.put("repo/.pi/prompts/review.md", "---\r\ndescription: Ours\r\nargument-hint: [focus]\r\n---\r\nLook.");
    home.put(".pi/agent/prompts/review.md", "Mine");
    home.put(".pi/agent/prompts/empty.md", "");
    home.put(".pi/agent/prompts/fix.md", "\nFix it.\nNow.");
    home.put(".pi/agent/prompts/deep/nested.md", "x");
    let (templates, notices) = load(&home);
    let listed: Vec<_> = templates.iter().map(|t| (&*t.name, &*t.description, t.argument_hint.as_deref())).collect();
    assert_eq!(listed, [("review", "Ours", Some("[focus]")), ("fix", "Fix it.", None)]);
    assert!(notices[0].ends_with("holds no prompt") && notices[1].ends_with("also named `review`"), "{notices:?}");
}
