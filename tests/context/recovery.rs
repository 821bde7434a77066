//! What follows a failed reply: a retry, another model, or a smaller request.

use coding_agent::api::{Command, Queue};

use crate::branches::{open, settle};
use crate::*;

fn with_spares(fallbacks: &[&str]) -> Rig {
    let rig = Rig::new(PI, Wire::Completions);
    let path = rig.agent_dir.join("models.json");
    let mut file: Value = serde_json::from_slice(&rig.bytes(&path)).unwrap();
    file["providers"]["test"]["models"] = json!([{"id": "m"}, {"id": "second"}, {"id": "third"}]);
    rig.put(path, file.to_string());
    rig.settings(json!({"fallbackModels": fallbacks, "retry": {"baseDelayMs": 1, "maxRetries": 1}}));
    rig
}

fn models(rig: &Rig) -> Vec<String> {
    rig.server.requests().into_iter().map(|request| request.model).collect()
}

#[test]
fn only_an_overflow_compacts_and_then_the_request_is_tried_once_more() {
    let too_large = r#"{"error": {"type": "exceed_context_size_error", "message": "no"}}"#;
    for (failure, compactions, requests) in [
        (Reply::error(429, "too many tokens"), 0, 4),
        (Reply::body(400, ""), 0, 1),
        (Reply::body(400, too_large), 1, 3),
    ] {
        let rig = rig_with_window(Wire::Completions, 100_000);
        rig.run(&["-p", "one", "two"]).ok();
        rig.server
            .script(move |request| if asks_for_summary(request) { Reply::text("notes") } else { failure.clone() });
        assert_eq!(rig.run(&["-c", "-p", "three"]).code, 1);
        assert_eq!((summaries(&rig).len(), rig.server.requests().len() - 2), (compactions, requests));
    }
}

#[test]
fn a_prompt_that_alone_overflows_does_not_brick_the_session() {
    let rig = rig_with_window(Wire::Completions, 16_000);
    script(&rig, 64_000, Reply::text("notes"), []);
    assert_eq!(rig.run(&["-p", &"word ".repeat(20_000)]).code, 1);
    assert_eq!(rig.run(&["-c", "-p", "something short"]).ok().out, "done\n");
}

#[test]
fn a_server_that_refuses_any_size_is_asked_for_one_summary() {
    let rig = rig_with_window(Wire::Completions, 100_000);
    rig.run(&["-p", "one", "two"]).ok();
    script(&rig, 0, Reply::text("notes"), []);
    assert_eq!((rig.run(&["-c", "-p", "three"]).code, summaries(&rig).len()), (1, 1));
}

#[test]
fn compaction_can_be_switched_off() {
    let rig = rig_with_window(Wire::Completions, 8000);
    rig.settings(json!({"compaction": {"enabled": false}}));
    script(&rig, 32_000, Reply::text("notes"), talkative(20));
    assert!(rig.run(&["-p", "go"]).code == 1 && summaries(&rig).is_empty());
}

#[test]
fn a_spent_quota_and_a_lasting_outage_each_move_to_the_next_model() {
    let rig = with_spares(&["test/m", "test/second", "test/third"]);
    rig.server.script(|request| match request.model.as_str() {
        "m" => Reply::error(402, "pay"),
        "second" => Reply::error(503, "down"),
        _ => Reply::text("third"),
    });
    let run = rig.run(&["-p", "go"]).ok();
    assert!(run.out == "third\n" && run.err.contains("test/second in place of test/m"), "{run:?}");
    assert_eq!(models(&rig), ["m", "second", "second", "third"]);

    rig.server.says([Reply::text("back")]);
    rig.run(&["-c", "-p", "again"]).ok();
    assert_eq!(rig.server.last().model, "m");
}

#[test]
fn fallbacks_run_out_and_are_not_for_a_refused_key() {
    for (status, tried) in [(402, &["m", "second"][..]), (401, &["m"])] {
        let rig = with_spares(&["test/missing", "test/second"]);
        rig.server.says([Reply::error(status, "no")]);
        let run = rig.run(&["-p", "go"]);
        assert!(run.code == 1 && run.err.contains("test/missing"), "{run:?}");
        assert_eq!(models(&rig), tried);
    }
}

#[test]
fn a_request_over_the_allowance_moves_to_another_model_or_else_is_summarised_in_pieces() {
    for (fallbacks, last_model) in [(&["test/second"][..], "second"), (&[], "m")] {
        let rig = with_spares(fallbacks);
        script(&rig, usize::MAX, Reply::text("notes"), talkative(50));
        rig.run(&["-p", "go"]).ok();
        rig.server.script(|request| match request.raw.len() {
            100_000.. if request.model == "m" => Reply::error(429, "Request too large for m on tokens per min (TPM)"),
            _ if asks_for_summary(request) => Reply::text("the model's own notes"),
            _ => Reply::text("through"),
        });
        assert_eq!(rig.run(&["-c", "-p", "more"]).ok().out, "through\n");
        let last = rig.server.last();
        assert_eq!(last.model, last_model);
        assert_eq!(last.user_texts().concat().contains("the model's own notes"), fallbacks.is_empty());
    }
}

#[test]
fn an_allowance_that_refuses_any_size_costs_no_history() {
    let rig = with_spares(&[]);
    script(&rig, usize::MAX, Reply::text("notes"), talkative(50));
    rig.run(&["-p", "go"]).ok();
    rig.server.says([Reply::error(429, "Request too large for m on tokens per min (TPM)")]);
    let run = rig.run(&["-c", "-p", "more"]);
    assert!(run.code == 1 && run.err.contains("fewer tokens a minute"), "{run:?}");
    rig.server.says([Reply::text("through")]);
    rig.run(&["-c", "-p", "again"]).ok();
    assert!(rig.server.last().assistant_texts()[0].starts_with("step 0"));
}

#[tokio::test]
async fn a_compaction_that_is_not_kept_is_still_paid_for() {
    const TOKENS: u64 = 1_000_000;

    let rig = with_spares(&[]);
    script(&rig, usize::MAX, Reply::text("notes"), talkative(50));
    rig.run(&["-p", "go"]).ok();
    rig.server.script(|request| match asks_for_summary(request) {
        true => bash("true").usage(TOKENS, 0, 1),
        false => Reply::error(429, "Request too large for m on tokens per min (TPM)"),
    });
    let events = rig.run(&["-c", "--mode", "json", "more"]).events();
    assert!(of_type(&events, "compaction_end")[0]["result"].is_null());
    assert_eq!(summaries(&rig).len(), 1);
    assert_eq!(open(&rig).await.status().await.unwrap().usage.input / TOKENS, 1);
}

#[tokio::test]
async fn steering_behind_a_failed_run_still_lands_one_at_a_time() {
    let rig = rig_with_window(Wire::Completions, 100_000);
    rig.run(&["-p", "first"]).ok();
    rig.server.says([Reply::error(400, "no"), Reply::text("done")]);
    let session = open(&rig).await;
    for text in ["a", "b", "c"] {
        session.send(Command::Enqueue(Queue::Steering, text.into())).await.unwrap();
    }
    settle(&session, Command::Prompt("go".into())).await;
    let last_words = |request: &Request| request.user_texts().concat().pop().unwrap();
    assert_eq!(rig.server.requests()[1..].iter().map(last_words).collect::<String>(), "abc");
}
