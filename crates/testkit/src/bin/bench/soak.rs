//! One process and one session for a great many prompts, in which the model reads, writes, runs commands and compacts.

use std::time::Instant;

use fastrand::Rng;
use pirs_testkit::stage::bash;
use pirs_testkit::{Driver, Reply, Rig, Wire};
use serde_json::json;

use crate::timing::{descriptors, megabytes};
use crate::work::words;

const SAMPLES: usize = 5;

pub(crate) fn one_process(rig: &Rig, prompts: usize, rng: &mut Rng) {
    rig.configure(Wire::Completions, json!({"contextWindow": 40_000}));
    rig.settings(json!({"compaction": {"keepRecentTokens": 2000}}));
    let (mut model, mut requests) = (rng.fork(), 0);
    rig.put("notes", "");
    rig.server.script(move |request| {
        requests += 1;
        let is_fresh = request.history().last().is_some_and(|message| message["content"] == "go");
        let reply = match model.u8(..4) {
            0 if is_fresh => bash(&format!("echo {}", words(&mut model, 100))),
            1 if is_fresh => Reply::call("read", json!({"path": "notes"})),
            2 if is_fresh => Reply::call(
                "write",
                json!({"path": format!("file-{}", requests % 20), "content": words(&mut model, 100)}),
            ),
            _ => Reply::text(&words(&mut model, 100)),
        };
        reply.chunk(200).usage(request.raw.len() as u64 / 4, 0, 150)
    });
    let mut pi = Driver::start(rig.command(&["--mode", "rpc"]));
    for sample in 1..=SAMPLES {
        let started = Instant::now();
        for _ in 0..prompts / SAMPLES {
            pi.send(json!({"type": "prompt", "message": "go"}));
            pi.expect(|event| event["type"] == "agent_settled");
            rig.server.forget_requests();
            pi.forget();
        }
        let each = started.elapsed().as_secs_f64() * 1e3 * SAMPLES as f64 / prompts as f64;
        let (memory, open) = megabytes(pi.pid(), "VmRSS").zip(descriptors(pi.pid())).expect("a soak needs Linux");
        println!(
            "| After {} prompts: memory, descriptors, and a prompt's time | {memory:.1} MB, {open}, {each:.1} ms |",
            sample * prompts / SAMPLES
        );
    }
}
