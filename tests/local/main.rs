//! End-to-end tests of local models: servers that are found, models that pi downloads and serves, and the catalog.

mod cut;
mod discovery;
mod hub;
mod refresh;
mod served;
mod site;

testkit::stage!();

use serde_json::Value;
use testkit::Rig;

fn listed(rig: &Rig, search: &str) -> Vec<Value> {
    serde_json::from_str(&rig.run(&["models", "list", search, "--json"]).ok().out).unwrap()
}

/// A GGUF file with no tensors, of a model that was trained for this window.
fn gguf(window: u32) -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let (small, large) = (|number: u32| number.to_le_bytes().to_vec(), |number: u64| number.to_le_bytes().to_vec());
    let head = [b"GGUF".to_vec(), small(3), large(0), large(3)];
    let architecture = [text("general.architecture"), small(8), text("llama")];
    let tokens = [text("tokenizer.ggml.tokens"), small(9), small(8), large(2), text("a"), text("bc")];
    let window = [text("llama.context_length"), small(4), small(window)];
    [head.concat(), architecture.concat(), tokens.concat(), window.concat()].concat()
}
