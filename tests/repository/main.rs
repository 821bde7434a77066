//! What the repository promises of itself: the direction of dependencies, and docs whose examples and links work.

mod commands;
mod examples;
mod json;
mod layers;
mod links;
mod pages;

testkit::stage!();

fn root() -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}
