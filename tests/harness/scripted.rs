//! Sets up `agent.py` as the harness `other`.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use testkit::Rig;

use crate::stage;

pub(crate) fn rig(flaw: &str) -> Rig {
    let rig = stage::rig();
    fs::create_dir(own(&rig, "")).unwrap();
    rig.put(rig.home.join("agent.py"), include_str!("agent.py"));
    rig.settings(json!({"harnesses": {"other": entry(&rig, flaw)}}));
    rig
}

pub(crate) fn entry(rig: &Rig, flaw: &str) -> Value {
    json!({"command": "/usr/bin/python3", "args": ["~/agent.py", own(rig, ""), flaw], "writable": ["~/other"]})
}

/// A file in the agent's own folder.
pub(crate) fn own(rig: &Rig, name: &str) -> PathBuf {
    rig.home.join("other").join(name)
}

pub(crate) fn probe(rig: &Rig, name: &str, flags: &[&str]) -> Value {
    rig.run(&[&["harness", "probe", name, "--json"], flags].concat()).ok().events().remove(0)
}

pub(crate) fn listed(rig: &Rig, name: &str) -> Value {
    let all = rig.run(&["harness", "list", "--json"]).ok().events().remove(0);
    all["harnesses"].as_array().unwrap().iter().find(|each| each["name"] == name).unwrap().clone()
}
