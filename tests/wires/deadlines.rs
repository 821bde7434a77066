//! Limits on silence, which never become limits on length.

use std::time::Duration;

use serde_json::json;
use testkit::{Reply, Wire};

use crate::setup::{on_every_wire, rig};

#[test]
fn neither_silence_nor_keep_alives_count_as_progress() {
    on_every_wire(|wire, rig| {
        rig.settings(json!({"httpIdleTimeoutMs": 200, "retry": {"baseDelayMs": 1, "maxRetries": 1}}));
        let start = Reply::text("Hello there").chunk(1).cut_after(5);
        let ping = br#": ping

data: {"type":"ping","choices":[{"delta":{"content":""}}],"candidates":[{"content":{"parts":[{"text":""}]}}]}

"#;
        // More than the test has time to sit through.
        let pings = start.encode(wire).into_iter().chain(std::iter::repeat_n(ping.into(), 10_000)).collect();
        rig.server.says([start.hang(), Reply::raw(pings).delay(Duration::from_millis(10))]);
        let run = rig.run(&["-p", "go"]);
        assert!(
            run.code == 1 && run.err.contains("no progress for 200ms") && run.err.contains("httpIdleTimeoutMs"),
            "{run:?}"
        );
        assert_eq!(rig.server.requests().len(), 2);
    });
}

#[test]
fn a_slow_healthy_stream_is_heard_out() {
    on_every_wire(|_, rig| {
        rig.settings(json!({"httpIdleTimeoutMs": 1000, "retry": {"enabled": false}}));
        // Two pauses exceed the limit, so the events around the words have to count as well.
        let slow = Reply::text("ok").chunk(1).wait(Duration::from_millis(1100)).delay(Duration::from_millis(510));
        rig.server.says([slow]);
        assert_eq!(rig.run(&["-p", "go"]).ok().out, "ok\n");
    });
}

#[test]
fn the_wait_for_the_first_event_has_a_limit_of_its_own() {
    let rig = rig(Wire::Completions);
    rig.settings(json!({"retry": {"enabled": false, "provider": {"timeoutMs": 200}}}));
    for silent in [Reply::text("late").wait(Duration::from_secs(600)), Reply::raw(vec![b": ping\n\n".into()]).hang()] {
        rig.server.says([silent]);
        let run = rig.run(&["-p", "go"]);
        assert!(
            run.code == 1 && run.err.contains("nothing for 200ms") && run.err.contains("retry.provider.timeoutMs"),
            "{run:?}"
        );
    }
}

#[test]
fn a_finished_reply_does_not_wait_for_the_socket_to_close() {
    on_every_wire(|_, rig| {
        rig.server.says([Reply::text("done").hang()]);
        assert_eq!(rig.run(&["-p", "go"]).ok().out, "done\n");
    });
}
