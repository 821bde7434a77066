//! The binary needs nothing beside it. scripts/install-check runs this on each one that it installs, named in `PI_BIN`.

use serde_json::json;
use testkit::{Reply, Rig, Wire};

use crate::stage::*;

#[test]
fn it_edits_a_file_checks_it_in_the_sandbox_and_undoes_that() {
    let binary = std::env::var("PI_BIN").unwrap_or_else(|_| PI.into());
    let mut rig = Rig::new(&binary, Wire::Completions).without_local_servers();
    rig.put("greeting.txt", "helo\n");
    let edit = json!({"path": "greeting.txt", "edits": [{"oldText": "helo", "newText": "hello"}]});
    let read = Reply::call("read", json!({"path": "greeting.txt"}));
    rig.server.says([read, Reply::call("edit", edit), bash("tr a-z A-Z < greeting.txt"), Reply::text("Fixed.")]);

    assert_eq!(rig.run(&["-p", "fix the spelling"]).ok().out, "Fixed.\n");
    assert_eq!(rig.text("greeting.txt"), "hello\n");
    assert_holds(&rig.server.last().results().pop().unwrap(), &["HELLO"]);
    rig.run(&["undo"]).ok();
    assert_eq!(rig.text("greeting.txt"), "helo\n");

    rig.env("ANTHROPIC_API_KEY", Rig::KEY);
    assert_holds(&rig.run(&["--list-models", "anthropic"]).ok().out, &["claude-"]);
}
