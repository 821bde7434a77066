//! Servers that the user runs.

use serde_json::{Value, json};
use testkit::{Reply, Rig};

use crate::listed;
use crate::site::{Site, answer};
use crate::stage::rig;

fn windows(models: &[Value]) -> Vec<(&str, u64)> {
    models.iter().map(|model| (model["id"].as_str().unwrap(), model["contextWindow"].as_u64().unwrap())).collect()
}

#[test]
fn each_server_tells_the_window_that_it_serves() {
    let rig = rig();
    rig.server.serve("/v1/models", json!({"data": [{"id": "a", "max_model_len": 24_000}]}));
    let studio = [
        json!({"id": "idle", "type": "llm", "state": "not-loaded", "max_context_length": 32_768}),
        json!({"id": "bge", "type": "embeddings", "state": "loaded"}),
        json!({"id": "b", "type": "vlm", "state": "loaded", "max_context_length": 32_768, "loaded_context_length": 8192}),
    ];
    rig.server.serve("/api/v0/models", json!({"data": studio}));
    for provider in ["vllm", "lmstudio"] {
        rig.provider(provider, json!({"baseUrl": format!("{}/v1", rig.server.url())}));
    }
    assert_eq!(windows(&listed(&rig, "vllm/")), [("a", 24_000)]);
    assert_eq!(windows(&listed(&rig, "lmstudio/")), [("b", 8192), ("idle", 32_768)]);

    rig.server.serve("/v1/models", json!({"data": [{"id": "c"}, {"id": "d"}]}));
    rig.server.serve("/props", json!({"default_generation_settings": {"n_ctx": 2048}}));
    rig.provider("llama.cpp", json!({"baseUrl": rig.server.url(), "modelOverrides": {"d": {"contextWindow": 1500}}}));
    assert_eq!(windows(&listed(&rig, "llama.cpp/")), [("c", 2048), ("d", 1500)]);
}

/// With two models, none of them loaded.
fn with_ollama() -> (Rig, Site) {
    let mut running = json!([]);
    let ollama = Site::start(move |visit| {
        let body = match visit.target.as_str() {
            "/api/tags" => json!({"models": [{"name": "q:4b"}, {"name": "q:32b"}]}),
            "/api/show" => {
                json!({"capabilities": ["thinking"], "model_info": {"general.architecture": "q", "q.context_length": 262_144}})
            }
            "/api/generate" => {
                running = json!([{"name": visit.body["model"], "context_length": 4096}]);
                json!({})
            }
            "/api/ps" => json!({"models": running}),
            _ => return answer("200 OK", Reply::text("done").encode(testkit::Wire::Completions).concat()),
        };
        answer("200 OK", body.to_string())
    });
    let mut rig = rig();
    rig.provider("ollama", json!(null));
    rig.env("OLLAMA_HOST", &ollama.url);
    rig.server.says([Reply::text("done")]);
    (rig, ollama)
}

#[test]
fn ollama_is_told_how_to_think_in_its_own_words() {
    let (rig, ollama) = with_ollama();
    for (level, sent) in [("off", "none"), ("minimal", "low"), ("max", "high")] {
        rig.run(&["--model", "ollama/q:4b", "--thinking", level, "-p", "go"]).ok();
        assert_eq!(ollama.visits().last().unwrap().body["reasoning_effort"], sent);
    }
}

#[test]
fn ollama_loads_only_the_model_that_is_used_and_then_tells_its_window() {
    let router = json!({"cheapModel": "ollama/q:4b", "expensiveModel": "ollama/q:32b"});
    for (settings, flags) in [
        (json!({"fallbackModels": ["ollama/q:32b"]}), &["--model", "ollama/q:4b"][..]),
        (json!({"modelRouter": router}), &[]),
    ] {
        let (rig, ollama) = with_ollama();
        rig.run(&["-p", "go"]).ok();
        assert!(ollama.visits().is_empty());
        assert_eq!(windows(&listed(&rig, "ollama/")), [("q:4b", 262_144), ("q:32b", 262_144)]);
        rig.settings(settings);
        let run = rig.run(&[flags, &["-p", "Where?", "And who?"]].concat()).ok();
        assert_eq!(run.err.matches("waiting for ollama to load q:4b").count(), 1, "{}", run.err);
        let visits = ollama.visits();
        let sent = |to: &str| visits.iter().filter(|it| it.target.ends_with(to)).map(|it| &it.body).collect::<Vec<_>>();
        assert_eq!(sent("/generate"), [&json!({"model": "q:4b"})]);
        assert!(matches!(sent("/completions")[..], [first, _] if first.to_string().len() < 2700));
        assert_eq!(windows(&listed(&rig, "ollama/")), [("q:4b", 4096), ("q:32b", 262_144)]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn at_the_usual_ports_only_the_real_servers_are_taken() {
    const SERVE_AND_LIST: &str = r#"
import fcntl, functools, http.server as http, os, socket, struct, subprocess, threading
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # Brings loopback up.
for port in (11434, 8080, 1234, 8000):
    server = http.ThreadingHTTPServer(("127.0.0.1", port), http.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
subprocess.run([os.environ["PI"], "models", "list", "--json"], check=True)
"#;
    let rig = rig();
    std::fs::remove_dir_all(&rig.agent_dir).unwrap();
    let foreign = json!({"id": "x", "name": "x", "owned_by": "a gateway"});
    let real = [
        json!({"name": "o", "digest": "c6eb"}),
        json!({"id": "l", "owned_by": "llamacpp"}),
        json!({"id": "s", "type": "llm", "state": "loaded"}),
        json!({"id": "v", "owned_by": "vllm"}),
    ];
    let entries = [&real[..], &[foreign]].concat();
    for path in ["api/tags", "api/v0/models", "v1/models"] {
        rig.put(path, json!({"models": entries, "data": entries}).to_string());
    }
    // In a network of its own, nothing else on this machine can be reached.
    let run = testkit::Run::of(rig.program("unshare", &["-rn", "python3", "-c", SERVE_AND_LIST])).ok();
    let found: Vec<Value> = serde_json::from_str(&run.out).unwrap();
    let found: Vec<_> = found.iter().map(|model| json!([model["provider"], model["id"]])).collect();
    assert_eq!(json!(found), json!([["ollama", "o"], ["llama.cpp", "l"], ["lmstudio", "s"], ["vllm", "v"]]));
}
