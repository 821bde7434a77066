//! `pi sessions export` and `--export`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use testkit::{Reply, Rig};

use crate::import::{BIRDS, header, lines, prompt, put_upstream};
use crate::sessions::said;
use crate::stage::*;

pub(crate) fn exported(rig: &Rig, session: &str) -> Vec<Value> {
    rig.run(&["sessions", "export", session]).ok().events()
}

fn latest_as(rig: &Rig, format: &str) -> String {
    rig.run(&["sessions", "export", "--format", format]).ok().out
}

#[test]
fn jsonl_is_one_chain_of_upstreams_kinds_that_goes_on_elsewhere() {
    let (rig, other) = (rig(), rig());
    rig.server.says([bash("echo hello"), Reply::text("done")]);
    said(&rig, &["--session-id", "s"], "one");
    let entries = exported(&rig, "s");
    assert!(
        entries[1]["parentId"].is_null() && entries[1..].windows(2).all(|pair| pair[1]["parentId"] == pair[0]["id"])
    );
    assert!(entries.iter().all(|entry| entry["type"] != "preamble"));
    other.put("s.jsonl", lines(&entries));
    assert_eq!(said(&other, &["--session", "s.jsonl"], "two"), "one two");
    assert_eq!(other.server.last().results(), ["hello\n"]);
}

#[test]
fn documents_show_the_current_branch_from_its_start() {
    let rig = rig();
    put_upstream(&rig, "birds", BIRDS);
    let (markdown, html) = (latest_as(&rig, "markdown"), latest_as(&rig, "html"));
    for document in [&markdown, &html] {
        assert_holds(
            document,
            &["Sea birds", "Count the walrus", "walrus was counted", "read dot.png", "Try the tern"],
        );
        assert!(!document.contains("Try the heron"));
    }
    assert_holds(&markdown, &["## User\n\n> Count the walrus\n\n## m\n\nNoted"]);
    assert_eq!(html.matches("src=\"data:image/png;base64,").count(), 2);
}

#[test]
fn all_content_of_a_page_stays_text() {
    let rig = rig();
    let markup = "</pre></title><script>x</script> <iframe src=x>";
    let mut first = prompt("a", None);
    first["message"]["content"] = json!([
        {"type": "image", "mimeType": "image/svg+xml", "data": "AAAA"},
        {"type": "image", "mimeType": "image/png", "data": "\"><script>"},
    ]);
    put_upstream(&rig, "s", &lines(&[header("s"), first]));
    let answer = format!("{markup}\n\n**bold** {markup} [a](javascript:x) ![b](x.png)\n\n```\"><script>\nx\n```");
    rig.server.says([bash(&format!("echo '{markup}'")), Reply::text(&answer)]);
    said(&rig, &["-c", "--name", markup], markup);
    let page = latest_as(&rig, "html");
    assert_holds(&page, &["default-src 'none'", "&lt;script&gt;x", "<strong>bold</strong>", "a (javascript:x)"]);
    for tag in ["<script", "<iframe", "<img", "<a "] {
        assert!(!page.contains(tag), "{tag} in {page}");
    }
}

#[test]
fn a_fence_in_a_result_does_not_end_its_block() {
    let rig = rig();
    rig.shell("echo '```'");
    assert_holds(&latest_as(&rig, "md"), &["````\n```\n````"]);
}

#[test]
fn known_keys_are_masked() {
    let rig = rig();
    put_upstream(&rig, "s", &lines(&[header("s"), prompt(&format!("use {}", Rig::KEY), None)]));
    for format in ["jsonl", "markdown", "html"] {
        let text = latest_as(&rig, format);
        assert!(text.contains("use [masked]") && !text.contains(Rig::KEY), "{text}");
    }
}

#[test]
fn keys_that_commands_print_and_a_models_own_are_masked() {
    let rig = rig();
    rig.put_own("auth.json", r#"{"groq": {"key": "!echo stored-$((6*7))"}, "xai": {"key": "!exit 3"}}"#);
    let model = json!({"id": "m", "headers": {"x-api-key": "of-one-model"}});
    rig.provider("own", json!({"apiKey": "!echo printed-$((6*7))", "models": [model]}));
    put_upstream(&rig, "s", &lines(&[header("s"), prompt("stored-42 printed-42 of-one-model", None)]));
    let run = rig.run(&["sessions", "export"]).ok();
    assert_holds(&run.out, &["[masked] [masked] [masked]"]);
    assert_holds(&run.err, &["a key for xai is not masked"]);
}

#[test]
fn a_file_is_private_and_replaces_only_an_earlier_export() {
    let rig = rig();
    let original = put_upstream(&rig, "birds", BIRDS);
    for (name, sign) in [("s.html", "<!doctype html>"), ("s.md", "## User"), ("s.jsonl", r#"{"type":"session""#)] {
        for prompt in ["earlier", name] {
            said(&rig, &["-c"], prompt);
            assert_eq!(rig.run(&["sessions", "export", "-o", name, "--json"]).ok().events()[0]["path"], name);
        }
        assert_holds(&rig.text(name), &[sign, name]);
        assert_eq!(rig.repo.join(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    for file in [rig.put("notes.md", "mine"), original.clone()] {
        let before = rig.text(&file);
        assert_fails(&rig.run(&["sessions", "export", "-o", file.to_str().unwrap()]), 2, &["exists"]);
        assert_eq!(rig.text(&file), before);
    }
    rig.run(&["--export", original.to_str().unwrap()]).ok();
    assert_holds(&rig.text("pi-session-birds.html"), &["<title>Sea birds</title>"]);
}
