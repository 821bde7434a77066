//! Rigs for these tests, and ways to read what they sent.

use std::collections::BTreeMap;
use std::thread;

use serde_json::{Value, json};
use testkit::{Posted, Reply, Rig, Run, Wire};

/// A model that reasons and sees, with retries that hardly wait.
pub(crate) fn rig(wire: Wire) -> Rig {
    let rig = crate::stage::rig_on(wire);
    switch(&rig, wire);
    rig.settings(json!({"retry": {"baseDelayMs": 1}}));
    rig.put("a.txt", "alpha\n");
    rig
}

/// Makes the model on `wire` the only one, and returns its id.
pub(crate) fn switch(rig: &Rig, wire: Wire) -> &'static str {
    let id = if wire == Wire::Gemini { "gemini-3-test" } else { "m" };
    rig.configure(wire, json!({"id": id, "reasoning": true, "input": ["text", "image"]}));
    id
}

/// Runs side by side, on threads whose names tell which wire failed.
pub(crate) fn on_every_wire(test: impl Fn(Wire, Rig) + Sync) {
    thread::scope(|scope| {
        for wire in Wire::ALL {
            let test = &test;
            thread::Builder::new().name(wire.api().into()).spawn_scoped(scope, move || test(wire, rig(wire))).unwrap();
        }
    });
}

/// Replaces models.json with this one provider.
pub(crate) fn provide(rig: &Rig, id: &str, provider: Value) {
    rig.put(rig.agent_dir.join("models.json"), json!({"providers": {id: provider}}).to_string());
}

/// Points `provider/model` at the rig's server. A provider that has no catalog is given that one model.
pub(crate) fn reroute(rig: &Rig, name: &str, wire: Wire) {
    let (id, model) = name.split_once('/').unwrap();
    let mut provider = json!({"baseUrl": rig.server.base_url(wire), "apiKey": Rig::KEY});
    if ai::catalog::find(id).is_none() {
        provider["models"] = json!([{"id": model, "api": wire.api(), "reasoning": true}]);
    }
    provide(rig, id, provider);
}

pub(crate) fn read_call() -> Reply {
    Reply::call("read", json!({"path": "a.txt"}))
}

/// The reply's stream, with every `from` in it changed.
pub(crate) fn rewritten(reply: &Reply, wire: Wire, from: &str, to: &str) -> Reply {
    let stream = String::from_utf8(reply.encode(wire).concat()).unwrap();
    assert!(stream.contains(from), "{from} is not in {stream}");
    Reply::raw(vec![stream.replace(from, to).into()])
}

pub(crate) fn events(events: &[Value]) -> Reply {
    Reply::raw(events.iter().map(|event| format!("data: {event}\n\n").into()).collect())
}

/// The fields of `object` that have one of these names.
pub(crate) fn only(object: &Value, names: &[&str]) -> Value {
    names.iter().filter_map(|name| Some((*name, object.get(name)?.clone()))).collect()
}

/// The fields of a form, as a token endpoint reads them.
pub(crate) fn form(request: &Posted) -> BTreeMap<String, String> {
    assert_eq!(request.header("content-type"), Some("application/x-www-form-urlencoded"));
    query(&format!("http://form/?{}", String::from_utf8_lossy(&request.body)))
}

pub(crate) fn query(url: &str) -> BTreeMap<String, String> {
    reqwest::Url::parse(url).unwrap().query_pairs().into_owned().collect()
}

#[track_caller]
pub(crate) fn assert_stops(run: &Run, words: &[&str]) {
    assert!(run.code != 0 && words.iter().all(|word| run.err.contains(word)), "{run:#?}");
}
