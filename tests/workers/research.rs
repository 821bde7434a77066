//! Research, and the slash commands that scripts share with the screen.

use crate::cast::*;

#[test]
fn each_citation_is_checked_and_hidden_files_are_not_revealed() {
    let rig = rig();
    rig.put("src/a.c", "\u{feff}int retries;\r\nint  limit = 3;\r\n");
    rig.put(".env", "TOKEN=1\n");
    let lines = [
        ("src/a.c:1 \"int retries\"", ""),
        ("`src/a.c:1-2`: `int limit = 3`", ""),
        ("src/a.c:1 \"limit\"", "the quote is not there"),
        ("(src/a.c:3)", "the file has no such line"),
        ("gone.c:1", "no such file can be read"),
        (".env:1 \"TOKEN=1\"", "no such file can be read"),
        ("~/.pi/agent/models.json:1", "no such file can be read"),
        ("at 10:30, on http://localhost:8080", ""),
    ];
    rig.cast([], move |_| says(&lines.map(|(line, _)| line).join("\n")));
    let out = rig.run(&["-p", "/research where are retries?"]).ok().out;
    assert_holds(&out, &["2 of 7"]);
    let mark = |line: &str| line.split(['[', ']']).nth(1).unwrap_or_default().replace("unverified: ", "");
    assert_eq!(out.lines().skip(2).map(mark).collect::<Vec<_>>(), lines.map(|(_, fault)| fault));
    assert_eq!(rig.of_workers()[0].tools, ["read", "grep", "find", "ls", "finish"]);
    assert!(rig.of_root().is_empty());
    rig.go_on().ok();
    assert_holds(&rig.told(), &["2 of 7"]);
}

#[test]
fn research_that_fails_or_spends_its_budget_fails_the_script() {
    let rig = rig();
    assert_fails(&rig.run(&["-p", "/research"]), 2, &["no question"]);
    rig.cast([], |_| Reply::error(400, "refused"));
    assert_fails(&rig.run(&["-p", "/research why?"]), 1, &["did not finish", "refused"]);
    rig.cast([], |request| Reply::call("find", json!({"pattern": request.results().len().to_string()})));
    assert_fails(&rig.run(&["-p", "/research why?"]), 1, &["40 tool calls"]);
}

#[test]
fn a_goal_is_researched_once_for_each_set_of_open_criteria_within_a_bound() {
    for (settings, runs) in
        [(json!({}), 0), (json!({"enabled": true}), 2), (json!({"enabled": true, "maxRunsPerSession": 1}), 1)]
    {
        let rig = rig();
        rig.settings(json!({"researchLane": settings}));
        let root = [says("no"), says("no"), write("a"), says("half"), write("b"), says("all")];
        rig.cast(root, |_| says("a-finding"));
        rig.go(&["--until", "test -e a", "--until", "test -e b"]).ok();
        assert_eq!(rig.of_workers().len(), runs);
        assert_eq!(heard(&rig.of_root()[1]).contains("a-finding"), runs > 0);
    }
}

#[test]
fn idle_research_that_spends_its_budget_asks_nobody() {
    let rig = rig();
    rig.settings(json!({"researchLane": {"enabled": true}}));
    rig.profile("research", json!({"readOnly": true, "budget": {"maxToolCalls": 1}}));
    rig.cast([says("no"), write("a"), says("done")], |_| Reply::call("find", json!({"pattern": "*"})));
    rig.go(&["--until", "test -e a"]).ok();
    assert_eq!(rig.column("status"), "cancelled");
}

#[test]
fn a_script_can_review_and_set_a_goal_but_not_open_a_dialog() {
    let rig = rig();
    rig.cast([says("no"), write("a"), says("made"), says("relayed")], |_| says("a-finding"));
    assert_fails(&rig.run(&["-p", "hello", "/tree"]), 2, &["/tree works only on the screen"]);
    assert_eq!(rig.run(&["-p", "/goal Make a --until test -e a"]).ok().out, "made\n");
    assert_eq!(rig.of_root()[0].user_texts().concat().matches("/goal").count(), 0);
    assert_eq!(rig.run(&["-p", "/review"]).ok().out, "relayed\n");
    assert_holds(&rig.told(), &["a-finding"]);
}

#[test]
fn research_takes_its_own_model_else_the_lowest_fit_tier_else_the_sessions() {
    let rig = rig();
    let (wire, models) = (testkit::Wire::Completions, ["m", "own", "low", "mid"].map(|id| json!({"id": id})));
    let base_url = rig.server.base_url(wire);
    rig.provider("test", json!({"api": wire.api(), "baseUrl": base_url, "apiKey": Rig::KEY, "models": models}));
    rig.cast([], |_| says("a-finding"));
    let researcher = |model: Option<&str>, flags: &[&str]| {
        let router = json!({"cheapModel": "test/low", "mediumModel": "test/mid"});
        rig.settings(json!({"modelRouter": router, "researchLane": {"model": model}}));
        let run = rig.run(&[flags, &["-p", "/research why?"]].concat()).ok();
        (rig.server.last().model, run.err.contains("researchLane.model"))
    };
    assert_eq!(researcher(Some("test/own"), &[]), ("own".into(), false));
    assert_eq!(researcher(Some("test/absent"), &[]), ("low".into(), true));
    assert_eq!(researcher(None, &["--model", "test/m"]), ("m".into(), false));
    rig.run(&["models", "fitness", "test/low"]).ok();
    assert_eq!(researcher(None, &[]), ("mid".into(), false));
}
