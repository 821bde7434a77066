//! Which commands ask, how far they then go, and what a remembered rule covers.

use std::os::unix::net::UnixListener;

use coding_agent::api::{Answer, Reach, Rule};
use serde_json::json;
use testkit::Reply;

use crate::stage::{assert_holds, bash, rig};
use crate::user::{User, bash_with, no, result};

fn rule(pattern: &str, reach: Reach) -> Rule {
    Rule::Command { pattern: pattern.into(), reach }
}

#[tokio::test]
async fn a_request_shows_the_command_the_reason_and_the_rules() {
    let rig = rig();
    let mut user = User::new(&rig).await;
    let command = "git status -s &&\n  echo 'a b'";
    let call = Reply::call("bash", json!({"command": command, "access": "network", "reason": "to look"}));
    let request = user.answers(call, no()).await.remove(0);
    assert_eq!((&*request.action, &*request.detail), ("run a command with the network open", command));
    assert_eq!(request.reason, "The network is closed. The reason given: to look");
    assert_eq!(request.rules, [rule("git status *", Reach::Network), rule("echo 'a b'", Reach::Network)]);
    assert_eq!(user.answers(bash_with("full", "true"), no()).await[0].reason, "It would have your full authority.");
}

#[tokio::test]
async fn a_command_goes_as_far_as_was_approved_and_the_next_one_does_not() {
    let rig = rig();
    // A socket that leads out of the sandbox counts as network.
    let _outside = UnixListener::bind(rig.home.join("s")).unwrap();
    let connect = r#"import socket; socket.socket(socket.AF_UNIX).connect("../home/s")"#;
    let probe = format!("python3 -c '{connect}' && echo connected-$?; touch ../home/made && echo wrote-$?");
    let mut user = User::new(&rig).await;
    for (call, requests, expected) in [
        (bash_with("network", &probe), 1, [true, false]),
        (bash_with("full", &probe), 1, [true, true]),
        (bash(&probe), 0, [false, false]),
    ] {
        assert_eq!(user.answers(call, Answer::Once).await.len(), requests);
        assert_eq!(["connected-0", "wrote-0"].map(|word| result(&rig).contains(word)), expected, "{}", result(&rig));
    }
}

#[tokio::test]
async fn a_rule_covers_its_command_and_nothing_that_rides_along() {
    let rig = rig();
    let mut user = User::new(&rig).await;
    user.answers(bash_with("network", "git log -1"), Answer::Session).await;
    for command in ["git log --oneline", "git log 2>&1 && git log >/dev/null"] {
        assert!(!user.is_asked(bash_with("network", command)).await, "{command}");
    }
    assert!(user.is_asked(bash_with("full", "git log -1")).await);
    for rest in
        ["; touch x", "&& touch x", "\ntouch x", "| tee x", "& touch x", "$(touch x)", "`touch x`", "> x", "'", "("]
    {
        assert!(user.is_asked(bash_with("network", &format!("git log {rest}"))).await, "{rest}");
    }
    assert!(!rig.has("x"));
}

#[tokio::test]
async fn what_no_rule_can_describe_asks_every_time() {
    let rig = rig();
    let mut user = User::new(&rig).await;
    let many = (0..50).map(|number| format!("echo {number}; ")).collect::<String>();
    for command in ["echo 'open", "echo x > f", "echo true | sh", "$SHELL -c true", &many] {
        assert_eq!(user.answers(bash_with("full", command), Answer::Always).await[0].rules, [], "{command}");
        assert!(user.is_asked(bash_with("full", command)).await, "{command}");
    }
}

#[tokio::test]
async fn publishing_and_destroying_history_ask_unless_the_sandbox_is_off() {
    let rig = rig();
    let long = format!("# {}\ngit push", "x".repeat(50_000));
    for (sandbox, asks) in [(json!({}), true), (json!({"network": true}), true), (json!({"mode": "off"}), false)] {
        rig.settings(json!({"sandbox": sandbox}));
        let mut user = User::new(&rig).await;
        assert!(!user.is_asked(bash("git status; git push --dry-run")).await);
        for (command, reason) in [
            ("git push", "publishes"),
            ("sh -c 'cd . && git reset --hard'", "destroys git history"),
            ("git push; (", "could not be fully read"),
            (&long, "publishes"),
        ] {
            let requests = user.answers(bash(command), no()).await;
            assert_eq!(requests.len(), usize::from(asks), "{command} under {sandbox}");
            requests.iter().for_each(|request| assert_holds(&request.reason, &[reason]));
        }
    }
}

#[tokio::test]
async fn agreeing_to_a_push_grants_nothing_else() {
    let rig = rig();
    rig.settings(json!({"sandbox": {"network": true}}));
    let requests = User::new(&rig).await.answers(bash("git status && git push"), Answer::Always).await;
    assert_eq!(requests[0].rules, [rule("git push *", Reach::Sandbox)]);
    rig.settings(json!({}));
    let mut user = User::new(&rig).await;
    assert!(!user.is_asked(bash("git push")).await);
    assert!(user.is_asked(bash("git push && git reset --hard")).await);
    assert!(user.is_asked(bash_with("network", "git push")).await);
}
