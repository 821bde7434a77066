//! What happens as a conversation outgrows its window.

use crate::*;

fn said(rig: &Rig) -> String {
    rig.server.last().user_texts().join("\n")
}

#[test]
fn old_results_are_pruned_in_batches_before_anything_is_summarised() {
    let rig = rig_with_window(Wire::Completions, 32_000);
    script(&rig, 128_000, Reply::text("notes"), (0..40).map(|step| bash(&format!("echo mark-{step}; seq 1500"))));
    rig.run(&["-p", "go"]).ok();
    let requests = rig.server.requests();
    let rewrites = requests.windows(2).filter(|pair| !pair[1].history().starts_with(&pair[0].history())).count();
    assert!((1..=5).contains(&rewrites) && summaries(&rig).is_empty(), "{rewrites}");
    assert!(!requests[0].tools.contains(&"recall".into()));

    let stub = rig.server.last().results().remove(0);
    let id = stub.split('"').nth(1).unwrap();
    rig.server.says([Reply::call("recall", json!({"id": id})), Reply::text("done")]);
    rig.run(&["-c", "-p", "again"]).ok();
    assert!(rig.server.last().history().starts_with(&requests.last().unwrap().history()));
    assert!(rig.server.last().results().pop().unwrap().starts_with("mark-0\n1\n2\n"));
}

#[test]
fn large_results_in_a_small_window_are_cut_before_they_are_sent() {
    for wire in Wire::ALL {
        let rig = rig_with_window(wire, 8000);
        let big = json!({"command": "echo first; seq 6000; echo last"});
        let three = bash("echo first; seq 6000; echo last").and_call("bash", big.clone()).and_call("bash", big);
        script(&rig, 32_000, Reply::text("notes"), [three.clone().usage(0, 0, 0), three.usage(0, 0, 0)]);
        rig.run(&["-p", "go"]).ok();
        assert!(rig.server.requests().iter().all(|request| request.raw.len() <= 32_000));
        let result = rig.server.last().results().pop().unwrap();
        assert!(result.starts_with("first") && result.contains("last") && result.contains("recall"), "{result}");
    }
}

#[test]
fn code_carries_the_task_over_whatever_becomes_of_the_summary() {
    let request = "Port the parser.\nKeep  this spacing, 你好.";
    for (summary, is_kept) in [
        (Reply::text("THE-SUMMARY: the task is something else"), true),
        (Reply::text("THE-SUMMARY, cut of").truncated(), false),
        (Reply::text("").thinking("THE-SUMMARY"), false),
        (Reply::text("THE-SUMMARY").and_call("bash", json!({"command": "touch ran"})), false),
        (Reply::error(500, "THE-SUMMARY"), false),
    ] {
        let rig = rig_with_window(Wire::Anthropic, 16_000);
        rig.put("AGENTS.md", "project-rule");
        rig.run(&["-p", "Never touch vendor/. Now say hello."]).ok();
        let first = [
            Reply::call("write", json!({"path": "made.rs", "content": "x"})),
            bash("echo broken-test; exit 3"),
            bash("test -e ok"),
            bash("touch ok by-command.rs"),
            bash("test -e ok"),
        ];
        script(&rig, 64_000, summary, first.into_iter().chain(talkative(40)));
        let run = rig.run(&["-c", "-p", request]).ok();
        let said = said(&rig);
        for part in [request, "Never touch vendor/.", "made.rs", "by-command.rs, ", "broken-test"] {
            assert!(said.contains(part), "{part} is not in {said}");
        }
        assert!(summaries(&rig).len() > 1 && !said.contains("test -e ok:") && !rig.has("ran"));
        assert!(run.out == "done\n" && rig.server.last().system.contains("project-rule"));
        assert_eq!(
            (said.contains("THE-SUMMARY"), run.err.contains("without the model's summary")),
            (is_kept, !is_kept)
        );
    }
}

#[test]
fn instructions_from_the_middle_of_a_long_session_are_carried_over() {
    let rig = rig_with_window(Wire::Completions, 16_000);
    let padding = "blah ".repeat(200);
    let mut prompts: Vec<_> = (0..16).map(|number| format!("{number} {padding}")).collect();
    prompts[6] = format!("{padding}never touch vendor/ {padding}");
    prompts[7] = format!("{padding}. Use tabs. {padding}");
    prompts[8] = "不要修改 gen/".into();
    script(&rig, 64_000, Reply::text("notes"), []);
    rig.run(&["-p"].into_iter().chain(prompts.iter().map(String::as_str)).collect::<Vec<_>>()).ok();
    script(&rig, 64_000, Reply::text("notes"), talkative(20));
    rig.run(&["-c", "-p", "go"]).ok();
    for rule in ["never touch vendor/", "Use tabs.", "不要修改 gen/"] {
        assert!(said(&rig).contains(rule), "{rule} is not in {}", said(&rig));
    }
}

#[test]
fn a_request_that_is_taken_up_after_a_failure_stays_word_for_word() {
    let rig = rig_with_window(Wire::Completions, 16_000);
    let request: String = (0..300).map(|number| format!("part{number};")).collect();
    script(&rig, 64_000, Reply::text("notes"), [Reply::error(400, "no")].into_iter().chain(talkative(30)));
    assert_eq!(rig.run(&["-p", &request]).code, 1);
    rig.run(&["-c", "-p", "go on"]).ok();
    assert!(summaries(&rig).len() > 1 && said(&rig).split_once("not yet finished").unwrap().1.contains(&request));
}

#[test]
fn a_summary_is_asked_for_on_top_of_the_cached_prefix_and_is_paid_for_once() {
    let rig = rig_with_window(Wire::Responses, 32_000);
    script(&rig, 128_000, Reply::text("notes").usage(777, 0, 7), talkative(30));
    let events = rig.run(&["--mode", "json", "go"]).ok().events();
    let requests = rig.server.requests();
    let at = requests.iter().position(asks_for_summary).unwrap();
    assert!(
        requests[at].history().starts_with(&requests[at - 1].history()) && requests[at].tools == requests[at - 1].tools
    );
    let ends = of_type(&events, "compaction_end");
    assert_eq!((of_type(&events, "compaction_start").len(), ends.len()), (1, 1));
    assert_eq!((&ends[0]["reason"], &ends[0]["result"]["usage"]["input"]), (&json!("threshold"), &json!(777)));
}

#[test]
fn a_count_from_before_a_compaction_does_not_start_another() {
    let rig = rig_with_window(Wire::Completions, 100_000);
    rig.run(&["-p", &"one ".repeat(20_000), "two"]).ok();
    let steps = [bash("true").usage(95_000, 0, 5), bash("true").usage(0, 0, 0), bash("true").usage(0, 0, 0)];
    script(&rig, usize::MAX, Reply::text("notes"), steps);
    rig.run(&["-c", "-p", "three"]).ok();
    assert_eq!(summaries(&rig).len(), 1);
}

#[test]
fn instructions_that_fill_the_window_are_explained_and_cause_no_loop() {
    let rig = rig_with_window(Wire::Completions, 8000);
    rig.put("AGENTS.md", "rule ".repeat(4000));
    script(&rig, usize::MAX, Reply::text("notes"), (0..8).map(|_| bash("true")));
    let run = rig.run(&["-p", "go"]).ok();
    assert!(run.err.matches("frees too little").count() == 1 && summaries(&rig).len() <= 1, "{run:?}");
}

#[test]
fn a_history_whose_reasoning_is_refused_is_summarised_from_its_transcript() {
    let rig = rig_with_window(Wire::Anthropic, 32_000);
    let mut steps = talkative(30);
    rig.server.script(move |request| match asks_for_summary(request) {
        true if request.tools.is_empty() => Reply::text("THE-SUMMARY"),
        true => Reply::error(400, "Invalid `signature` in `thinking` block"),
        false => steps.next().map_or_else(|| Reply::text("done"), |step| step.thinking("hm")),
    });
    rig.run(&["-p", "go"]).ok();
    assert!(said(&rig).contains("THE-SUMMARY"));
}

#[test]
fn a_history_over_the_real_window_is_summarised_in_pieces() {
    let rig = rig_with_window(Wire::Gemini, 1_000_000);
    script(&rig, usize::MAX, Reply::text("notes"), talkative(40));
    rig.run(&["-p", "old"]).ok();
    script(&rig, 30_000, Reply::text("notes"), []);
    assert_eq!(rig.run(&["-c", "-p", "new"]).ok().out, "done\n");
    let read: String =
        summaries(&rig).iter().filter(|request| request.raw.len() <= 30_000).flat_map(Request::user_texts).collect();
    assert!(read.contains("step 0 ") && read.contains("step 25 ") && said(&rig).ends_with("new"));
}

#[test]
fn the_user_can_compact_with_a_focus_and_the_model_can_search_what_went() {
    let rig = rig_with_window(Wire::Completions, 100_000);
    script(
        &rig,
        usize::MAX,
        Reply::text("notes"),
        [bash("echo the Zebra port is $((6*7))00")].into_iter().chain(talkative(3)),
    );
    rig.run(&["-p", "one", "two", "/compact the parser"]).ok();
    assert!(asks_for_summary(&rig.server.last()) && said(&rig).ends_with("the parser"));

    rig.server.says([Reply::call("recall", json!({"query": "4200 zebra"})), Reply::text("done")]);
    rig.run(&["-c", "-p", "which port?"]).ok();
    assert!(matches!(rig.server.last().results().as_slice(), [only] if only.contains("Zebra port is 4200")));
}

#[test]
fn a_compaction_that_is_cancelled_changes_nothing() {
    let rig = rig_with_window(Wire::Completions, 100_000);
    script(&rig, usize::MAX, Reply::text("never").cut_after(1).hang(), talkative(3));
    rig.run(&["-p", "one", "two"]).ok();
    let child = rig.command(&["-c", "--mode", "json", "/compact"]).spawn().unwrap();
    testkit::until(|| !summaries(&rig).is_empty());
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT).unwrap();
    let run = testkit::Run::wait(child);
    assert_eq!((run.code, &of_type(&run.events(), "compaction_end")[0]["aborted"]), (130, &json!(true)));
    rig.run(&["-c", "-p", "three"]).ok();
    assert_eq!(rig.server.last().user_texts(), ["one", "two", "three"]);
}

#[test]
fn a_resumed_session_does_not_overwrite_a_change_to_what_was_attached_or_compacted_away() {
    for is_attached in [true, false] {
        let rig = rig_with_window(Wire::Completions, 8000);
        rig.put("f", "old");
        if is_attached {
            rig.run(&["-p", "@f", "look"]).ok();
        } else {
            let long = || Reply::text(&"word ".repeat(1200));
            rig.server.says([Reply::call("read", json!({"path": "f"})), long(), long(), long(), Reply::text("notes")]);
            rig.run(&["-p", "look", "two", "three", "/compact"]).ok();
        }
        rig.put("f", "mine");
        rig.server.says([Reply::call("write", json!({"path": "f", "content": "new"})), Reply::text("done")]);
        rig.run(&["-c", "-p", "write"]).ok();
        assert_eq!(rig.server.last().results().len(), 1, "the read is out of sight");
        assert_eq!(rig.bytes("f"), b"mine");
    }
}

#[test]
fn a_long_session_that_has_let_its_past_go_still_counts_it_and_can_give_it_back() {
    let rig = rig_with_window(Wire::Completions, 1_000_000);
    rig.settings(json!({"compaction": {"keepRecentTokens": 1}}));
    let many =
        (0..600).fold(Reply::text("reading"), |reply, at| reply.and_call("find", json!({"pattern": format!("{at}")})));
    script(&rig, usize::MAX, Reply::text("notes"), [many]);
    let mut pi = testkit::Driver::start(rig.command(&["--mode", "rpc"]));
    let mut ask = |command: Value| {
        let (is_prompt, id) = (command["type"] == "prompt", pi.post(command));
        _ = is_prompt.then(|| pi.expect(|event| event["type"] == "agent_settled"));
        pi.response(id)["data"].take()
    };
    for command in [json!({"type": "prompt", "message": "first"}), json!({"type": "prompt", "message": "second"})] {
        ask(command);
    }
    ask(json!({"type": "compact"}));
    ask(json!({"type": "prompt", "message": "third"}));
    assert_eq!(ask(json!({"type": "get_session_stats"}))["tokens"]["total"], 15 * rig.server.requests().len());
    assert_eq!(ask(json!({"type": "get_fork_messages"}))["messages"][0]["text"], "first");
    assert!(rig.server.last().results().is_empty());
}
