//! How soon the screen answers a key.

use std::time::{Duration, Instant};

use fastrand::Rng;
use pirs_testkit::Rig;
use serde_json::json;

use crate::timing::{RUNS, median, report};
use crate::work::words;

pub(crate) fn frames(rig: &Rig, entries: usize, rng: &mut Rng) {
    let stamp = "2026-01-01T00:00:00Z";
    let mut file =
        json!({"type": "session", "version": 3, "id": "long", "timestamp": stamp, "cwd": rig.repo}).to_string();
    for number in 0..entries {
        let content = json!([{"type": "text", "text": format!("{} `code` **{}**", words(rng, 40), words(rng, 3))}]);
        let message = match number % 2 {
            0 => json!({"role": "user", "content": content}),
            _ => {
                json!({"role": "assistant", "content": content, "api": "openai-completions", "provider": "test", "model": "m", "stopReason": "stop", "usage": {}, "timestamp": 0})
            }
        };
        let parent = number.checked_sub(1).map(|before| before.to_string());
        let entry = json!({"type": "message", "id": number.to_string(), "parentId": parent, "timestamp": stamp, "message": message});
        file += &format!("\n{entry}");
    }
    rig.put("long.jsonl", file);
    let mut screen = rig.screen(&["--session", "long.jsonl"], 120, 40);
    screen.shows("ctx ");
    let mut time = |keys: [&str; 2]| median((0..99).map(|count| screen.time_frame(keys[count % 2])).collect());
    report(&format!("From a key to its frame, with {entries} entries"), time(["a", "b"]));
    report("The same for a key that scrolls", time(["\x1b[5~", "\x1b[6~"]));
}

pub(crate) fn completion(rig: &Rig, files: usize, rng: &mut Rng) {
    (0..files)
        .for_each(|number| _ = rig.put(format!("{}/{}/{}{number}.rs", number % 50, number % 4000, words(rng, 1)), ""));
    let mut screen = rig.screen(&[], 120, 40);
    screen.shows("ctx ");
    let mut find = |number: usize| {
        let started = Instant::now();
        screen.write(&format!("\x15@{number}r"));
        screen.shows(&format!("{number}.rs"));
        started.elapsed()
    };
    report(&format!("The first `@` completion in a tree of {files} files"), find(files - 1));
    std::thread::sleep(Duration::from_secs(3));
    report("A later one", median((0..RUNS).map(|_| find(rng.usize(files / 2..files))).collect()));
}
