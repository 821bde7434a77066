//! What delegation costs: starting a worker, running many at once, and taking up a long log.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use pirs_testkit::{Reply, Request, Rig, Run};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use crate::timing::{median, megabytes, report, typical};
use crate::work::words;

/// One after another in one session, each once the last has ended.
pub(crate) fn starts(rig: &Rig, count: usize) {
    // Each start is a round of the root's, and there are more than the default allows.
    rig.settings(json!({"workerDelegation": {"maxRounds": 0}}));
    let (timed, times) = mpsc::channel();
    let mut ordered = Instant::now();
    rig.server.script(move |request| {
        if !is_root(request) {
            _ = timed.send(ordered.elapsed());
            return Reply::text("done");
        }
        if request.results().len() >= 2 * count {
            return Reply::text("done");
        }
        // The wait keeps the root's next request from holding up the server.
        let reply = Reply::call("delegate", start()).and_call("delegate", json!({"action": "wait"}));
        ordered = Instant::now();
        reply
    });
    rig.run(&["-p", "go"]).ok();
    let times: Vec<_> = times.try_iter().collect();
    assert_eq!(times.len(), count);
    report(&format!("From `start` to the worker's first request, over {count} starts"), median(times));
}

/// Each reads a file, then streams 8 KB for ten seconds.
pub(crate) fn crowd(rig: &Rig, count: usize, rng: &mut Rng) {
    const PAUSE: Duration = Duration::from_millis(250);
    const PIECES: u32 = 40;
    rig.settings(json!({"workerDelegation": {"maxConcurrent": count}}));
    rig.put("notes.txt", words(rng, 1000));
    let (answer, (began, beginnings)) = (words(rng, 1300), mpsc::channel());
    let (measured, peaks) = mpsc::channel();
    let (started, pid) = mpsc::channel();
    let mut known_pid = None;
    rig.server.script(move |request| match (is_root(request), request.results().is_empty()) {
        (true, true) => {
            (1..count).fold(Reply::call("delegate", start()), |reply, _| reply.and_call("delegate", start()))
        }
        (true, false) => {
            _ = measured.send(megabytes(*known_pid.get_or_insert_with(|| pid.recv().expect("the id of pi")), "VmHWM"));
            Reply::text("done")
        }
        (false, true) => Reply::call("read", json!({"path": "notes.txt"})),
        (false, false) => {
            _ = began.send(Instant::now());
            Reply::text(&answer).chunk(answer.len() / PIECES as usize).delay(PAUSE)
        }
    });
    let child = with_usual_limit(|| rig.command(&["-p", "go"]).spawn().expect("start pi"));
    _ = started.send(child.id());
    Run::wait(child).ok();

    let beginnings: Vec<_> = beginnings.try_iter().collect();
    assert!(beginnings.len() == count && beginnings[count - 1] - beginnings[0] < PAUSE * PIECES, "not all at once");
    let tasks = board(rig)["tasks"].take();
    assert!((0..count).all(|task| tasks[task]["status"] == "completed"), "{tasks}");
    let peak = peaks.try_iter().flatten().last().map_or("unknown".into(), |peak| format!("{peak:.1} MB"));
    println!("| Peak memory with {count} workers streaming at once | {peak} |");
}

/// The log of one real task, repeated with new numbers.
pub(crate) fn recovery(rig: &Rig, events: usize) {
    rig.server.script(|request| match is_root(request) && request.results().is_empty() {
        true => Reply::call("delegate", start()),
        false => Reply::text("done"),
    });
    rig.run(&["-p", "go"]).ok();
    let project = rig.agent_dir.join("projects").read_dir().expect("projects").flatten().next().expect("a project");
    let tasks = repeat_log(&project.path().join("sessions.db"), events).expect("write the log");
    let shown = board(rig);
    assert_eq!(shown["tasks"].as_array().and_then(|all| all.last()).expect("tasks")["id"], format!("t{tasks}"));
    let time = |args: &[&str]| typical(|| _ = rig.run(args).ok());
    report(&format!("`pi workers --json` with {events} events, of {tasks} tasks"), time(&["workers", "--json"]));
    report("`pi -c -p` with the same", time(&["-c", "-p", "again"]));
}

/// Returns the number of tasks.
fn repeat_log(database: &std::path::Path, events: usize) -> Result<usize, Box<dyn std::error::Error>> {
    let mut connection = rusqlite::Connection::open(database)?;
    let store = connection.transaction()?;
    let stream: String =
        store.query_row("SELECT stream FROM events WHERE stream LIKE '%/work'", [], |row| row.get(0))?;
    let mut pattern = Vec::new();
    for body in store
        .prepare("SELECT body FROM events WHERE stream = ?1 ORDER BY seq")?
        .query_map([&stream], |row| row.get::<_, String>(0))?
    {
        pattern.push(serde_json::from_str::<Value>(&body?)?);
    }
    let mut seq = pattern.len() as i64;
    pattern.retain(|event| event["type"] != "opened");
    let tasks = events.div_ceil(pattern.len());
    for task in 1..tasks {
        for event in &mut pattern {
            for (place, offset) in [("/data/task", 0), ("/data/worker", 0), ("/data/0", 0), ("/data/phase/running", 1)]
            {
                event.pointer_mut(place).into_iter().for_each(|number| *number = json!(task + offset));
            }
            let mut insert =
                store.prepare_cached("INSERT INTO events (stream, seq, kind, body) VALUES (?1, ?2, ?3, ?4)")?;
            insert.execute((&stream, seq, event["type"].as_str(), event.to_string()))?;
            seq += 1;
        }
    }
    store.commit()?;
    Ok(tasks)
}

fn board(rig: &Rig) -> Value {
    rig.run(&["workers", "--json"]).ok().events().remove(0)
}

fn start() -> Value {
    json!({"action": "start", "instructions": "Sum up notes.txt"})
}

fn is_root(request: &Request) -> bool {
    request.tools.iter().any(|tool| tool == "delegate")
}

/// The child inherits the limit on descriptors that most systems set.
pub(crate) fn with_usual_limit<T>(start: impl FnOnce() -> T) -> T {
    let own = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: Some(1024), ..own }).expect("lower the limit");
    let child = start();
    setrlimit(Resource::Nofile, own).expect("restore the limit");
    child
}
