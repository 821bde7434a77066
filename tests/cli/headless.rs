//! Scripted use: input, the answer, and the exit status.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;
use testkit::{Reply, Run, Wire};

use crate::stage::*;

const SCHEMA: &str = r#"{"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}"#;

#[test]
fn only_the_last_answer_is_printed_and_exactly() {
    let rig = rig();
    let working = Reply::text("Looking.").thinking("hm").and_call("bash", json!({"command": "echo noise"}));
    rig.server.says([Reply::text("first"), working, Reply::text("a\x1b[1m 你好")]);
    let run = rig.run(&["-p", "one", "--", "- two"]).ok();
    assert_eq!((&*run.out, &*run.err), ("a\x1b[1m 你好\n", ""));
    assert_eq!(rig.server.last().user_texts(), ["one", "- two"]);
}

#[test]
fn a_failed_run_exits_with_1_gives_its_reason_and_sends_no_further_prompt() {
    let rig = rig();
    rig.settings(json!({"retry": {"baseDelayMs": 1}}));
    for (reply, reason, out) in [
        (Reply::error(401, "bad key"), "bad key", ""),
        (Reply::error(500, "down"), "down", ""),
        (Reply::text("half an ans").truncated(), "cut off", "half an ans\n"),
    ] {
        rig.server.says([reply]);
        let [text, json] = ["text", "json"].map(|mode| rig.run(&["--mode", mode, "-p", "go", "unsent"]));
        [&text, &json].iter().for_each(|run| assert_fails(run, 1, &[reason, "hint:"]));
        assert_eq!(text.out, out);
        let last = json.events().pop().unwrap();
        assert!(last["type"] == "error" && last["message"].as_str().unwrap().contains(reason), "{last}");
        assert_eq!(rig.server.last().user_texts(), ["go"]);
    }
}

#[test]
fn bad_input_exits_with_2_and_sends_nothing() {
    let rig = rig();
    rig.put("typo.json", r#"{"properties": {"n": {"type": "int"}}}"#);
    rig.put("outside.json", r#"{"$ref": "other.json"}"#);
    for (script, reason) in [
        ("$PI --unknown", "--unknown"),
        ("$PI -c --no-session -p go", "cannot be used with"),
        ("$PI -p ' '", "prompt is empty"),
        ("$PI -p @missing go", "cannot read missing"),
        ("$PI -p @.git go", "cannot read .git"),
        ("printf 'a\\0b' | $PI -p go", "binary"),
        ("yes | $PI -p go", "limit of 32 MiB"),
        ("yes | head -c 9M | $PI -p go", "limit of 8 MiB"),
        ("$PI -p go --output-schema missing.json", "missing.json"),
        ("$PI -p go --output-schema typo.json", "/properties/n/type"),
        ("$PI -p go --output-schema outside.json", "must point inside"),
        ("$PI -p go later --output-schema typo.json", "/properties/n/type"),
        ("PI_LOG=a=b=c $PI -p go", "PI_LOG"),
    ] {
        let run = rig.sh(script);
        assert_fails(&run, 2, &[reason]);
        assert!(run.out.is_empty() && rig.server.requests().is_empty(), "{script}");
    }
}

#[test]
fn stdin_and_files_go_before_the_first_prompt() {
    let rig = rig();
    rig.put("my notes.txt", "noted\n");
    for (script, prompt) in [
        ("echo piped | $PI -p ask '@my notes.txt'", "piped\n\n<file name=\"my notes.txt\">\nnoted\n</file>\n\nask"),
        ("echo piped | $PI", "piped"),
        ("printf '\\xff\\xfeh\\0i\\0' | $PI", "hi"),
        ("echo piped | $PI --no-stdin -p ask", "ask"),
        ("$PI -p '@alice wrote this'", "@alice wrote this"),
        ("$PI -p closed <&-", "closed"),
        ("$PI -p 'as under nohup' 0>/dev/null", "as under nohup"),
    ] {
        rig.sh(script).ok();
        assert_eq!(rig.server.last().user_texts(), [prompt]);
    }
}

#[test]
fn an_image_can_be_attached_or_piped() {
    let rig = rig();
    rig.configure(Wire::Completions, json!({"input": ["text", "image"]}));
    image::RgbImage::new(8, 8).save(rig.repo.join("dot.png")).unwrap();
    rig.sh("$PI -p @dot.png look < dot.png").ok();
    assert_eq!(rig.server.last().images(), 2);
}

#[test]
fn a_silent_stdin_is_announced_and_what_comes_late_is_kept() {
    let rig = rig();
    let mut child = rig.command(&["-p", "go"]).stdin(Stdio::piped()).spawn().unwrap();
    let notice = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert_holds(&notice, &["waiting for stdin", "--no-stdin"]);
    child.stdin.take().unwrap().write_all(b"late").unwrap();
    Run::wait(child).ok();
    assert_eq!(rig.server.last().user_texts(), ["late\n\ngo"]);
}

#[test]
fn an_answer_that_cannot_be_printed_is_a_failure() {
    let rig = rig();
    for mode in ["text", "json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_fails(
            &Run::of(rig.command(&["--mode", mode, "-p", "go"]).stdout(writer)),
            1,
            &["cannot write to stdout"],
        );
        assert_fails(&rig.sh(&format!("$PI --mode {mode} -p go > /dev/full")), 1, &["cannot write to stdout"]);
    }
}

#[test]
fn the_reader_of_a_listing_may_stop_early() {
    let (rig, (reader, writer)) = (rig(), std::io::pipe().unwrap());
    drop(reader);
    assert_eq!(Run::of(rig.command(&["models", "list", "test"]).stdout(writer)).ok().err, "");
    assert_fails(&rig.sh("$PI man > /dev/full"), 1, &["cannot write to stdout"]);
}

#[test]
fn an_answer_is_corrected_until_it_meets_the_schema() {
    let rig = rig();
    rig.put("schema.json", SCHEMA);
    let fenced = Reply::text("Here:\n```json\n{ \"n\": 3 }\n```");
    rig.server.says([Reply::text("ready"), bash("true"), Reply::text("three"), Reply::text(r#"{"n": "3"}"#), fenced]);
    assert_eq!(rig.run(&["-p", "prepare", "count", "--output-schema", "schema.json"]).ok().out, "{\"n\":3}\n");
    let said = rig.server.last().user_texts();
    assert_eq!(said[0], "prepare");
    for (text, part) in said[1..].iter().zip([r#""required":["n"]"#, "not JSON", "$/n"]) {
        assert_holds(text, &[part]);
    }
}

#[test]
fn an_answer_that_never_meets_the_schema_is_not_printed() {
    let rig = rig();
    rig.put("schema.json", SCHEMA);
    rig.server.says([Reply::text("{}")]);
    let run = rig.run(&["-p", "count", "--output-schema", "schema.json"]);
    assert_fails(&run, 1, &["does not meet the output schema"]);
    assert_eq!((&*run.out, rig.server.requests().len()), ("", 3));
}

#[test]
fn lost_letters_and_an_empty_answer_are_told_of() {
    let rig = rig();
    rig.put("menu.txt", b"caf\xe9");
    rig.server.says([Reply::text(" ")]);
    let run = rig.run_with_stdin(&["-p", "@menu.txt", "go"], b"th\xe9").ok();
    assert_holds(&run.err, &["menu.txt is not all UTF-8", "stdin is not all UTF-8", "answer is empty"]);
    assert_holds(&rig.server.last().user_texts()[0], &["caf\u{fffd}"]);
}
