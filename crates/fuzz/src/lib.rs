//! What must hold of each parser, whatever its input. The tests try a few seeded mutations, and `scripts/fuzz` goes on
//! with libFuzzer for as long as it is asked to.

mod arguments;
mod commands;
mod dialects;
mod edit;
pub mod growth;
mod import;
pub mod mutation;
mod streams;

use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use ai::{Model, ThinkingLevel, ToolProtocol};
use coding_agent::config::{Config, Folders};
use fastrand::Rng;
use serde_json::json;
use tempfile::TempDir;
use testkit::Wire;

pub struct Target {
    pub name: &'static str,
    /// Panics where a property does not hold.
    pub check: fn(&[u8]),
    /// Sound inputs to start from.
    pub samples: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 11] = [
    streams::target::<{ Wire::Completions as usize }>("completions"),
    streams::target::<{ Wire::Responses as usize }>("responses"),
    streams::target::<{ Wire::Anthropic as usize }>("anthropic"),
    streams::target::<{ Wire::Gemini as usize }>("gemini"),
    streams::BEDROCK,
    streams::CONTENT,
    arguments::TARGET,
    dialects::TARGET,
    commands::TARGET,
    import::TARGET,
    edit::TARGET,
];

/// For a check's own choices, so that an input always fails in the same way.
fn rng_of(input: &[u8]) -> Rng {
    let mut hasher = DefaultHasher::new();
    hasher.write(input);
    Rng::with_seed(hasher.finish())
}

/// Cuts the items into short runs.
fn split<'a, T>(mut items: &'a [T], rng: &mut Rng) -> Vec<&'a [T]> {
    let longest = 1 << rng.usize(..6);
    std::iter::from_fn(|| items.split_off(..rng.usize(1..=longest).min(items.len().max(1)))).collect()
}

fn split_text(text: &str, rng: &mut Rng) -> Vec<String> {
    split(&Vec::from_iter(text.chars()), rng).into_iter().map(String::from_iter).collect()
}

fn bytes_of(samples: &[&str]) -> Vec<Vec<u8>> {
    samples.iter().map(|sample| sample.as_bytes().into()).collect()
}

fn model_at(api: &str, base_url: &str) -> ai::Target {
    let model = json!({"provider": "test", "id": "m", "api": api, "baseUrl": base_url, "input": ["text", "image"]});
    ai::Target {
        model: serde_json::from_value::<Arc<Model>>(Model::with_compat(model)).unwrap(),
        credentials: Default::default(),
        thinking: ThinkingLevel::Off,
        thinking_budget: 0,
        tool_protocol: ToolProtocol::Native,
    }
}

fn empty_project() -> (TempDir, Config) {
    let folder = TempDir::new().unwrap();
    let folders = Folders::locate(Some(".agent".as_ref()), folder.path()).unwrap();
    (folder, Config::load_with_home(folders, None, None).unwrap())
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}
