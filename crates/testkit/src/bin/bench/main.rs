//! Times a pi binary on generated work, at a usual size and at ten times that. `scripts/bench` runs it.

mod agents;
mod interfaces;
mod protocols;
mod sandbox;
mod screen;
mod search;
mod soak;
mod store;
mod timing;
mod unattended;
mod work;
mod workers;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use fastrand::Rng;
use pirs_testkit::{Rig, Wire};

use agents::Agent;

#[derive(Parser)]
struct Arguments {
    binary: PathBuf,
    /// [default: all]
    parts: Vec<Part>,
    /// [default: a new one]
    #[arg(long)]
    seed: Option<u64>,
    /// A node_modules/.bin with any of pi, codex and opencode
    #[arg(long)]
    peers: Option<PathBuf>,
    /// A large real tree to search
    #[arg(long)]
    tree: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Interfaces,
    Protocols,
    Sessions,
    Undo,
    Run,
    Search,
    Sandbox,
    Snapshots,
    Screen,
    Workers,
    Soak,
}

fn main() -> std::io::Result<()> {
    let Arguments { binary, parts, seed, peers, tree } = Arguments::parse();
    let (binary, rng) = (binary.canonicalize()?, &mut seed.map_or_else(Rng::new, Rng::with_seed));
    let rig = || Rig::new(&binary.to_string_lossy(), Wire::Completions).without_local_servers();
    println!("Seed {}", rng.get_seed());
    for part in if parts.is_empty() { Part::value_variants() } else { &parts } {
        if !matches!(part, Part::Interfaces) {
            println!("\n| {} | Figure |\n|---|---|", part.to_possible_value().expect("none is hidden").get_name());
        }
        match part {
            Part::Interfaces => interfaces::compare(&Agent::all(&binary, peers.as_deref()), rng),
            Part::Protocols => {
                protocols::one_prompt(&rig());
                protocols::idle_sessions(&rig(), 100);
            }
            Part::Sessions => both(500, |count| store::sessions(&rig(), count, rng)),
            Part::Undo => both(100, |files| store::undo(&rig(), files, rng)),
            Part::Run => both(10, |files| unattended::task(&rig(), files, rng)),
            Part::Search => search::beside_rg_and_fd(&rig(), &tree.canonicalize()?),
            Part::Sandbox => both(500, |entries| sandbox::overhead(&rig(), entries)),
            Part::Snapshots => both(5000, |files| store::snapshots(&rig(), files, rng)),
            Part::Screen => {
                both(2000, |entries| screen::frames(&rig(), entries, rng));
                both(20_000, |files| screen::completion(&rig(), files, rng));
            }
            Part::Workers => {
                both(20, |count| workers::starts(&rig(), count));
                both(20, |count| workers::crowd(&rig(), count, rng));
                both(10_000, |events| workers::recovery(&rig(), events));
            }
            Part::Soak => soak::one_process(&rig(), 10_000, rng),
        }
    }
    Ok(())
}

fn both(usual: usize, measure: impl FnMut(usize)) {
    [usual, 10 * usual].into_iter().for_each(measure);
}
