//! Commands that only tell: each leaves a table or a list in the transcript.

use coding_agent::slash;

use crate::commands::flow::Flow;
use crate::desk::{Desk, ScreenOrder};
use crate::text;
use crate::words::{self, tokens};

const BAR_CELLS: u64 = 12;
const CELL_COLUMNS: usize = 200;

pub(super) async fn help(desk: &Desk) -> Flow {
    let own = desk.status().await.map(|status| status.commands).unwrap_or_default();
    let built_in = slash::built_in(&own).map(|each| [format!("/{} {}", each.name, each.arguments), each.about.into()]);
    let own = own.iter().map(|(name, about)| [format!("/{name}"), about.clone()]);
    // A table whose rows wrap is ruled throughout, which would make this one twice as long.
    let item = |[usage, about]: [String; 2]| format!("- **{}**: {}\n", cell(usage.trim()), cell(&about));
    desk.order(ScreenOrder::Markdown(built_in.chain(own).map(item).collect()));
    Ok(())
}

pub(super) fn hotkeys(desk: &Desk) -> Flow {
    show(desk, ["Keys", "What they do"], desk.keys.all().into_iter().map(|(keys, about)| [keys, about.into()]))
}

pub(super) async fn session(desk: &Desk) -> Flow {
    let status = desk.status().await?;
    let (usage, network) = (status.usage, if status.network { "open" } else { "closed" });
    let cost = match desk.live()?.board().await?.cost {
        0.0 => format!("${:.2}", usage.cost.total),
        workers => format!("${:.2}, of which workers ${workers:.2}", usage.cost.total + workers),
    };
    let sent = format!("{}, {} of them cached", tokens(usage.prompt_tokens()), tokens(usage.cache_read));
    let facts = [
        ("Id", if status.is_stored { status.id } else { format!("{} (not stored)", status.id) }),
        ("Folder", desk.launch.folders.cwd.display().to_string()),
        ("Model", format!("{}, thinking {}", status.model, status.thinking.name())),
        ("Sandbox", format!("{}, network {network}", status.sandbox.name())),
        ("Context", format!("{} of {}", tokens(status.context_tokens), tokens(status.context_window))),
        ("Tokens in", sent),
        ("Tokens out", tokens(usage.output)),
        ("Cost", cost),
    ];
    let title = status.name.unwrap_or(status.title);
    show(desk, ["Session", &title], facts.map(|(name, value)| [name.into(), value]))
}

pub(super) async fn context(desk: &Desk) -> Flow {
    let status = desk.status().await?;
    let window = status.context_window.max(1);
    let free = ("Free".into(), window.saturating_sub(status.context_tokens));
    let rows = status.breakdown.into_iter().chain([free]).map(|(part, size)| {
        let filled = (size * BAR_CELLS).div_ceil(window).min(BAR_CELLS);
        let bar = "█".repeat(filled as usize) + &"░".repeat((BAR_CELLS - filled) as usize);
        [part, tokens(size), bar]
    });
    let used = format!("{}% of {}", words::percent(status.context_tokens, window), tokens(window));
    show(desk, ["Context", "Tokens", &used], rows)
}

fn show<const N: usize>(desk: &Desk, head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Flow {
    let lines = [head.map(String::from), ["---"; N].map(String::from)].into_iter().chain(rows);
    let table = lines.map(|cells| format!("| {} |\n", cells.map(|text| cell(&text)).join(" | "))).collect();
    desk.order(ScreenOrder::Markdown(table));
    Ok(())
}

/// Nothing in it counts as markup.
fn cell(text: &str) -> String {
    let escaped = |c| r"\|*_`<[&~".contains(c).then_some('\\').into_iter().chain([c]);
    text::line(text, CELL_COLUMNS).chars().flat_map(escaped).collect()
}
