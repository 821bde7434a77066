//! `pi sessions`: lists, searches, exports and deletes stored sessions.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use coding_agent::Error;
use coding_agent::archive::{self, Export, Format, Scope, SessionSummary};
use coding_agent::config::Config;
use serde::Serialize;
use serde_json::json;
use tui::report::notice;
use tui::text::line;

use crate::output;

const TITLE_COLUMNS: usize = 60;
const LINE_COLUMNS: usize = 120;

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List this folder's sessions, newest first
    List(Extent),
    /// List the sessions in which all of these words were said
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Write a session as upstream's JSONL, as Markdown or as one HTML page
    Export {
        /// [default: this folder's latest]
        #[arg(value_name = "ID|FILE")]
        session: Option<String>,
        /// [default: stdout]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// jsonl, markdown or html [default: by the output's extension, else jsonl]
        #[arg(long)]
        format: Option<Format>,
    },
    /// Remove a session for good, with its command logs and snapshots
    Delete {
        #[arg(value_name = "ID")]
        session: String,
    },
}

#[derive(Debug, clap::Args)]
struct Extent {
    /// Those of every folder
    #[arg(long)]
    all: bool,
    /// Only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

pub(crate) async fn run(Arguments { command, json }: &Arguments, config: &Config) -> Result<ExitCode, Error> {
    let scope = |extent: &Extent| Scope { all: extent.all, limit: extent.limit };
    let text = match command {
        Command::List(extent) => listing(&archive::list(&config.folders, scope(extent))?, extent, *json),
        Command::Search { words, extent } => {
            listing(&archive::search(&config.folders, &words.join(" "), scope(extent))?, extent, *json)
        }
        Command::Export { session, output, format } => {
            let by_extension = || output.as_ref()?.extension()?.to_str()?.parse().ok();
            let export =
                export(config, session.as_deref(), format.or_else(by_extension).unwrap_or(Format::Jsonl)).await?;
            match output {
                Some(path) => save(&export, path, *json)?,
                None if *json => to_json(&export),
                None => export.content,
            }
        }
        Command::Delete { session } => {
            let deleted = archive::delete(&config.folders, session)?;
            for path in &deleted.originals {
                notice(&format!("upstream's file still holds the session, and is yours to remove: {path}"));
            }
            if *json { to_json(&deleted) } else { format!("Deleted {}", deleted.id) }
        }
    };
    output::print(&text).map(|()| ExitCode::SUCCESS)
}

/// Upstream's `--export SESSION [OUTPUT]`.
pub(crate) async fn export_page(words: &[String], config: &Config) -> Result<ExitCode, Error> {
    let export = export(config, words.first().map(String::as_str), Format::Html).await?;
    let path = words.get(1).cloned().unwrap_or_else(|| format!("pi-session-{}.html", export.id));
    output::print(&save(&export, Path::new(&path), false)?).map(|()| ExitCode::SUCCESS)
}

async fn export(config: &Config, session: Option<&str>, format: Format) -> Result<Export, Error> {
    archive::export(config, session, format).await.inspect(|export| export.notices.iter().for_each(|text| notice(text)))
}

fn save(export: &Export, path: &Path, json: bool) -> Result<String, Error> {
    export.save(path)?;
    let (id, path) = (&export.id, path.to_string_lossy());
    Ok(if json {
        to_json(&json!({"id": id, "format": export.format, "path": path}))
    } else {
        format!("Exported {id} to {path}")
    })
}

fn listing(sessions: &[SessionSummary], extent: &Extent, json: bool) -> String {
    if json {
        return to_json(&sessions);
    }
    if sessions.is_empty() {
        notice(if extent.all {
            "no session was found"
        } else {
            "no session was found here; --all looks in every folder"
        });
    }
    let width = sessions.iter().map(|session| session.id.len()).max().unwrap_or(0);
    let mut text = String::new();
    for SessionSummary { id, name, first_prompt, cwd, modified, messages, cost, snippet, .. } in sessions {
        let (age, cost) = (age(modified.as_millisecond()), format!("${cost:.2}"));
        let title = line(name.as_ref().unwrap_or(first_prompt), TITLE_COLUMNS);
        text += &format!("{id:width$}  {age:>4} ago  {messages:>4} messages  {cost:>7}  {title}\n");
        for detail in extent.all.then_some(cwd).into_iter().chain(snippet) {
            text += &format!("    {}\n", line(detail, LINE_COLUMNS));
        }
    }
    text
}

fn age(millisecond: i64) -> String {
    match (ai::now_ms() as i64 - millisecond).max(0) / 60_000 {
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..2880 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("these have only string keys")
}
