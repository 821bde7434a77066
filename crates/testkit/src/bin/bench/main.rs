//! Times a pi binary on generated work: `cargo run -p pirs-testkit --bin bench -- target/release/pi [SEED [PART]]`.

mod protocols;
mod workers;

use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use pirs_testkit::{Reply, Rig, Wire};
use serde_json::json;

const RUNS: usize = 9;
const COMMANDS: usize = 30;

fn main() -> ExitCode {
    let mut args = std::env::args().skip(1);
    let Some(Ok(binary)) = args.next().map(|path| Path::new(&path).canonicalize()) else {
        eprintln!("usage: bench BINARY [SEED [sandbox|sessions|snapshots|screen|workers|protocols]]");
        return ExitCode::from(2);
    };
    let mut rng = args.next().and_then(|seed| seed.parse().ok()).map_or_else(Rng::new, Rng::with_seed);
    let rig = || Rig::new(&binary.to_string_lossy(), Wire::Completions);
    println!("| Figure (seed {}) | ms |\n|---|---|", rng.get_seed());
    let only = args.next();
    let wants = |part| only.as_deref().is_none_or(|only| only == part);
    if wants("sandbox") {
        [0, 5000].into_iter().for_each(|entries| sandbox(&rig(), entries));
    }
    if wants("sessions") {
        sessions(&rig(), 5000, &mut rng);
    }
    if wants("snapshots") {
        snapshots(&rig(), 50_000, &mut rng);
    }
    if wants("screen") {
        [10, 20_000].into_iter().for_each(|entries| frames(&rig(), entries, &mut rng));
        completion(&rig(), 200_000, &mut rng);
    }
    if wants("workers") {
        [20, 200].into_iter().for_each(|count| workers::starts(&rig(), count));
        [20, 200].into_iter().for_each(|count| workers::crowd(&rig(), count, &mut rng));
        [10_000, 100_000].into_iter().for_each(|events| workers::recovery(&rig(), events));
    }
    if wants("protocols") {
        protocols::one_prompt(&rig().without_local_servers());
        protocols::idle_sessions(&rig().without_local_servers(), 100);
    }
    ExitCode::SUCCESS
}

fn sandbox(rig: &Rig, home_entries: usize) {
    (0..home_entries).for_each(|number| _ = rig.put(rig.home.join(format!("entry-{number}")), ""));
    rig.put(rig.home.join(".ssh/id"), "");
    let (mut on, mut off) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        on.extend(steps(rig, "workspace"));
        off.extend(steps(rig, "off"));
    }
    let added = median(on).saturating_sub(median(off));
    report(&format!("What the sandbox adds to a command, with {home_entries} entries in the home folder"), added);
}

/// The times from each request to the next, in a run of trivial commands.
fn steps(rig: &Rig, sandbox: &str) -> Vec<Duration> {
    let (arrived, arrivals) = mpsc::channel();
    rig.server.script(move |request| {
        _ = arrived.send(Instant::now());
        if request.results().len() < COMMANDS { command("true") } else { Reply::text("done") }
    });
    rig.run(&["--sandbox", sandbox, "-p", "go"]).ok();
    arrivals.try_iter().collect::<Vec<_>>().windows(2).map(|pair| pair[1] - pair[0]).collect()
}

fn sessions(rig: &Rig, count: usize, rng: &mut Rng) {
    for _ in 0..count {
        rig.server.says([Reply::text(&words(rng, 300)).chunk(4000)]);
        rig.run(&["-p", &format!("common {}", words(rng, 20))]).ok();
    }
    rig.run(&["-p", "needle"]).ok();
    for args in [&["sessions", "list"][..], &["sessions", "search", "needle"], &["sessions", "search", "common"]] {
        let run = || assert!(!rig.run(args).ok().out.is_empty());
        report(&format!("`pi {}` in {count} sessions, the first time", args.join(" ")), timed(run));
        report("The same again", typical(run));
    }
}

fn snapshots(rig: &Rig, files: usize, rng: &mut Rng) {
    let prompt = || {
        rig.server.says([command("date +%N > changed"), Reply::text("done")]);
        rig.run(&["-p", "go"]).ok();
    };
    let in_empty_tree = typical(prompt);
    (0..files)
        .for_each(|number| _ = rig.put(format!("{}/{}/{number}.txt", number % 50, number % 2000), words(rng, 200)));
    rig.git(&["add", "."]);
    rig.git(&["-c", "gc.auto=0", "commit", "--quiet", "--message=Add"]);
    // A file this new has to be read again each time, by git too.
    std::thread::sleep(Duration::from_secs(3));
    report(&format!("The first prompt in a tree of {files} files"), timed(prompt));
    // A prompt takes one snapshot before its changes and one after.
    report("A later snapshot of it", typical(prompt).saturating_sub(in_empty_tree) / 2);
    report("`git status` in it", typical(|| _ = rig.git(&["status", "--short"])));
}

fn frames(rig: &Rig, entries: usize, rng: &mut Rng) {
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

fn completion(rig: &Rig, files: usize, rng: &mut Rng) {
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

fn command(text: &str) -> Reply {
    Reply::call("bash", json!({"command": text}))
}

fn words(rng: &mut Rng, count: usize) -> String {
    let word = |_| (0..rng.usize(2..10)).map(|_| rng.lowercase()).collect::<String>();
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

fn timed(work: impl Fn()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

fn typical(work: impl Fn()) -> Duration {
    median((0..RUNS).map(|_| timed(&work)).collect())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn report(figure: &str, time: Duration) {
    println!("| {figure} | {:.2} |", time.as_secs_f64() * 1e3);
}
