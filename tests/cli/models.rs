//! Which model a run uses, and `--list-models`.

use serde_json::json;
use testkit::{Rig, Run, Wire};

use crate::stage::*;

fn with_models(ids: &[&str]) -> Rig {
    let rig = rig();
    let (url, models) =
        (rig.server.base_url(Wire::Completions), Vec::from_iter(ids.iter().map(|id| json!({"id": id}))));
    rig.provider("test", json!({"api": "openai-completions", "baseUrl": url, "apiKey": "k", "models": models}));
    rig
}

fn unconfigured() -> Rig {
    let rig = rig();
    rig.provider("test", json!(null));
    rig.put_own("settings.json", "{}");
    rig
}

fn model_used(rig: &Rig, flags: &[&str]) -> String {
    rig.run(&[flags, &["-p", "go"]].concat()).ok();
    rig.server.last().model
}

#[test]
fn a_pattern_finds_the_exact_id_or_else_the_newest_that_holds_it() {
    let rig = with_models(&["wren-2", "wren-10", "wren-10-20260101", "finch:8b", "finch:high", "openai/hosted-only"]);
    for (pattern, id) in [
        ("wren-2", "wren-2"),
        ("WREN", "wren-10"),
        ("test/wren:low", "wren-10"),
        ("finch:8b:high", "finch:8b"),
        ("finch:high", "finch:high"),
        ("test/openai/hosted-only", "openai/hosted-only"),
        ("openai/hosted-only:low", "openai/hosted-only"),
    ] {
        assert_eq!(model_used(&rig, &["--model", pattern]), id);
    }
    assert_eq!(model_used(&rig, &["--provider", "test"]), "wren-2");
    for (flags, reason) in [
        (&["--model", "dodo"][..], "no model matches `dodo`"),
        (&["--provider", "openai", "--model", "wren"], "no model matches `wren`"),
        (&["--provider", "nobody"], "no provider named"),
        (&["--thinking", "hard"], "xhigh"),
    ] {
        assert_fails(&rig.run(&[flags, &["-p", "go"]].concat()), 2, &[reason]);
    }
}

#[test]
fn the_list_holds_the_usable_models_that_match() {
    let mut rig = with_models(&["wren", "finch"]);
    let listed = |rig: &Rig, search| {
        let table = rig.run(&["--list-models", search]).ok().out;
        Vec::from_iter(table.lines().skip(1).map(|row| row.split_whitespace().take(2).collect::<Vec<_>>().join("/")))
    };
    assert_eq!(listed(&rig, ""), ["test/wren", "test/finch"]);
    assert_eq!(listed(&rig, "TEST fin"), ["test/finch"]);
    rig.env("GROQ_API_KEY", "key");
    assert!(listed(&rig, "").iter().any(|model| model.starts_with("groq/")));
}

#[test]
fn with_no_model_configured_a_key_in_the_environment_chooses_the_provider() {
    let mut rig = unconfigured();
    rig.provider("groq", json!({"baseUrl": rig.server.base_url(Wire::Completions)}));
    rig.env("GROQ_API_KEY", "key");
    assert_eq!(model_used(&rig, &[]), ai::catalog::find("groq").unwrap().default_model);
}

#[test]
fn with_no_key_a_local_server_is_used() {
    for (provider, variable, path, listing) in [
        ("ollama", "OLLAMA_HOST", "/api/tags", json!({"models": [{"name": "nomic-embed"}, {"name": "local:1b"}]})),
        ("llama.cpp", "LLAMA_BASE_URL", "/v1/models", json!({"data": [{"id": "local:1b"}]})),
    ] {
        let mut rig = unconfigured();
        rig.provider(provider, json!(null));
        rig.env(variable, rig.server.url());
        rig.server.serve(path, listing);
        assert_eq!(model_used(&rig, &[]), "local:1b");
    }
}

#[test]
fn with_nothing_at_all_pi_says_what_to_do() {
    let rig = rig();
    std::fs::remove_dir_all(&rig.agent_dir).unwrap();
    for flags in [&["-p", "go"][..], &["--list-models"]] {
        // A network of its own keeps it from the servers that this machine may have at the usual ports.
        let run = Run::of(rig.program("unshare", &[&["-rn", PI], flags].concat()));
        assert_fails(&run, 2, &["no model to use", "ANTHROPIC_API_KEY", "pi auth login", "Ollama"]);
    }
    let run = Run::of(rig.program("unshare", &["-rn", PI, "-p", "go"]).env("CLOUDFLARE_API_KEY", "for-dns"));
    assert_fails(&run, 2, &["no model to use", "ANTHROPIC_API_KEY", "does not use CLOUDFLARE_API_KEY"]);
}
