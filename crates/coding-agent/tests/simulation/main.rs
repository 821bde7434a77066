//! The control plane under crashes and an unreliable network. `PI_SIMULATION=COUNT[:FIRST_SEED]` sets the schedules.

mod chores;
mod driver;
mod examples;
mod oracle;
mod people;
mod stored;

use std::collections::BTreeMap;

const QUICK_SHARE: u64 = 250;

/// A run that never got to one of these has shown less than it seems to.
const SIGHTS: &[&str] = &[
    "a crash before a commit",
    "a crash after a commit",
    "a stale report on a task that is leased again",
    "a stale report on a task that is judged again",
    "a lease after an approval",
    "a lease after a dependency",
    "a lease after a back-off",
    "a full house",
    "a request for authority",
    "a request for budget",
    "a request for money",
    "a refusal",
    "a check that was disturbed",
    "a verdict reconciled after a crash",
    "a verified task",
    "a verified landing",
    "a verified goal",
    "a task that was vouched for",
    "a cancel of a stuck dependant",
    "a goal sent back for its tasks",
];

#[test]
fn every_schedule_keeps_the_invariants() {
    let setting = std::env::var("PI_SIMULATION").unwrap_or(QUICK_SHARE.to_string());
    let mut numbers = setting.split(':').map(|number| number.parse::<u64>().expect("PI_SIMULATION=COUNT[:FIRST_SEED]"));
    let (count, first) = (numbers.next().unwrap(), numbers.next().unwrap_or(0));
    let mut sights = BTreeMap::<_, u64>::new();
    for seed in first..first + count {
        let seen = std::panic::catch_unwind(|| driver::run(seed));
        for sight in seen.unwrap_or_else(|_| panic!("repeat this with PI_SIMULATION=1:{seed}")) {
            *sights.entry(sight).or_default() += 1;
        }
    }
    println!("schedules that reached each state: {sights:#?}");
    let missed: Vec<_> = SIGHTS.iter().filter(|sight| !sights.contains_key(*sight)).collect();
    assert!(missed.is_empty() || count < QUICK_SHARE, "never reached: {missed:?}");
}
