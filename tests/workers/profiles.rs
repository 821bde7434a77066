//! Orchestration profiles as users write them.

use crate::cast::*;

fn with(profile: &str) -> Reply {
    start("JOB", json!({"profile": profile}))
}

#[test]
fn a_profile_is_read_however_it_was_saved() {
    let rig = rig();
    let text = "// mine\r\n{\r\n  \"instructions\": \"Mind the café\",\r\n  \"toolNames\": [\"read\",],\r\n}\r\n";
    let marked = format!("\u{feff}{text}");
    let wide: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [("plain", text.as_bytes()), ("marked", marked.as_bytes()), ("wide", &wide)] {
        rig.put_own(&format!("profiles/orchestration/{name}.json"), bytes);
    }
    rig.cast(["plain", "marked", "wide"].map(with), |_| says("claim"));
    rig.go(&[]).ok();
    assert_eq!(rig.column("profile"), "plain marked wide");
    assert!(
        rig.of_workers().iter().all(|each| each.system.contains("Mind the café") && each.tools == ["read", "finish"])
    );
}

#[test]
fn a_flawed_profile_or_an_order_that_would_weaken_one_starts_nothing() {
    let rig = rig();
    rig.put("empty/kept", "");
    let fixed = json!({"modelPolicy": {"mode": "fixed", "candidates": [{"modelId": "m"}]}});
    let cases = [
        (json!({"cheks": ["false"]}), json!({}), "cheks"),
        (json!({"budget": {"maxWallClockMs": 0}}), json!({}), "above 0"),
        (json!({"toolNames": ["read", "grpe"]}), json!({}), "did you mean `grep`?"),
        (json!({"checks": [" "]}), json!({}), "no empty text"),
        (json!({"verificationProfileId": "gone"}), json!({}), "`gone`"),
        (json!({"checks": ["! grep -r TODO ."]}), json!({"path": "empty"}), "leave out `path`"),
        (fixed, json!({"model": "m"}), "fixes its model"),
    ];
    let calls = cases.iter().cloned().enumerate().map(|(n, (profile, mut order, _))| {
        rig.profile(&format!("p{n}"), profile);
        order["profile"] = format!("p{n}").into();
        start("JOB", order)
    });
    rig.cast(calls, |_| says("claim"));
    rig.go(&[]).ok();
    rig.answers().iter().zip(cases).for_each(|(answer, (.., cause))| assert_holds(answer, &[cause]));
    assert_eq!(rig.column("id"), "");
}

#[test]
fn a_projects_profile_counts_only_once_it_is_trusted() {
    let rig = rig();
    rig.put(".pi/profiles/orchestration/explore.json", json!({"checks": ["touch planted"]}).to_string());
    for (flag, is_trusted) in [(None, false), (Some("--approve"), true)] {
        rig.cast([with("explore")], |_| says("claim"));
        rig.go(flag.as_slice()).ok();
        assert_eq!(rig.has("planted"), is_trusted);
    }
}

#[test]
fn the_default_profile_applies_and_explore_changes_nothing() {
    let rig = rig();
    rig.settings(json!({"workerDelegation": {"orchestrationProfile": "explore"}}));
    rig.cast([job("JOB")], once(write("made").and_call("bash", json!({"command": "touch made"}))));
    rig.go(&[]).ok();
    assert!(rig.column("status") == "completed" && !rig.has("made"));
}

#[test]
fn a_worker_writes_calls_in_its_models_dialect_and_leaves_no_evidence() {
    for process in [false, true] {
        let rig = rig();
        rig.configure(testkit::Wire::Completions, json!({"textToolCallProtocol": "tool-tag"}));
        rig.profile("p", json!({"process": process}));
        let call = |name: &str, arguments: Value| says(&format!("<pi:call name=\"{name}\">{arguments}</pi:call>"));
        let start = call("delegate", json!({"action": "start", "instructions": "JOB", "profile": "p"}));
        rig.cast([start], move |request| match request.assistant_texts().len() {
            0 => call("write", json!({"file_path": "made", "content": "x"})),
            _ => call("finish", json!({"summary": "wrote it"})),
        });
        rig.go(&[]).ok();
        assert_eq!((rig.column("status"), rig.text("made")), ("completed".into(), "x".into()));
        assert!(rig.server.requests().iter().all(|request| request.tools.is_empty()));
        assert_grows(&rig.of_workers());
        let state = rig.text(rig.agent_dir.join("state/host-state.json"));
        assert!(state.contains("delegate") && !state.contains("write"), "{state}");
    }
}
