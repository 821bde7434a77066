//! What confining a command costs.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use pirs_testkit::stage::bash;
use pirs_testkit::{Reply, Rig};

use crate::timing::{RUNS, median, report};

const COMMANDS: usize = 30;

pub(crate) fn overhead(rig: &Rig, home_entries: usize) {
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
        if request.results().len() < COMMANDS { bash("true") } else { Reply::text("done") }
    });
    rig.run(&["--sandbox", sandbox, "-p", "go"]).ok();
    arrivals.try_iter().collect::<Vec<_>>().windows(2).map(|pair| pair[1] - pair[0]).collect()
}
