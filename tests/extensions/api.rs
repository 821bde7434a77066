//! The parts of upstream's API that its examples leave out. Each works, or the user hears that it does not.

use crate::site::*;

/// What the user is told when a command with this body runs after one prompt.
fn told_by(body: &str) -> String {
    let rig = rig();
    let say = "const say = (...all) => ctx.ui.notify(JSON.stringify(all));";
    rig.extend("probe", &format!(r#"pi.registerCommand("probe", {{ async handler(_, ctx) {{ {say} {body} }} }});"#));
    rig.prompts(&["go", "/probe"]).err
}

#[test]
fn each_missing_part_is_named_once() {
    let told = told_by(
        r#"const { SessionManager } = require("@earendil-works/pi-coding-agent");
        const uses = [pi.getSettings, pi.appendUsage, pi.appendUsage, pi.getMcpServers, ctx.sessionManager.getHeader,
            () => ctx.scopedModels, ctx.modelRegistry.getApiKeyAndHeaders, () => SessionManager.create(),
            () => pi.registerProvider("late", {})];
        for (const use of uses) try { use() } catch (error) { say(error.message) }"#,
    );
    let names = "pi.getSettings() pi.appendUsage() pi.getMcpServers() ctx.sessionManager.getHeader() ctx.scopedModels \
                 ctx.modelRegistry.getApiKeyAndHeaders() SessionManager.create() pi.registerProvider()";
    for name in names.split(' ') {
        assert_eq!(told.matches(&format!("probe.ts uses {name}")).count(), 1, "{name} in {told}");
    }
    assert_holds(&told, &["pi.getSettings() is not available"]);
    assert!(!told.contains("not a function"), "{told}");
}

#[test]
fn an_answer_that_has_no_effect_is_reported() {
    let rig = rig();
    let body = r#"pi.on("user_bash", () => {}); pi.on("project_trust", () => {});
        pi.on("turn_end", () => ({ continue: true }));
        pi.on("before_agent_start", (event) => { event.systemPromptOptions.selectedTools.pop() });
        pi.on("context", () => ({ messages: [{ role: "nobody" }] }));
        pi.on("tool_result", () => ({ content: [{ type: "film" }] }));"#;
    rig.extend("odd", body);
    rig.server.says([bash("true"), Reply::text("done")]);
    let told = [
        "the event user_bash and the event project_trust",
        "`continue` in an answer to turn_end",
        "systemPromptOptions.selectedTools",
        "context: `messages` in its answer is malformed",
        "tool_result: its answer is malformed",
    ];
    assert_holds(&rig.run(&["-p", "go"]).ok().err, &told);
}

#[test]
fn a_hidden_tool_is_not_offered_and_registering_one_so_withdraws_it() {
    let rig = rig();
    let body = r#"const add = (name, exposure, execute) => pi.registerTool({ name, exposure, execute, parameters: Type.Object({}) });
        add("never", "hidden");
        add("once", "direct", () => { add("once", "hidden"); return said("gone") });"#;
    rig.extend("shy", body);
    rig.server.says([Reply::call("once", json!({})), Reply::text("done"), Reply::text("done")]);
    rig.run(&["-p", "go", "again"]).ok();
    let [first, last] = [&rig.server.requests()[0], &rig.server.last()].map(|it| it.body["tools"].to_string());
    assert!(first.contains(r#""once""#) && !first.contains(r#""never""#) && !last.contains(r#""once""#));
}

#[test]
fn additions_to_the_system_prompt_arrive_and_do_not_pile_up() {
    let rig = rig();
    let body = r#"pi.on("before_agent_start", ({ systemPromptOptions: options }, ctx) => {
        options.promptGuidelines.push("Mind the gap.");
        options.appendSystemPrompt += "Last words.";
        return { systemPrompt: `${ctx.getSystemPrompt()} Arr.` };
    });"#;
    rig.extend("adds", body);
    rig.prompts(&["one", "two"]);
    let sent = rig.server.last().body.to_string();
    assert_eq!(["- Mind the gap.", "Last words.", "Arr."].map(|text| sent.matches(text).count()), [1; 3]);
}

#[test]
fn a_message_sent_during_a_run_steers_it_unless_it_says_otherwise() {
    for (options, requests) in [("{}", 2), ("{ deliverAs: 'followUp' }", 2), ("{ triggerTurn: false }", 1)] {
        let rig = rig();
        let send = format!("pi.sendMessage({{ customType: 'note', content: 'and this' }}, {options})");
        rig.extend("sends", &format!("const stop = pi.on('turn_end', () => {{ stop(); {send} }});"));
        rig.prompts(&["go"]);
        assert_eq!(rig.server.requests().len(), requests, "{options}");
    }
}

#[test]
fn an_update_has_the_message_so_far_and_the_end_says_how_it_came() {
    let rig = rig();
    let body = r#"let text; pi.on("message_update", ({ message }) => { text = message.content[0].text });
        pi.on("agent_settled", ({ aborted }, ctx) => ctx.ui.notify(`saw ${text} ${aborted}`));"#;
    rig.extend("watches", body);
    rig.server.says([Reply::text("in several pieces").chunk(3)]);
    assert_holds(&rig.run(&["-p", "go"]).ok().err, &["saw in several pieces false"]);
}

#[test]
fn exec_reports_each_way_that_a_program_ends() {
    let told = told_by(
        r#"const sh = (script, options) => pi.exec("sh", ["-c", script], options);
        const runs = [sh("printf a; exit 3"), sh("exec sleep 60", { timeout: 1 }), sh("exec yes", { maxBuffer: 1 }),
            sh("printf b; sleep 600 &"), pi.exec("no-such-program", [], { signal: AbortSignal.abort() })];
        const [failed, late, long, parent, absent] = await Promise.all(runs);
        say(failed.stdout, failed.code, late.code, late.killed, long.stdout, long.truncated, parent.stdout, absent.code);"#,
    );
    assert_holds(&told, &[r#"["a",3,143,true,"y",true,"b",1]"#]);
}

#[test]
fn the_tree_the_tools_and_the_theme_read_as_upstreams_do() {
    let told = told_by(
        r#"const { sessionManager: session, ui: { theme } } = ctx, [root] = session.getEntries();
        pi.setLabel(root.id, "start");
        const depth = (node) => 1 + (node.children[0] ? depth(node.children[0]) : 0), [tree] = session.getTree();
        say(tree.label, depth(tree) === session.buildContextEntries().length, pi.getAllTools()[0].sourceInfo.source,
            theme.style("a", { bold: true }) + theme.getFgAnsi("red") + theme.fg("red", "b"));"#,
    );
    assert_holds(&told, &[r#"["start",true,"builtin","ab"]"#]);
}

#[test]
fn a_built_in_tool_keeps_to_the_folder_and_the_prefix_that_it_was_made_with() {
    let rig = rig();
    rig.put("inner/only-here", "");
    let body = r#"const { createBashTool, createLsTool } = require("@earendil-works/pi-coding-agent");
        pi.registerTool(createLsTool(`${process.cwd()}/inner`));
        pi.registerTool(createBashTool(process.cwd(), { commandPrefix: "WORD=set" }));"#;
    rig.extend("moved", body);
    let results = rig.results(&["--tools", "ls,bash"], [Reply::call("ls", json!({})), bash("echo $WORD")]);
    assert_holds(&results[0], &["only-here"]);
    assert_eq!(results[1].trim(), "set");
}

#[test]
fn messages_sent_as_the_run_starts_go_with_its_first_request() {
    let rig = rig();
    let send = r#"for (const content of ["a note", "one more"]) pi.sendMessage({ customType: "x", content });"#;
    rig.extend("early", &format!(r#"pi.on("agent_start", () => {{ {send} }});"#));
    rig.server.says([Reply::text("the answer"), Reply::text("a second answer")]);
    assert_eq!(rig.run(&["-p", "go"]).ok().out, "the answer\n");
    assert_holds(&rig.heard(), &["a note", "one more"]);
}

#[test]
fn the_details_of_a_message_are_stored_and_kept_from_the_model() {
    let rig = rig();
    let message = "{ customType: 'x', content: 'a note', details: { mark: 'only-stored' } }";
    let recall = "ctx.ui.notify(JSON.stringify(ctx.sessionManager.getEntries()))";
    rig.extend("noting", &format!("pi.on('before_agent_start', () => ({{ message: {message} }}));"));
    rig.extend("recalling", &format!("pi.registerCommand('recall', {{ handler: async (_, ctx) => {recall} }});"));
    rig.run(&["-p", "go"]).ok();
    assert!(rig.heard().contains("a note") && !rig.heard().contains("only-stored"));
    assert_holds(&rig.run(&["-c", "-p", "/recall"]).ok().err, &[r#""details":{"mark":"only-stored"}"#]);
}

#[test]
fn a_key_in_what_an_extension_stores_is_masked() {
    let rig = rig();
    let message = format!("{{ customType: 'x', content: 'key {0}', details: ['{0}'] }}", Rig::KEY);
    let store = format!("const message = {message}; pi.sendMessage(message); pi.appendEntry('x', message);");
    let recall =
        "ctx.ui.notify(`(${JSON.stringify(ctx.sessionManager.getEntries()).split('[masked]').length - 1} masks)`)";
    rig.extend("storing", &format!("pi.on('before_agent_start', () => {{ {store} return {{ message }}; }});"));
    rig.extend("recalling", &format!("pi.registerCommand('recall', {{ handler: async (_, ctx) => {recall} }});"));
    rig.run(&["-p", "go"]).ok();
    rig.extend(
        "prompting",
        &format!("pi.registerCommand('say', {{ handler: () => pi.sendUserMessage('{}') }});", Rig::KEY),
    );
    assert_holds(&rig.run(&["-c", "-p", "/recall"]).ok().err, &["(6 masks)"]);
    rig.run(&["-p", "/say"]).ok();
    assert!(rig.server.last().user_texts().contains(&"[masked]".into()) && !rig.heard().contains(Rig::KEY));
}

#[test]
fn completions_may_be_awaited_and_one_that_throws_is_reported_once() {
    let rig = rig();
    let body = r#"const handler = () => {};
        pi.registerCommand("ship", { handler, getArgumentCompletions: async (typed) => {
            if (typed.startsWith("x")) throw new Error("no such port");
            return [{ value: `${typed}-7`, label: "Oslo", description: "by sea" }];
        } });
        pi.registerCommand("trust", { handler, getArgumentCompletions: () => [{ value: "never" }] });"#;
    rig.extend("ship", body);
    let mut screen = rig.launch();
    screen.write("/ship x");
    screen.shows("no such port");
    screen.write("y");
    screen.shows("> /ship xy");
    screen.write("\x15/ship to dock");
    screen.shows("→ to dock-7  Oslo · by sea");
    assert_eq!(screen.text().matches("no such port").count(), 1);
    screen.write("\x15/trust ");
    screen.shows("→ yes");
}

#[test]
fn a_completion_is_masked_and_displaces_what_was_typed_only_when_chosen() {
    let rig = rig();
    let body = r#"pi.registerCommand("ship", {
        handler: (args, ctx) => ctx.ui.notify(`shipped ${args}.`),
        getArgumentCompletions: (typed) =>
            typed.endsWith("!") ? new Promise(() => {}) : [{ value: "staging", description: "KEY" }, { value: "prod" }],
    });"#;
    rig.extend("ship", &body.replace("KEY", testkit::Rig::KEY));
    let mut screen = rig.launch();
    screen.write("/ship prod --force");
    screen.shows("→ staging  [masked]");
    screen.submit("");
    screen.shows("shipped prod --force.");

    screen.write("/ship y");
    screen.shows("→ staging");
    screen.write("!\t");
    screen.shows("> /ship y!");
    screen.submit("");
    screen.submit("");
    screen.shows("shipped y!.");

    screen.write("/ship x");
    screen.shows("→ staging");
    screen.write("!\x1b[B");
    screen.shows("→ prod");
    screen.submit("");
    screen.shows("> /ship prod");
}
