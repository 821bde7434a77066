//! Bedrock: its wire, and AWS's credentials.

use serde_json::{Value, json};
use testkit::bedrock::{check, event, exception};
use testkit::{Endpoint, Rig, Run, Wire, sigv4};

use crate::setup::{assert_stops, provide, rig};

const SECRET: &str = "secret/0123456789+abcdef";
const SESSION: &str = "session-0123456789abcdef";
const NOVA: &str = "amazon-bedrock/amazon.nova-pro-v1:0";

/// Gives these streams in order, then answers "done".
fn bedrock(streams: Vec<Vec<u8>>) -> (Rig, Endpoint) {
    let mut streams = streams.into_iter();
    let server = Endpoint::start(move |request| {
        check(request);
        (200, streams.next().unwrap_or_else(|| [delta(0, json!({"text": "done"})), end("end_turn")].concat()))
    });
    let rig = rig(Wire::Completions);
    provide(&rig, "amazon-bedrock", json!({"baseUrl": server.url()}));
    (rig, server)
}

fn delta(index: u32, delta: Value) -> Vec<u8> {
    event("contentBlockDelta", json!({"contentBlockIndex": index, "delta": delta, "p": "abc"}))
}

fn call(index: u32, name: &str, input: Value) -> Vec<u8> {
    let start = json!({"toolUse": {"toolUseId": format!("tooluse_{index}"), "name": name}});
    let input = input.to_string();
    let pieces = [&input[..3], &input[3..]].map(|piece| delta(index, json!({"toolUse": {"input": piece}})));
    let stop = event("contentBlockStop", json!({"contentBlockIndex": index}));
    [event("contentBlockStart", json!({"contentBlockIndex": index, "start": start})), pieces.concat(), stop].concat()
}

fn end(reason: &str) -> Vec<u8> {
    let usage = json!({"inputTokens": 5, "outputTokens": 7, "cacheReadInputTokens": 11, "cacheWriteInputTokens": 13});
    [event("messageStop", json!({"stopReason": reason})), event("metadata", json!({"usage": usage}))].concat()
}

fn ask(rig: &Rig) -> Run {
    rig.run(&["-p", "--model", NOVA, "go"])
}

fn last_signer(server: &Endpoint) -> String {
    sigv4::verify(&server.received().pop().unwrap(), SECRET)
}

#[test]
fn claude_thinks_calls_and_gets_its_reasoning_back_under_a_bearer_key() {
    let think = |index, content: Value| delta(index, json!({"reasoningContent": content}));
    let (mut rig, server) = bedrock(vec![
        [
            event("messageStart", json!({"role": "assistant"})),
            think(0, json!({"text": "hm"})),
            think(0, json!({"signature": "signed"})),
            think(1, json!({"redactedContent": "YQ=="})),
            think(1, json!({"redactedContent": "Yg=="})),
            call(2, "read", json!({"path": "a.txt"})),
            call(3, "read", json!({"path": "missing.txt"})),
            end("tool_use"),
        ]
        .concat(),
    ]);
    rig.env("AWS_BEARER_TOKEN_BEDROCK", Rig::KEY);
    let events = rig.run(&["--mode", "json", "--provider", "amazon-bedrock", "go"]).ok().events();
    let usage = &events.iter().rfind(|event| event["type"] == "message_end").unwrap()["message"]["usage"];
    assert_eq!(["input", "output", "cacheRead", "cacheWrite"].map(|name| usage[name].clone()), [5, 7, 11, 13]);

    let request = server.received().pop().unwrap();
    assert_eq!(request.target(), "/model/us.anthropic.claude-opus-5-5/converse-stream");
    assert_eq!(request.header("authorization").unwrap(), format!("Bearer {}", Rig::KEY));
    let body = request.json();
    assert_eq!(body["additionalModelRequestFields"]["thinking"]["type"], "adaptive");
    assert_eq!(body["additionalModelRequestFields"]["anthropic_beta"], json!(["thinking-binding-controls-2026-08-01"]));
    let [said, heard] = [1, 2].map(|index| &body["messages"][index]["content"]);
    assert_eq!(said[0]["reasoningContent"], json!({"reasoningText": {"text": "hm", "signature": "signed"}}));
    assert_eq!(said[1]["reasoningContent"], json!({"redactedContent": "YWI="}));
    assert!(heard[0]["toolResult"]["content"][0]["text"].as_str().unwrap().contains("alpha"));
    assert_eq!(heard[1]["toolResult"]["status"], "error");
    assert!(heard[2]["cachePoint"].is_object());

    // Another model, with no tools, can take the history over.
    rig.run(&["-p", "-c", "--no-tools", "--model", NOVA, "again"]).ok();
    assert_eq!(server.received().pop().unwrap().json()["messages"].as_array().unwrap().len(), 5);
}

#[test]
fn a_model_is_sent_only_the_fields_that_it_takes() {
    for (id, has_status) in [("writer.palmyra-x5-v1:0", false), ("anthropic.claude-3-haiku-20240307-v1:0", true)] {
        let (mut rig, server) =
            bedrock(vec![[call(0, "read", json!({"path": "missing", "": 1})), end("tool_use")].concat()]);
        rig.env("AWS_BEARER_TOKEN_BEDROCK", Rig::KEY);
        provide(&rig, "amazon-bedrock", json!({"baseUrl": server.url(), "models": [{"id": id}]}));
        rig.run(&["-p", "--provider", "amazon-bedrock", "--model", id, "go"]).ok();
        let body = server.received().pop().unwrap().json();
        assert_eq!(body["messages"][1]["content"][0]["toolUse"]["input"], json!({"path": "missing"}));
        let result = &body["messages"][2]["content"][0]["toolResult"];
        assert_eq!(result["status"] == "error", has_status);
        assert_eq!(result["content"][0]["text"].as_str().unwrap().starts_with("Error: "), !has_status);
        assert!(!body.to_string().contains("cachePoint"));
    }
}

#[test]
fn keys_in_the_environment_sign_and_stay_from_commands() {
    let (mut rig, server) = bedrock(vec![[call(0, "bash", json!({"command": "env"})), end("tool_use")].concat()]);
    rig.env("AWS_ACCESS_KEY_ID", "AKIDENV");
    rig.env("AWS_SECRET_ACCESS_KEY", SECRET);
    rig.env("AWS_SESSION_TOKEN", SESSION);
    rig.env("AWS_REGION", "eu-west-1");
    assert_eq!(ask(&rig).ok().out, "done\n");
    assert_eq!(last_signer(&server), "AKIDENV/eu-west-1/bedrock");
    let request = server.received().pop().unwrap();
    assert_eq!(request.header("x-amz-security-token"), Some(SESSION));
    let shown = request.json()["messages"][2].to_string();
    assert!(shown.contains("AWS_REGION=eu-west-1") && !shown.contains("AWS_SECRET") && !shown.contains("AWS_SESSION"));

    let arn = "arn:aws:bedrock:us-west-2:123456789012:application-inference-profile/abc";
    provide(&rig, "amazon-bedrock", json!({"baseUrl": server.url(), "models": [{"id": arn}]}));
    rig.run(&["-p", "--provider", "amazon-bedrock", "--model", arn, "go"]).ok();
    assert_eq!(last_signer(&server), "AKIDENV/us-west-2/bedrock");
}

#[test]
fn a_profile_is_read_as_people_save_it_and_its_secret_is_masked() {
    let (mut rig, server) = bedrock(vec![[call(0, "read", json!({"path": "leak"})), end("tool_use")].concat()]);
    let keys = format!(
        "\u{feff}[work] ; ours\r\n  aws_access_key_id=AKIDWORK # new\r\n  AWS_SECRET_ACCESS_KEY = {SECRET}\r\n"
    );
    rig.put(rig.home.join(".aws/credentials"), keys + "[default]\r\naws_access_key_id = AKIDOTHER\r\n");
    rig.put(rig.home.join(".aws/config"), "[profile work]\nregion = ap-south-1\ns3 =\n  region = no\n# region = no\n");
    rig.put("leak", SECRET);
    rig.env("AWS_PROFILE", "work");
    ask(&rig).ok();
    assert_eq!(last_signer(&server), "AKIDWORK/ap-south-1/bedrock");
    assert!(server.received()[1].json()["messages"][2].to_string().contains("[masked]"));
    rig.env("AWS_PROFILE", "wrok");
    assert_stops(&ask(&rig), &["profile wrok does not exist", "AWS_PROFILE"]);
}

#[test]
fn a_credential_process_runs_again_only_when_its_keys_expire() {
    for (expiration, runs_once) in [("2999-01-01T00:00:00Z", true), ("2001-01-01T00:00:00+00:00", false)] {
        let (rig, server) = bedrock(Vec::new());
        let printed =
            json!({"Version": 1, "AccessKeyId": "AKIDRUN", "SecretAccessKey": SECRET, "Expiration": expiration});
        let program = rig.put("keys.sh", format!("echo >> runs; echo '{printed}'"));
        rig.put(rig.home.join(".aws/config"), format!("[default]\ncredential_process = sh \"{}\"", program.display()));
        ask(&rig).ok();
        assert_eq!(last_signer(&server), "AKIDRUN/us-east-1/bedrock");
        assert_eq!(rig.bytes("runs").len() == 1, runs_once);
    }
}

#[test]
fn credentials_that_cannot_be_used_are_explained() {
    let (rig, server) = bedrock(Vec::new());
    assert_stops(&ask(&rig), &["AWS_BEARER_TOKEN_BEDROCK", "aws configure"]);
    for (settings, words) in [
        ("role_arn = arn:x\naws_access_key_id = a\naws_secret_access_key = b", "aws configure export-credentials"),
        ("credential_process = echo nonsense", "did not print version 1"),
        ("region = elsewhere.example/", "the AWS region may hold only"),
    ] {
        rig.put(rig.home.join(".aws/config"), format!("[default]\n{settings}"));
        assert_stops(&ask(&rig), &[words]);
    }
    assert!(server.received().is_empty());
}

#[test]
fn a_broken_stream_is_retried_and_a_refusal_is_not() {
    let whole = [delta(0, json!({"text": "lost"})), end("end_turn")].concat();
    let mut damaged = whole.clone();
    damaged[40] ^= 1;
    for broken in [exception("throttlingException", "Too many tokens"), whole[..whole.len() / 3].into(), damaged] {
        let (mut rig, server) = bedrock(vec![broken]);
        rig.env("AWS_BEARER_TOKEN_BEDROCK", Rig::KEY);
        assert_eq!((ask(&rig).ok().out.as_str(), server.received().len()), ("done\n", 2));
    }
    for (refusal, words) in [
        (exception("validationException", "No such model"), "No such model"),
        (end("guardrail_intervened"), "declined"),
        (b"<html>a proxy</html>".into(), "did not answer with an AWS event stream"),
    ] {
        let (mut rig, _server) = bedrock(vec![refusal]);
        rig.env("AWS_BEARER_TOKEN_BEDROCK", Rig::KEY);
        assert_stops(&ask(&rig), &[words]);
    }
}

#[test]
fn calls_in_a_dialect_reach_bedrock_as_text_alone() {
    let written = r#"<pi:call name="read">{"path":"a.txt"}</pi:call>"#;
    let (mut rig, server) = bedrock(vec![[delta(0, json!({"text": written})), end("end_turn")].concat()]);
    rig.env("AWS_BEARER_TOKEN_BEDROCK", Rig::KEY);
    rig.settings(json!({"toolRepair": {"textProtocol": "tool-tag"}}));
    assert_eq!(ask(&rig).ok().out, "done\n");
    let body = server.received().pop().unwrap().json();
    assert!(body["toolConfig"].is_null() && body["system"].to_string().contains("<pi:call"));
    assert_eq!(body["messages"][1]["content"], json!([{"text": written}]));
    assert!(body["messages"][2]["content"][0]["text"].as_str().unwrap().contains("alpha"));
}

#[test]
fn the_endpoint_that_is_set_for_aws_tools_replaces_the_catalogs() {
    let (mut rig, server) = bedrock(Vec::new());
    provide(&rig, "amazon-bedrock", json!({"apiKey": Rig::KEY}));
    rig.env("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url());
    // Any other address then ends here too, and fails the test.
    rig.env("HTTPS_PROXY", rig.server.url());
    assert_eq!(ask(&rig).ok().out, "done\n");
}
