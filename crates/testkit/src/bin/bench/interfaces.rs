//! One piece of work through each interface, for each agent that has it: some commands, and then a long answer.

use std::time::Duration;

use fastrand::Rng;
use pirs_testkit::{Driver, Reply, Rig};
use serde_json::json;

use crate::agents::{Agent, Kind};
use crate::protocols;
use crate::timing::{cpu_of_children, median, timed};
use crate::work::{markdown, words};

const RUNS: usize = 3;
/// Commands, each of which prints 4 KB. The answer has 2 KB for each.
const SIZES: [usize; 2] = [10, 100];
const LAST_WORD: &str = "finis";

#[derive(Debug, Clone, Copy)]
enum Interface {
    Print,
    Json,
    Rpc,
    Acp,
    Screen,
}

pub(crate) fn compare(agents: &[Agent], rng: &mut Rng) {
    let names: String = agents.iter().map(|agent| format!(" {:?} |", agent.kind)).collect();
    println!("\n| CPU (wall time), ms | Commands |{names}\n|---|---|{}", "---|".repeat(agents.len()));
    for interface in [Interface::Print, Interface::Json, Interface::Rpc, Interface::Acp, Interface::Screen] {
        for size in SIZES {
            let seed = rng.u64(..);
            let cell = |agent: &Agent| match interface.arguments(agent.kind) {
                Some(_) => {
                    let (cpu, wall) =
                        (0..RUNS).map(|_| measure(agent, interface, size, &mut Rng::with_seed(seed))).unzip();
                    format!(" {} ({}) |", median(cpu).as_millis(), median(wall).as_millis())
                }
                None => " – |".into(),
            };
            println!("| {interface:?} | {size} |{}", agents.iter().map(cell).collect::<String>());
        }
    }
}

/// CPU and wall time, from a home that has seen one prompt.
fn measure(agent: &Agent, interface: Interface, size: usize, rng: &mut Rng) -> (Duration, Duration) {
    let rig = agent.rig();
    rig.run(Interface::Print.arguments(agent.kind).expect("each can print")).ok();
    let texts: Vec<_> = (0..size).map(|_| words(rng, 600)).collect();
    texts.iter().enumerate().for_each(|(number, text)| _ = rig.put(format!("{number}.txt"), text));
    let answer = Reply::text(&(markdown(rng, 2000 * size) + LAST_WORD)).chunk(16);
    rig.server.says((0..size).map(|number| agent.command(&format!("cat {number}.txt"))).chain([answer]));

    let (before, arguments) = (cpu_of_children(), interface.arguments(agent.kind).expect("it has this interface"));
    let wall = timed(|| interface.drive(&rig, arguments));
    let cpu = cpu_of_children() - before;
    let results = rig.server.last().results();
    assert!(
        results.len() == size && results[size - 1].contains(&texts[size - 1]),
        "{:?} did not do the work",
        agent.kind
    );
    (cpu, wall)
}

impl Interface {
    /// `None` if the agent has no such interface, or none that this can drive.
    fn arguments(self, agent: Kind) -> Option<&'static [&'static str]> {
        Some(match (self, agent) {
            (Self::Print, Kind::Pi | Kind::Upstream) => &["-p", "go"],
            (Self::Print, Kind::Codex) => &["exec", "go"],
            (Self::Print, Kind::OpenCode) => &["run", "go"],
            (Self::Json, Kind::Pi | Kind::Upstream) => &["--mode", "json", "-p", "go"],
            (Self::Json, Kind::Codex) => &["exec", "--json", "go"],
            (Self::Json, Kind::OpenCode) => &["run", "--format", "json", "go"],
            (Self::Rpc, Kind::Pi | Kind::Upstream) => &["--mode", "rpc"],
            (Self::Acp, Kind::Pi | Kind::OpenCode) => &["acp"],
            (Self::Screen, Kind::Pi | Kind::Upstream) => &["go"],
            _ => return None,
        })
    }

    /// Returns once the whole answer has come and the process has ended.
    fn drive(self, rig: &Rig, arguments: &[&str]) {
        match self {
            Self::Print | Self::Json => assert!(rig.run(arguments).ok().out.contains(LAST_WORD)),
            Self::Rpc => {
                let mut agent = Driver::start(rig.command(arguments));
                agent.send(json!({"type": "prompt", "message": "go"}));
                agent.expect(|event| event["type"] == "agent_settled");
                agent.end();
            }
            Self::Acp => {
                let mut agent = Driver::start(rig.command(arguments));
                agent.ask("initialize", json!({"protocolVersion": 1}));
                let session = protocols::session(&mut agent, rig);
                protocols::prompt(&mut agent, &session);
                agent.end();
            }
            Self::Screen => {
                let mut screen = rig.screen(arguments, 120, 40);
                screen.shows(LAST_WORD);
                screen.signal(rustix::process::Signal::TERM);
                screen.exit();
            }
        }
    }
}
