//! The everyday work whose functions belong together.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use pirs_testkit::{Reply, Rig, Run, Server, Wire};
use serde_json::json;

use crate::tracer;

/// The most common first, since each kind of work also needs those before it.
const KINDS: [fn(&Bench); 4] = [answers, tools, encrypted, screen];
const WIRES: [Wire; 3] = [Wire::Completions, Wire::Anthropic, Wire::Responses];
const MARKDOWN: &str =
    "## Plan\n\nA **bold** `word`, and [a link](a.md).\n\n- one\n\n```rust\nfn main() { f(\"x\", 1); }\n```\n\n";

struct Bench {
    tracer: String,
    binary: String,
    list: PathBuf,
}

/// A paragraph for each kind of work, with the functions that it adds.
pub(crate) fn print_functions(binary: &str) -> ExitCode {
    let text = |path: PathBuf| path.to_string_lossy().into_owned();
    let folder = tempfile::tempdir().expect("create a folder");
    let bench = Bench {
        tracer: text(env::current_exe().expect("find this program")),
        binary: text(fs::canonicalize(binary).expect("find the binary")),
        list: folder.path().join("list"),
    };
    let mut known = BTreeSet::new();
    let paragraphs = KINDS.map(|work| {
        work(&bench);
        let list = fs::read_to_string(&bench.list).expect("read the list");
        let added: BTreeSet<_> = list.lines().map(pattern).filter(|name| known.insert(name.clone())).collect();
        added.into_iter().map(|name| name + "\n").collect::<String>()
    });
    print!("{}", paragraphs.join("\n"));
    ExitCode::SUCCESS
}

/// Copies of a Rust function are told apart by a number after a dot, which changes with any edit.
fn pattern(name: &str) -> String {
    if !name.starts_with("_ZN") && !name.starts_with("_R") {
        return name.into();
    }
    let numbered = name.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok());
    format!("{}*", numbered.map_or(name, |(name, _)| name))
}

impl Bench {
    fn rig(&self, wire: Wire) -> Rig {
        Rig::new(&self.binary, wire)
    }

    fn traced<'a>(&'a self, args: &[&'a str]) -> Vec<&'a str> {
        [&[tracer::FLAG, self.list.to_str().expect("a plain path"), &self.binary], args].concat()
    }

    fn run(&self, rig: &Rig, args: &[&str], replies: impl IntoIterator<Item = Reply>) {
        rig.server.says(replies);
        Run::of(rig.program(&self.tracer, &self.traced(args))).ok();
    }
}

fn answers(bench: &Bench) {
    for wire in WIRES {
        let mut rig = bench.rig(wire);
        bench.run(&rig, &["-p", "go"], [Reply::text("done")]);
        bench.run(&rig, &["-p", "go"], [Reply::text(&MARKDOWN.repeat(3000)).chunk(8)]);
        rig.put("AGENTS.md", "Be brief.");
        rig.put(rig.agent_dir.join("skills/tidy/SKILL.md"), "---\nname: tidy\ndescription: Tidies.\n---\nTidy up.\n");
        rig.env("PI_OFFLINE", "1");
        let slow = Reply::text("done").thinking("Well.").delay(Duration::from_millis(5));
        bench.run(&rig, &["-c", "-p", "go"], [slow]);
    }
}

fn tools(bench: &Bench) {
    for (wire, mode) in WIRES.into_iter().zip(["text", "text", "json"]) {
        let rig = bench.rig(wire);
        (0..300).for_each(|number| _ = rig.put(format!("src/{number}.md"), MARKDOWN.repeat(40)));
        let reads = (0..150).map(|number| Reply::call("bash", json!({"command": format!("cat src/{number}.md")})));
        bench.run(&rig, &["--mode", mode, "-p", "go"], reads.chain(calls()));
        bench.run(&rig, &["-c", "-p", "go"], calls());
    }
}

fn encrypted(bench: &Bench) {
    let mut rig = bench.rig(Wire::Anthropic);
    rig.server = Server::start_tls();
    rig.configure(Wire::Anthropic, json!({}));
    rig.env("SSL_CERT_FILE", rig.put("root.pem", rig.server.ca_pem()));
    bench.run(&rig, &["-p", "go"], calls());
}

fn screen(bench: &Bench) {
    let rig = bench.rig(Wire::Completions);
    let mut screen = rig.screen_of(&bench.tracer, &bench.traced(&[]), 100, 30);
    screen.until("the first frame", |screen| !screen.text().trim().is_empty());
    let answer = Reply::text(&(MARKDOWN.repeat(40) + "Ωmega")).chunk(8).delay(Duration::from_millis(1));
    for (replies, end) in [(vec![answer], "Ωmega"), (calls(), "done")] {
        rig.server.says(replies);
        screen.write("gö");
        screen.watch(Duration::from_millis(300));
        screen.submit(" on");
        screen.shows(end);
        screen.watch(Duration::from_millis(500));
    }
    screen.submit("/quit");
    assert!(screen.exit().success());
}

fn calls() -> Vec<Reply> {
    let shell = |command| Reply::call("bash", json!({"command": command}));
    vec![
        Reply::call("write", json!({"path": "notes.md", "content": MARKDOWN.repeat(2000) + "end\n"})),
        Reply::call("read", json!({"path": "notes.md"})).and_call("ls", json!({})),
        Reply::call("edit", json!({"path": "notes.md", "edits": [{"oldText": "end\n", "newText": "fin\n"}]})),
        Reply::call("grep", json!({"pattern": "fin$"})).and_call("find", json!({"pattern": "*.md"})),
        shell("git status --short && sleep 0.2; false"),
        shell("yes a line | head -c 50000000; echo $((6 * 7))"),
        Reply::text("done"),
    ]
}
