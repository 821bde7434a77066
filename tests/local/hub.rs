//! Downloads from a stand-in for the Hugging Face hub, whose files come from a second host.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use serde_json::{Value, json};
use testkit::{Rig, Run};

use crate::site::{Site, answer};
use crate::stage::{assert_fails, assert_holds, files_under, rig};
use crate::{gguf, listed};

/// Of `gguf(4096)`.
const SHA256: &str = "0052f57e06430928b622d1bdaac4e837a1985b1a678bcebed52887283cd85d60";
const FILES: [&str; 6] = [
    "README.md",
    "mmproj-Q4_K_M.gguf",
    "m-BF16.gguf",
    "m-Q4_K_M.gguf",
    "F16/m-F16-00001-of-00002.gguf",
    "F16/m-F16-00002-of-00002.gguf",
];
const SOUND: u8 = 0;
const BREAKS_OFF: u8 = 1;
const IGNORES_RANGE: u8 = 2;
const CORRUPTS: u8 = 3;

struct Hub {
    rig: Rig,
    api: Site,
    files: Site,
    fault: Arc<AtomicU8>,
}

fn hub() -> Hub {
    let fault = Arc::new(AtomicU8::new(SOUND));
    let current = fault.clone();
    let files = Site::start(move |visit| {
        let (content, from) = (gguf(4096), visit.header("range").map(|range| range[6..range.len() - 1].parse()));
        match (current.load(Ordering::SeqCst), from) {
            (BREAKS_OFF, _) => answer("200 OK", &content[..50]),
            (CORRUPTS, _) => answer("200 OK", gguf(4097)),
            (SOUND, Some(Ok(from))) => answer(
                &format!("206 Partial\ncontent-range: bytes {from}-{}/{}", content.len() - 1, content.len()),
                content.split_at(from).1,
            ),
            _ => answer("200 OK", content),
        }
    });
    let listing = |paths: &[&str], size: u64| {
        let entry = |path| json!({"type": "file", "path": path, "size": size, "lfs": {"oid": SHA256}});
        Value::from_iter(paths.iter().map(entry)).to_string()
    };
    let (size, elsewhere) = (gguf(4096).len() as u64, format!("302 Found\nlocation: {}/blob", files.url));
    let api = Site::start(move |visit| match visit.target.trim_end_matches("/tree/main?recursive=true") {
        "/api/models/o/r" => answer("200 OK\nlink: </more>; rel=\"next\"", listing(&FILES[..3], size)),
        "/more" => answer("200 OK", listing(&FILES[3..], size)),
        "/api/models/o/plain" => answer("200 OK", listing(&["model.safetensors", "../../up.gguf"], size)),
        "/api/models/o/huge" => answer("200 OK", listing(&["huge.gguf"], 1 << 60)),
        "/api/models/o/gated" => answer("200 OK", listing(&["gated.gguf"], size)),
        "/o/gated/resolve/main/gated.gguf" => answer("403 Forbidden\nx-error-code: GatedRepo", ""),
        "/api/models/o/r/tree/refs%2Fpr%2F1?recursive=true" => answer("200 OK", listing(&["new #1.gguf"], size)),
        "/o/r/resolve/refs%2Fpr%2F1/new%20%231.gguf" => answer(&elsewhere, ""),
        "/api/models/o/spent" => answer("403 Forbidden\nx-error-code: EgressLimitReached", ""),
        path if path.starts_with("/o/r/resolve/main/") => answer(&elsewhere, ""),
        path if path.contains("/o/moved") => answer("404 Not Found\nx-error-code: RevisionNotFound", ""),
        _ => answer("401 Unauthorized", ""),
    });
    let mut rig = rig();
    rig.env("HF_ENDPOINT", &api.url);
    rig.env("HF_TOKEN", "hf_secret");
    Hub { rig, api, files, fault }
}

fn downloads(rig: &Rig) -> Vec<String> {
    let files = files_under(&rig.agent_dir.join("gguf/downloads"));
    files.iter().map(|file| file.file_name().unwrap().to_string_lossy().into()).collect()
}

#[test]
fn each_form_of_name_gets_its_files_and_only_the_hub_sees_the_token() {
    let Hub { rig, api, files, .. } = hub();
    for (source, name, expected) in [
        ("o/r", "m-q4_k_m", &["m-Q4_K_M.gguf"][..]),
        ("o/r:f16", "m-f16", &["m-F16-00001-of-00002.gguf", "m-F16-00002-of-00002.gguf"]),
        ("o/r/m-BF16.gguf", "m-bf16", &["m-BF16.gguf"]),
        ("https://huggingface.co/o/r/blob/main/m-BF16.gguf", "m-bf16", &["m-BF16.gguf"]),
    ] {
        rig.run(&["models", "add", source]).ok();
        assert_eq!(downloads(&rig), expected);
        assert_eq!(listed(&rig, "gguf/")[0]["contextWindow"], 4096);
        rig.run(&["models", "remove", name]).ok();
        assert!(downloads(&rig).is_empty());
    }
    assert!(api.visits().iter().all(|visit| visit.header("authorization") == Some("Bearer hf_secret")));
    assert_eq!(files.visits().iter().filter(|visit| visit.header("authorization").is_none()).count(), 5);
}

#[test]
fn the_token_of_the_hubs_own_login_is_used() {
    let Hub { mut rig, api, .. } = hub();
    rig.env("HF_TOKEN", "");
    rig.put(rig.home.join(".cache/huggingface/token"), "hf_saved\n");
    rig.run(&["models", "add", "o/r"]).ok();
    assert_eq!(api.visits()[0].header("authorization"), Some("Bearer hf_saved"));
    rig.env("HUGGING_FACE_HUB_TOKEN", "hf_older");
    rig.run(&["models", "add", "o/r"]).ok();
    assert_eq!(api.visits().pop().unwrap().header("authorization"), Some("Bearer hf_older"));
}

#[test]
fn the_page_of_another_revision_gets_that_revisions_file() {
    let hub = hub();
    hub.rig.run(&["models", "add", "https://huggingface.co/o/r/tree/refs%2Fpr%2F1"]).ok();
    assert_eq!(downloads(&hub.rig), ["new #1.gguf"]);
}

#[test]
fn a_limit_on_downloads_is_not_blamed_on_the_token() {
    assert_fails(&hub().rig.run(&["models", "add", "o/spent"]), 1, &["limit on downloads", "later"]);
}

#[test]
fn a_download_that_broke_off_goes_on_and_is_not_repeated() {
    for second_try in [SOUND, IGNORES_RANGE] {
        let Hub { rig, files, fault, .. } = hub();
        fault.store(BREAKS_OFF, Ordering::SeqCst);
        assert_fails(&rig.run(&["models", "add", "o/r"]), 1, &["broke off", "again"]);
        assert!(listed(&rig, "gguf/").is_empty());
        fault.store(second_try, Ordering::SeqCst);
        rig.run(&["models", "add", "o/r"]).ok();
        rig.run(&["models", "add", "o/r", "--name", "twin"]).ok();
        let visits = files.visits();
        assert_eq!(visits.iter().map(|visit| visit.header("range")).collect::<Vec<_>>(), [None, Some("bytes=50-")]);
        rig.run(&["models", "remove", "m-q4_k_m"]).ok();
        assert_eq!(rig.bytes(listed(&rig, "twin")[0]["file"].as_str().unwrap()), gguf(4096));
    }
}

#[test]
fn a_terminal_gets_a_bar() {
    let Hub { rig, .. } = hub();
    let run = Run::of(rig.program("script", &["-qec", "$PI models add o/r", "/dev/null"]));
    assert_holds(&run.ok().out, &["[####################] 100%", "Added m-q4_k_m"]);
}

#[test]
fn each_failure_names_its_cause_and_leaves_nothing() {
    let Hub { rig, fault, .. } = hub();
    fault.store(CORRUPTS, Ordering::SeqCst);
    for (source, code, parts) in [
        ("o/absent", 2, &["not found", "HF_TOKEN"][..]),
        ("o/gated", 2, &["is gated", "accept its terms"]),
        ("o/moved", 2, &["no revision `main`"]),
        ("o/plain", 2, &["holds no GGUF"]),
        ("o/r:Q2_K", 2, &["no Q2_K", "m-Q4_K_M"]),
        ("o/huge", 1, &["disk is too full"]),
        ("o/r", 1, &["checksum"]),
    ] {
        assert_fails(&rig.run(&["models", "add", source]), code, parts);
    }
    assert_eq!((downloads(&rig), listed(&rig, "gguf/")), (vec![], vec![]));
}
