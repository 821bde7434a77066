//! Prints the screen of a pi binary as SVG, after a scripted model has fixed a test and started two workers:
//! `cargo run -p pirs-testkit --bin screenshot -- target/release/pi [light] > docs/screen.svg`.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use pirs_testkit::{Reply, Rig, Wire};
use serde_json::json;
use vt100::{Cell, Color};

const COLUMNS: u16 = 96;
const ROWS: u16 = 35;
/// A cell's size, in pixels.
const WIDTH: usize = 9;
const HEIGHT: usize = 19;

const CACHE: &str = "class Cache:\n    def __init__(self):\n        self.data = {}\n\n    def get(self, key):\n        return self.data[key]\n";
const TEST: &str = "import unittest\nfrom cache import Cache\n\nclass Lookups(unittest.TestCase):\n    def test_miss(self):\n        self.assertIsNone(Cache().get('a'))\n";
const ANSWER: &str = "A missing key raised `KeyError`. It now gives **None**, and the test passes:\n\n```python\nassert Cache().get(\"absent\") is None\n```";

fn main() -> ExitCode {
    let mut args = std::env::args().skip(1);
    let Some(Ok(binary)) = args.next().map(|path| Path::new(&path).canonicalize()) else {
        eprintln!("usage: screenshot BINARY [light]");
        return ExitCode::from(2);
    };
    let (ink, paper) = if args.next().is_some() { ("#24292f", "#ffffff") } else { ("#d8dee9", "#16181d") };
    let mut rig = Rig::new(&binary.to_string_lossy(), Wire::Completions);
    rig.repo = rig.home.join("cache");
    rig.put("cache.py", CACHE);
    rig.put("test_cache.py", TEST);
    rig.git(&["init", "--quiet", "--initial-branch=main"]);
    rig.env("COLORTERM", "truecolor");
    rig.env("PYTHONDONTWRITEBYTECODE", "1");
    rig.configure(Wire::Completions, json!({"id": "scripted", "contextWindow": 128_000}));
    let edit = json!({"path": "cache.py", "edits": [{"oldText": "data[key]", "newText": "data.get(key)"}]});
    let start = |instructions| json!({"action": "start", "instructions": instructions, "profile": "explore"});
    let mut replies = [
        Reply::call("read", json!({"path": "cache.py"})).and_call("read", json!({"path": "test_cache.py"})),
        Reply::call("edit", edit),
        Reply::call("bash", json!({"command": "python3 -m unittest"})),
        Reply::call("delegate", start("Find callers that expect KeyError"))
            .and_call("delegate", start("List what has no test")),
    ]
    .into_iter();
    rig.server.script(move |request| match request.tools.iter().any(|tool| tool == "finish") {
        true => Reply::call("read", json!({"path": "cache.py"})).wait(Duration::from_secs(6)),
        false => replies.next().unwrap_or_else(|| Reply::text(ANSWER)),
    });

    let mut screen =
        rig.screen(&["test_miss fails. Fix it, and have workers look for more of the kind."], COLUMNS, ROWS);
    screen.shows("1 file changed");
    screen.write(&format!("\x1b]11;rgb:{}/{}/{}\x07Now bound its size", &paper[1..3], &paper[3..5], &paper[5..]));
    screen.watch(Duration::from_millis(2500));
    print!("{}", svg(screen.terminal.screen(), ink, paper));
    ExitCode::SUCCESS
}

fn svg(screen: &vt100::Screen, ink: &str, paper: &str) -> String {
    let (width, height) = (usize::from(COLUMNS + 2) * WIDTH, usize::from(ROWS + 1) * HEIGHT);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" font-size=\"15\" \
         font-family=\"'DejaVu Sans Mono',Menlo,Consolas,monospace\">\n\
         <rect width=\"100%\" height=\"100%\" rx=\"8\" fill=\"{paper}\"/>\n"
    );
    let is_blank = |cell: &Cell| cell.contents().trim().is_empty();
    let look = |cell: &Cell| (cell.fgcolor(), cell.bgcolor(), cell.bold(), cell.italic());
    let colour = |colour| if let Color::Rgb(r, g, b) = colour { Some(format!("#{r:02x}{g:02x}{b:02x}")) } else { None };
    for row in 0..ROWS {
        let cells: Vec<_> = (0..COLUMNS).filter_map(|column| screen.cell(row, column)).collect();
        let (mut x, y) = (WIDTH, usize::from(row) * HEIGHT + HEIGHT / 2);
        for run in cells.chunk_by(|a, b| look(a) == look(b) && is_blank(a) == is_blank(b)) {
            let ((front, back, is_bold, is_italic), length) = (look(run[0]), run.len() * WIDTH);
            if let Some(fill) = colour(back) {
                svg += &format!("<rect x=\"{x}\" y=\"{y}\" width=\"{length}\" height=\"{HEIGHT}\" fill=\"{fill}\"/>\n");
            }
            let text: String = run.iter().map(|cell| cell.contents()).collect();
            if !text.trim().is_empty() {
                svg += &format!(
                    "<text x=\"{x}\" y=\"{}\" textLength=\"{length}\" fill=\"{}\"{}{}>{}</text>\n",
                    y + HEIGHT - 5,
                    colour(front).as_deref().unwrap_or(ink),
                    if is_bold { " font-weight=\"bold\"" } else { "" },
                    if is_italic { " font-style=\"italic\"" } else { "" },
                    text.replace('&', "&amp;").replace('<', "&lt;"),
                );
            }
            x += length;
        }
    }
    svg + "</svg>\n"
}
