//! Upstream's clients drive RPC mode.

use testkit::Run;

use crate::stage::PI;
use crate::{installed, node, rig};

#[test]
fn upstreams_rpc_client() {
    let rig = rig();
    Run::of(node(&rig, "rpc_client.ts", &[])).ok();
    assert!(rig.text("notes") == "1\n" && rig.has("page.html"));
}

#[test]
fn the_pi_acp_bridge() {
    let rig = rig();
    let mut client = node(&rig, "bridge_client.ts", &[&installed("node_modules/pi-acp/dist/index.js")]);
    Run::of(client.env("PI_ACP_PI_COMMAND", PI)).ok();
    assert!(rig.text("notes") == "1\n" && rig.home.join("made").exists());
}
