//! Bad lines, slow and closed readers, and the ways to end.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};
use testkit::{Reply, Rig, Run, until};

use crate::editor::Editor;
use crate::stage::*;
use crate::{Rpc, held, plays, rpc, started};

fn prompted(rig: &Rig) -> Child {
    let mut child = rig.command(&["--mode", "rpc"]).stdin(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.as_mut().unwrap(), "{}", json!({"type": "prompt", "message": "go"})).unwrap();
    child
}

#[test]
fn rpc_answers_each_bad_line_and_goes_on() {
    let rig = rig();
    let mut pi = rpc(&rig);
    let overlong = vec![b'x'; 65 << 20];
    for line in [&b"{not json"[..], b"[1]", b"null", b"\xff\xfe", b"{}", &overlong] {
        pi.write(&[line, b"\n"].concat());
        assert_eq!(pi.expect(|line| line["command"] == "parse")["success"], false);
    }
    assert_eq!(pi.command("dance", json!({}))["error"], "Unknown command: dance");
    for (kind, fields) in [
        ("prompt", json!({})),
        ("prompt", json!({"message": " "})),
        ("prompt", json!({"message": "x", "images": [{"data": "aGk="}]})),
        ("set_thinking_level", json!({"level": "huge"})),
    ] {
        assert_eq!(pi.command(kind, fields)["success"], false);
    }
    pi.write("\n\u{feff}{\"type\": \"prompt\", \"message\": \"a\u{2028}b\"}\r\n".as_bytes());
    pi.event("agent_settled");
    assert_eq!(rig.server.last().user_texts(), ["a\u{2028}b"]);
    assert_eq!(pi.seen.iter().filter(|line| line["command"] == "parse").count(), 6);
}

#[test]
fn acp_answers_each_bad_line_and_goes_on() {
    let rig = rig();
    let mut pi = Editor::new(&rig);
    for (line, code) in [("{not json", -32700), ("[]", -32600), ("7", -32600), (r#"{"id": {}, "method": "x"}"#, -32600)]
    {
        pi.write(format!("{line}\n").as_bytes());
        assert_eq!(pi.expect(|line| line["id"].is_null() && line["error"].is_object())["error"]["code"], code);
    }
    pi.send(json!({"jsonrpc": "2.0", "method": "_unknown"}));
    pi.send(json!({"jsonrpc": "2.0", "id": 999, "result": {}}));
    assert_eq!(pi.ask("session/dance", json!({}))["error"]["code"], -32601);
    assert_eq!(pi.ask("session/prompt", json!({"sessionId": 1}))["error"]["code"], -32602);
    assert_eq!(pi.ask("session/new", json!({"cwd": ".", "mcpServers": []}))["error"]["code"], -32602);
    let session = pi.session(&rig.repo);
    assert_eq!(pi.turn(&session, "")["error"]["code"], -32602);
    assert_eq!(pi.turn(&session, "go")["result"]["stopReason"], "end_turn");
}

#[test]
fn a_reader_that_comes_late_is_sent_everything() {
    let (rig, answer) = (rig(), "word ".repeat(200_000));
    plays(&rig, [Reply::text(&answer).chunk(500)]);
    let mut child = prompted(&rig);
    let stdout = child.stdout.take().unwrap();
    until(|| rustix::io::ioctl_fionread(&stdout).unwrap() > 30_000);
    let events = BufReader::new(stdout).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let deltas = events.take_while(|event| event["type"] != "agent_settled");
    let text: String =
        deltas.filter_map(|event| event["assistantMessageEvent"]["delta"].as_str().map(String::from)).collect();
    assert!(text == answer);
    Run::wait(child).ok();
}

#[test]
fn however_it_ends_no_command_is_left() {
    for (ending, code) in [("stdin", 0), ("signal", 143), ("stdout", 1)] {
        let rig = rig();
        rig.settings(json!({"sandbox": {"mode": "off"}}));
        plays(&rig, [held("a")]);
        let mut child = prompted(&rig);
        started(&rig, "a");
        let mut stdin = child.stdin.take();
        let run = match ending {
            "signal" => stop(child, Signal::TERM),
            "stdin" => {
                stdin = None;
                Run::wait(child)
            }
            _ => {
                child.stdout = None;
                _ = writeln!(stdin.as_mut().unwrap(), "{}", json!({"type": "get_state"}));
                Run::wait(child)
            }
        };
        drop(stdin);
        assert!(run.code == code && !is_alive(rig.text("a").trim()), "{ending}: {run:?}");
        assert!(ending == "stdout" || run.events().last().unwrap()["type"] == "agent_settled");
    }
}

#[test]
fn a_signal_ends_it_though_the_reader_has_stopped() {
    let rig = rig();
    plays(&rig, [Reply::text(&"word ".repeat(200_000)).chunk(500)]);
    let mut child = prompted(&rig);
    let (_stdin, stdout) = (child.stdin.take(), child.stdout.take().unwrap());
    until(|| rustix::io::ioctl_fionread(&stdout).unwrap() > 30_000);
    assert_eq!(stop(child, Signal::TERM).code, 143);
}
