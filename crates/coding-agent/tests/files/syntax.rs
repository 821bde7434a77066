//! The note on a change that breaks a file.

use crate::project::{Project, utf16};

#[test]
fn a_change_that_breaks_a_file_is_made_and_says_where() {
    for (name, text, old, new) in [
        ("a.json", "{\n\"a\": 1,\n\"b\": 2}", "\"a\":", "\"a\""),
        ("b.json", "{ // why\n\"a\": 1,\n}", "\"a\":", "\"a\""),
        ("c.json", "{ // why\n\"a\": \"b\"}", "\"b\"", "'b'"),
        ("a.yaml", "a: 1\nb: c\n", "b: c", "b: c: d"),
        ("a.sh", "true\nif true; then :; fi\n", "then", "then )"),
        ("a.py", "import os\ndef f(): pass\n", "():", "()"),
    ] {
        for bytes in [text.into(), utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)] {
            let project = Project::with(name, &bytes);
            let report = project.edit(name, &[(old, new)]).unwrap();
            assert!(report.contains("broke its syntax") && report.contains("line 2"), "{report}");
            assert_eq!(project.read(name).unwrap(), text.replace(old, new));

            let still_broken = project.write(name, &(text.replace(old, new) + "\n")).unwrap();
            let mended = project.write(name, text).unwrap();
            assert!(!still_broken.contains("syntax") && !mended.contains("syntax"), "{still_broken} {mended}");
            assert!(project.write(name, &text.replace(old, new)).unwrap().contains("line 2"));
        }
    }
}

#[test]
fn yaml_that_only_the_parser_declines_is_not_called_broken() {
    let many_aliases = format!("a: &a 1\nb:\n{}", "- *a\n".repeat(200));
    for text in [&many_aliases, &"---\na: 1\n".repeat(1100), "<<: !include base.yaml\n", "a: !!binary /w==\n"] {
        let project = Project::with("a.yaml", "a: 1\n");
        project.read("a.yaml").unwrap();
        let report = project.write("a.yaml", text).unwrap();
        assert!(!report.contains("syntax"), "{report}");
    }
}

#[test]
fn a_repeated_yaml_key_is_named_without_advice_for_programmers() {
    let report = Project::with("a.yaml", "a: 1\nb: 2\n").edit("a.yaml", &[("b:", "a:")]).unwrap();
    assert!(report.contains("key `a` is not allowed here at line 2"), "{report}");
}

#[test]
fn checking_a_script_does_not_run_it() {
    let project = Project::new();
    let mark = project.path("ran");
    for (name, script) in [("a.sh", format!("echo $(touch {mark:?})\n")), ("a.py", format!("open({mark:?}, 'w')\n"))] {
        project.put(name, &script);
        assert!(project.write(name, &(script + ")\n")).unwrap().contains("broke its syntax"));
        assert!(!mark.exists());
    }
}
