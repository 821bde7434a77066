//! Specs and manifests as people save them, the files that the docs publish, and records of earlier releases.

use crate::site::*;

const MANIFEST: &str = "# Ours\nagents:\n  brief:\n    prompt: |\n      Écris le résumé #1.\n      Then stop.\n    cadence: 0 9 * * *  # mornings\n    enabled: yes\n    budget: 50_000\n    harness: 0\n";

fn forms(text: &str) -> Vec<Vec<u8>> {
    let wide = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(order).collect();
    let plain =
        [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.replace('\n', "\r"), text.trim_end().into()];
    plain.map(Vec::from).into_iter().chain([wide(u16::to_le_bytes), wide(u16::to_be_bytes)]).collect()
}

#[test]
fn each_way_of_saving_gives_the_same_prompt() {
    let spec = "{\n// Ours\n\"id\": \"a\", \"repo\": \"\\u002e\",\n\"prompt\": \"Écris le résumé #1.\\nThen stop.\",\n\"tool_profile\": \"blue\",\n}\n";
    let rig = rig();
    rig.operator(json!({"max_attempts": 100}), json!({}));
    rig.plays(vec![]);
    for (path, text, command) in
        [(".kaizen/schedule.yml", MANIFEST, ["schedule", "run"]), ("task.json", spec, ["run", "task.json"])]
    {
        for form in forms(text) {
            rig.put(path, form);
            assert_holds(&rig.run(&command).out, &["no-commit"]);
            assert!(rig.server.last().user_texts()[0].starts_with("Écris le résumé #1.\nThen stop.\n\n"));
        }
    }
}

#[test]
fn what_could_be_misread_is_refused_with_its_cause() {
    let rig = rig();
    for (line, cause) in [
        ("enabeld: false", "did you mean `enabled`"),
        ("enabled:", "`agents.brief.enabled`"),
        ("enabled: \"no\"", "`agents.brief.enabled`"),
        ("budget: 50,000", "a number of tokens"),
        ("budget: 50k", "a number of tokens"),
        ("budget: 0", "`agents.brief.budget`"),
        ("budget: {token: 5}", "did you mean `tokens`"),
        ("budget: {time: soon}", "such as \"30m\""),
        ("cadence: hourly", "cadence"),
        ("model: */5", "quotes"),
        ("checks: cargo test", "`agents.brief.checks`"),
        ("checks: [grep -c issue #12\n      ]", "would drop `#12`"),
        ("checks:\n      - ! grep -q TODO a", "would drop `! grep"),
        ("checks: [true, ! grep -q TODO a]", "would drop `! grep"),
        ("model: &big sonnet", "would drop `&big"),
        ("lane: green\n---\nagents: {}", "not valid YAML"),
        ("lane: green\n\tpush: false", "indent with spaces"),
        ("lane: green\n  lane: blue", "indented below its name"),
    ] {
        rig.put(".kaizen/schedule.yml", format!("{DAILY}    {line}\n"));
        assert_fails(&rig.run(&["schedule", "check"]), 2, &["schedule.yml", cause]);
    }
    for prompt in ["Tell #ops", "Close\n      issue #12 now", "!important fix it"] {
        rig.put(".kaizen/schedule.yml", DAILY.replace("Write the brief.", prompt));
        assert_fails(&rig.run(&["schedule", "check"]), 2, &["would drop"]);
    }
    let quoted = "    checks: ['! grep a, !b #c', \"test ! -e a\"] #two\n    enabled: true #for now\n";
    rig.put(".kaizen/schedule.yml", format!("{DAILY}{quoted}"));
    rig.run(&["schedule", "check"]).ok();
    rig.put(".kaizen/schedule.yml", b"agents: {brief: {cadence: daily, prompt: r\xe9sum\xe9}}");
    assert_fails(&rig.run(&["schedule", "check"]), 2, &["save it as UTF-8"]);

    assert_fails(&rig.task(json!({"check": []})).0, 2, &["did you mean `checks`"]);
    rig.put("twice.json", r#"{"id": "a", "checks": ["false"], "checks": []}"#);
    assert_fails(&rig.run(&["run", "twice.json"]), 2, &["`checks` twice"]);
}

#[test]
fn the_published_schemas_are_current_and_take_the_docs_examples() {
    let (rig, page) = (rig(), include_str!("../../docs/unattended.md"));
    let example = |start: &str| page.split_once(start).unwrap().1.split("```").next().unwrap();
    let task = rig.run(&["run", "--schema"]).ok().out;
    assert_eq!(task, include_str!("../../docs/schemas/task.json"), "run `pi run --schema` into it");
    assert_eq!(rig.run(&["schedule", "schema"]).out, include_str!("../../docs/schemas/schedule.json"));
    let (schema, mut spec): (Value, Value) = (task.parse().unwrap(), example("```json\n").parse().unwrap());
    assert!(jsonschema::is_valid(&schema, &spec) && !jsonschema::is_valid(&schema, &json!({"id": "a"})));

    let operators = include_str!("../../docs/operating.md").split("```json\n").nth(1).unwrap().split("```").next();
    rig.put_own("unattended.json", operators.unwrap().replace("/srv/handbook", rig.repo.to_str().unwrap()));
    rig.put(".kaizen/schedule.yml", example("```yaml\n"));
    assert_holds(&rig.run(&["schedule", "check"]).ok().out, &["can run"]);
    rig.put_own("unattended.json", "{}");
    rig.plays(commits());
    spec["repo"] = json!(rig.repo);
    assert_eq!(rig.task(spec).1["status"], "committed");
}

#[test]
fn a_record_of_the_first_format_still_counts() {
    let rig = rig();
    rig.plays(vec![]);
    rig.task(json!({}));
    let record =
        files_under(&rig.agent_dir).into_iter().find(|path| path.to_string_lossy().contains("/task-")).unwrap();
    rig.put(record, include_str!("../../fixtures/stores/run-v1.json"));
    let (_, report) = rig.task(json!({}));
    assert_eq!(
        (&report["status"], &report["answer"], rig.server.requests().len()),
        (&json!("committed"), &json!("done"), 1)
    );
}
