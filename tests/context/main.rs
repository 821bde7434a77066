//! Long sessions, end to end: pruning, compaction, recovery, branches and undo.

mod branches;
mod compaction;
mod recovery;
mod undo;
mod windows;

use serde_json::{Value, json};
use testkit::stage::bash;
use testkit::{Reply, Request, Rig, Wire};

const PI: &str = env!("CARGO_BIN_EXE_pi");

fn rig_with_window(wire: Wire, tokens: u64) -> Rig {
    let rig = Rig::new(PI, wire);
    rig.configure(wire, json!({"contextWindow": tokens, "maxTokens": 1000}));
    rig.settings(json!({"retry": {"baseDelayMs": 1}}));
    rig
}

fn overflow() -> Reply {
    Reply::error(400, "prompt is too long")
}

fn asks_for_summary(request: &Request) -> bool {
    request.user_texts().last().is_some_and(|text| text.contains("Write notes from which"))
}

fn summaries(rig: &Rig) -> Vec<Request> {
    rig.server.requests().into_iter().filter(asks_for_summary).collect()
}

/// A model that refuses a request over `max_bytes`, answers for a summary with `summary`, and otherwise with `steps`.
fn script(rig: &Rig, max_bytes: usize, summary: Reply, steps: impl IntoIterator<Item = Reply>) {
    let mut steps = steps.into_iter().collect::<Vec<_>>().into_iter();
    rig.server.script(move |request| match request.raw.len() {
        size if size > max_bytes => overflow(),
        _ if asks_for_summary(request) => summary.clone(),
        _ => steps.next().unwrap_or_else(|| Reply::text("done")),
    });
}

/// Steps whose bulk is in the model's own words, which pruning cannot shrink.
fn talkative(count: usize) -> impl Iterator<Item = Reply> {
    (0..count).map(|step| {
        Reply::text(&format!("step {step} ").repeat(400)).and_call("bash", json!({"command": "true"})).chunk(999)
    })
}

fn of_type<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["type"] == kind).collect()
}
