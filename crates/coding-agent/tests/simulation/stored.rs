//! A log as the first release wrote it. The fixture never changes; a new kind of event gets a new file.

use pirs_coding_agent::workers::rules::*;
use serde_json::Value;

const V1: &str = include_str!("../../../../fixtures/stores/work-v1.jsonl");

/// Most fields have defaults, so one that was renamed would be lost without an error.
#[test]
fn no_stored_field_is_dropped() {
    fn holds(kept: &Value, stored: &Value) -> bool {
        match stored {
            Value::Object(fields) => fields.iter().all(|(name, field)| holds(&kept[name], field)),
            Value::Array(items) => items.iter().enumerate().all(|(place, item)| holds(&kept[place], item)),
            _ => kept == stored,
        }
    }
    for line in V1.lines() {
        let kept = serde_json::to_value(serde_json::from_str::<Event>(line).expect(line)).unwrap();
        assert!(holds(&kept, &serde_json::from_str(line).unwrap()), "{line} became {kept}");
    }
}

#[test]
fn the_first_format_replays_to_known_values() {
    let mut state = State::default();
    V1.lines().for_each(|line| state.apply(serde_json::from_str(line).expect(line)));

    let phases = [
        Phase::Judging(11, Stage::Concluding { tree: None }),
        Phase::Ended(Ending::Completed, "it landed".into()),
        Phase::Ended(Ending::Completed, String::new()),
        Phase::Ended(Ending::Cancelled, "not needed".into()),
        Phase::Interrupted(Actor::User),
    ];
    assert_eq!(state.tasks.iter().map(|task| task.phase.clone()).collect::<Vec<_>>(), phases);
    assert_eq!((state.pid, state.fence, state.agreed_usd), (41, 11, 10.25));
    assert_eq!(state.spent, Spend { tokens: 700, usd: 10.25, calls: 2 });
    assert_eq!(state.open, [TaskId(0), TaskId(4)].into());
    assert!(state.standing.is_paused && state.goals[&TaskId(0)].is_paused);
    assert_eq!(state.outbox.keys().collect::<Vec<_>>(), [&1]);
    assert_eq!(state.requests.keys().collect::<Vec<_>>(), [&RequestId(2)]);
    assert_eq!(state.spare_lanes, [(WorkerId(0), true)].into());
    assert_eq!(state.births["d1"].len(), 1);

    let task = state.task(TaskId(1));
    assert_eq!(task.letters, ["Write the parser", "Fix the lint"]);
    assert_eq!(
        (task.active_ms, task.stale_rounds, task.renewed),
        (450, 0, Renewal { attempts: 2, ..Renewal::default() })
    );
    let first = Attempt {
        stumbles: 1,
        stumbled_on: Some("overloaded".into()),
        rejection: Some("lint failed".into()),
        trees: None,
    };
    assert_eq!(task.attempts, [first, Attempt { trees: Some(("aa".into(), "bb".into())), ..Attempt::default() }]);
    let sources = [Source::Check { criterion: 0, status: 0 }, Source::Verifier(TaskId(2))];
    assert_eq!(task.evidence, sources.map(|source| Evidence { source, tree: Some("bb".into()) }));
    assert_eq!(task.claim.as_ref().unwrap().in_full(), "Fixed\n- a.c is dead code");

    let worker = state.worker(WorkerId(0));
    assert!(worker.is_retired && worker.grant.as_ref().is_some_and(|grant| grant.approved == worker.approved));
    assert_eq!(worker.approved.tools, ["python"]);
    assert_eq!(state.worker(WorkerId(2)).task, TaskId(4));
}
