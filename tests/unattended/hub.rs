//! Runs against a hub that holds every request to docs/hub.openapi.json.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use testkit::{Endpoint, Posted};

use crate::site::*;

pub(crate) struct Hub(pub Endpoint, Arc<Mutex<State>>);

type Watcher = Box<dyn FnMut(&Value) + Send>;

#[derive(Default)]
pub(crate) struct State {
    pub is_down: bool,
    /// Is told of each event that has been stored, before the answer goes.
    pub watcher: Option<Watcher>,
    events: Vec<Value>,
    claims: HashMap<String, Value>,
    tasks: Vec<Value>,
    closed: Vec<(String, Value)>,
}

impl Hub {
    pub(crate) fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let endpoint = Endpoint::start(move |request| {
            let (status, answer) = shared.lock().unwrap().answer(request);
            (status, if answer.is_null() { Vec::new() } else { answer.to_string().into() })
        });
        Self(endpoint, state)
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.1.lock().unwrap()
    }

    pub(crate) fn events(&self, kind: &str) -> Vec<Value> {
        self.state().events.iter().filter(|event| event["kind"] == kind).cloned().collect()
    }

    fn machine(&self, settings: Value) -> Rig {
        let (rig, mut hub) = (rig(), settings);
        hub["url"] = self.0.url().into();
        rig.operator(json!({"hub": hub, "credentials": {"hub": {"command": "echo hub-token-0123456789"}}}), json!({}));
        rig.commit(".kaizen/schedule.yml", DAILY);
        rig.plays(commits());
        rig
    }
}

impl State {
    fn answer(&mut self, request: &Posted) -> (u16, Value) {
        if self.is_down {
            return (503, Value::Null);
        } else if request.method() == "GET" {
            assert!(request.target().starts_with("/events?repo=site&task_id="));
            return (200, json!({"events": self.events}));
        }
        let (body, path) = (request.json(), request.target().trim_start_matches("/v2"));
        let route = if path.ends_with("/close") { "/tasks/{id}/close" } else { path };
        let mut api: Value = include_str!("../../docs/hub.openapi.json").parse().unwrap();
        api["allOf"] = json!([api["paths"][route]["post"]["requestBody"]["content"]["application/json"]["schema"]]);
        jsonschema::validate(&api, &body).unwrap();
        assert_eq!(request.header("idempotency-key"), body["idempotency_key"].as_str());
        match route {
            "/events" if self.events.iter().any(|known| known["idempotency_key"] == body["idempotency_key"]) => {
                (409, Value::Null)
            }
            "/events" => {
                self.claims.retain(|task, _| body["kind"] != "failure" || body["task_id"] != **task);
                self.events.push(body.clone());
                self.watcher.iter_mut().for_each(|watcher| watcher(&body));
                (201, Value::Null)
            }
            "/claims" => {
                let holder =
                    self.claims.entry(body["task_id"].as_str().unwrap().into()).or_insert(body["holder"].clone());
                (if *holder == body["holder"] { 200 } else { 409 }, Value::Null)
            }
            "/tasks/next" => self.tasks.get(self.closed.len()).map_or((204, Value::Null), |task| (200, task.clone())),
            _ => {
                self.closed.push((path.into(), body["report"].clone()));
                (200, Value::Null)
            }
        }
    }
}

#[test]
fn a_run_posts_its_progress_its_decision_and_its_end() {
    let hub = Hub::start();
    let rig = hub.machine(json!({"credential": "hub", "routes": {"events": "/v2/events"}}));
    let fields = json!({"agent": "scribe", "completion_event": "daily_brief", "checks": ["false"]});
    rig.task(fields);
    let (_, report) = rig.task(json!({"agent": "scribe", "completion_event": "daily_brief"}));
    let kinds: Vec<_> = hub.state().events.iter().map(|event| event["kind"].as_str().unwrap().to_owned()).collect();
    assert_eq!(kinds.join(" "), "progress progress decision failure progress progress decision completion");
    let done = hub.events("completion").remove(0);
    assert_eq!([&done["type"], &done["identity"], &done["detail"]["repo"]], ["daily_brief", "agt-scribe", "site"]);
    assert_eq!(done["detail"]["commits"], report["commits"]);
    let first = hub.0.received().remove(0);
    assert_eq!((first.target(), first.header("authorization")), ("/v2/events", Some("Bearer hub-token-0123456789")));
}

#[test]
fn events_wait_for_a_hub_that_is_down_and_so_does_a_slot() {
    let hub = Hub::start();
    let rig = hub.machine(json!({}));
    hub.state().is_down = true;
    assert_holds(&rig.task(json!({})).0.ok().err, &["4 events wait in"]);
    assert_fails(&rig.run(&["schedule", "run"]), 1, &["the slot stays due"]);
    assert_eq!(rig.server.requests().len(), 4);

    hub.state().is_down = false;
    rig.plays(vec![]);
    rig.run(&["schedule", "run"]);
    assert_eq!(hub.events("completion")[0]["task_id"], "t1");
    assert!(files_under(&rig.agent_dir.join("runs/outbox")).is_empty());

    hub.state().is_down = true;
    hub.machine(json!({"run_when_unreachable": true})).run(&["schedule", "run"]).ok();
}

#[test]
fn machines_that_share_a_hub_run_a_slot_once_and_share_its_failures() {
    let hub = Hub::start();
    let machines: Vec<_> = (0..4).map(|_| hub.machine(json!({}))).collect();
    let children: Vec<_> = machines[..3].iter().map(|rig| rig.spawn(&["schedule", "run"])).collect();
    children.into_iter().for_each(|child| _ = Run::wait(child).ok());
    assert_eq!(machines[3].run(&["schedule", "due"]).ok().out, "");
    assert_eq!(machines.iter().map(|rig| rig.server.requests().len()).sum::<usize>(), 4);

    let hub = Hub::start();
    let machines: Vec<_> = (0..4).map(|_| hub.machine(json!({}))).collect();
    let runs: Vec<_> =
        machines.iter().inspect(|rig| rig.plays(vec![])).map(|rig| rig.run(&["schedule", "run"])).collect();
    assert_fails(&runs[3], 1, &["given up"]);
}

#[test]
fn tasks_are_taken_and_closed_but_only_for_the_operators_repositories() {
    let hub = Hub::start();
    let rig = hub.machine(json!({}));
    let task =
        |id, repo: &Value| json!({"id": id, "repo": repo, "prompt": "Write.", "tool_profile": "green-commit-only"});
    hub.state().tasks = vec![task("a/../b?c", &json!("site")), task("elsewhere", &json!(rig.repo))];
    let runs = [(); 3].map(|()| rig.run(&["run", "--from-hub", "--json"]));
    assert_eq!(runs.each_ref().map(|run| run.code), [0, 1, 0]);
    let closed = hub.state().closed.clone();
    assert_eq!(
        (closed[0].0.as_str(), &closed[0].1["status"]),
        ("/tasks/a%2F%2E%2E%2Fb%3Fc/close", &json!("committed"))
    );
    assert_ends(&closed[1].1, "failed", "there is no repository named");
    assert_eq!(runs[2].out, "null\n");
}
