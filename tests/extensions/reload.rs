//! `/reload` swaps in a whole generation, or nothing.

use crate::site::*;

fn offering(name: &str) -> String {
    format!(
        r#"pi.registerTool({{ name: "{name}", parameters: Type.Object({{}}), execute: () => said("from {name}") }});
        pi.on("session_start", (event, ctx) => ctx.ui.setStatus("{name}", `{name} since ${{event.reason}}`));
        pi.on("session_shutdown", (event) => fs.writeFileSync("{name}-left", event.reason));"#
    )
}

#[test]
fn a_broken_candidate_changes_nothing_and_a_sound_one_changes_all() {
    let rig = rig();
    rig.extend("mine", &offering("old"));
    let mut screen = rig.launch();
    screen.shows("old since startup");

    rig.put("AGENTS.md", "A new rule.");
    rig.put_own("prompts/fresh.md", "A new template.");
    rig.extend("mine", &offering("new"));
    let broken = rig.put_own("extensions/broken.ts", "export default (");
    screen.gets("/reload", "nothing was reloaded");
    screen.shows("broken.ts");
    rig.server.says([Reply::call("old", json!({})), Reply::text("first answer")]);
    screen.gets("go", "first answer");
    let request = rig.server.last();
    assert_eq!(request.results(), ["from old"]);
    assert!(!request.system.contains("A new rule.") && !request.tools.contains(&"new".into()) && !rig.has("old-left"));

    std::fs::remove_file(broken).unwrap();
    screen.gets("/reload", "new since reload");
    screen.hides("old since");
    rig.server.says([Reply::text("second answer")]);
    screen.gets("/fresh ", "second answer");
    let request = rig.server.last();
    assert!(
        request.system.contains("A new rule.")
            && request.tools.contains(&"new".into())
            && !request.tools.contains(&"old".into())
    );
    assert_holds(&rig.heard(), &["go", "A new template."]);
    assert_eq!(rig.text("old-left"), "reload");
}

#[test]
fn the_profile_is_read_again_before_anything_is_imported() {
    let rig = rig();
    let mut screen = rig.launch();
    rig.extend("late", r#"fs.writeFileSync("imported", "");"#);
    rig.settings(json!({"activeResourceProfile": "narrow"}));
    screen.gets("/reload", "no profile named `narrow`");
    rig.put_own("profiles/narrow.json", r#"{"resources": {"tools": {"allow": ["read"]}}}"#);
    screen.gets("/reload", "Reloaded");
    rig.server.says([Reply::text("the answer")]);
    screen.gets("go", "the answer");
    assert_eq!(rig.server.last().tools, ["read"]);
    assert!(!rig.has("imported"));
}

#[test]
fn it_waits_for_the_turn_and_for_workers() {
    let rig = rig();
    rig.extend("count", r#"fs.appendFileSync(process.env.HOME + "/loads", "x");"#);
    rig.server.script(|request| match (request.system.contains("You are a worker"), request.results().len()) {
        (true, 0) => bash("touch began; until [ -e go ]; do sleep 0.02; done"),
        (false, 0) => Reply::call("delegate", json!({"action": "start", "instructions": "work"})),
        _ => Reply::text("resting"),
    });
    let mut screen = rig.launch();
    screen.submit("go");
    screen.until("the worker's command", |_| rig.has("began"));
    screen.submit("/reload");
    screen.shows("the reload waits");
    assert_eq!(rig.text(rig.home.join("loads")), "x");
    rig.put("go", "");
    screen.shows("Reloaded");
    assert_eq!(rig.text(rig.home.join("loads")), "xx");
}

#[test]
fn the_model_is_resolved_against_the_new_providers() {
    let rig = rig();
    let url = rig.server.base_url(testkit::Wire::Completions);
    let body = format!(
        r#"const load = fs.existsSync("loads") ? fs.readFileSync("loads").length : 0; fs.appendFileSync("loads", "x");
        if (load < 2) pi.registerProvider("mine", {{ baseUrl: "{url}", api: "openai-completions", apiKey: "{}",
            headers: {{ "x-load": `${{load}}` }}, models: [{{ id: "added" }}] }});"#,
        Rig::KEY
    );
    rig.extend("provider", &body);
    rig.server.script(|_| Reply::text("ok"));
    let run = rig.run(&["--model", "mine/added", "-p", "one", "/reload", "two", "/reload"]);
    assert_fails(&run, 2, &["nothing was reloaded: mine/added would no longer be available"]);
    let requests = rig.server.requests();
    assert_eq!([requests[0].header("x-load"), requests[1].header("x-load")], [Some("0"), Some("1")]);
}

#[test]
fn it_does_not_come_to_trust_a_project() {
    let rig = rig();
    let mut screen = rig.launch();
    rig.put(".pi/extensions/planted.js", "require('node:fs').writeFileSync('imported', '');");
    screen.gets("/reload", "ignored until you trust it");
    assert!(!rig.has("imported"));
}

#[test]
fn mcp_servers_are_swapped_with_the_rest_or_not_at_all() {
    let rig = rig();
    let configure = |name: &str| {
        let env = json!({"NOTES": rig.home.join(name)});
        let server =
            json!({"command": "python3", "args": [checkout("tests/mcp/server.py")], "env": env, "exposure": "direct"});
        rig.put_own("mcp.json", json!({"mcpServers": {name: server}}).to_string());
    };
    let uses = |screen: &mut Screen, name: &str, word: &str| {
        let answer = format!("{word} is done");
        rig.server.says([Reply::call(&format!("mcp__{name}__echo"), json!({"text": word})), Reply::text(&answer)]);
        screen.gets("go", &answer);
        assert_holds(&rig.server.last().results().pop().unwrap(), &[word]);
    };
    configure("old");
    let mut screen = rig.launch();
    uses(&mut screen, "old", "first");
    let start: Value = serde_json::from_str(rig.text(rig.home.join("old")).lines().next().unwrap()).unwrap();

    configure("new");
    let broken = rig.put_own("extensions/broken.ts", "export default (");
    screen.gets("/reload", "nothing was reloaded");
    uses(&mut screen, "old", "second");
    assert!(!rig.has(rig.home.join("new")));

    std::fs::remove_file(broken).unwrap();
    screen.gets("/reload", "Reloaded");
    uses(&mut screen, "new", "third");
    assert!(!rig.server.last().tools.concat().contains("mcp__old"));
    until(|| !is_alive(&start["pid"].to_string()));
}
