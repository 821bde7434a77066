//! The embedded catalog is usable from end to end.

use pirs_ai::catalog::{Builtin, PROVIDERS};
use pirs_ai::{Model, ThinkingLevel};
use serde_json::json;

fn models(provider: &Builtin) -> Vec<Model> {
    let file = provider.definition();
    let models = file["models"].as_array().unwrap().iter().map(|model| {
        let mut definition = json!({"provider": provider.id, "api": file["api"], "baseUrl": file["baseUrl"]});
        pirs_ai::json::merge(&mut definition, model.clone());
        serde_json::from_value(Model::with_compat(definition)).unwrap_or_else(|error| panic!("{model}: {error}"))
    });
    models.collect()
}

#[test]
fn every_model_builds_with_a_secure_address_and_a_thinking_level() {
    for model in PROVIDERS.iter().flat_map(models) {
        assert!(model.base_url.starts_with("https://"), "{model}");
        assert!(model.supports(model.clamp(ThinkingLevel::Medium)), "{model}");
    }
}

#[test]
fn every_providers_default_model_exists() {
    for provider in &PROVIDERS {
        assert!(models(provider).iter().any(|model| model.id == provider.default_model), "{}", provider.id);
    }
}

#[test]
fn every_catalog_file_belongs_to_a_provider() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/catalog")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(name == "NOTICE" || pirs_ai::catalog::find(name.trim_end_matches(".json")).is_some(), "{name}");
    }
}

#[test]
fn no_model_is_one_that_only_a_batch_can_reach() {
    for model in PROVIDERS.iter().flat_map(models) {
        assert!(!model.id.ends_with(":batch"), "{model}");
    }
}
