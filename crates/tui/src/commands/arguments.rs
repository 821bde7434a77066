//! Lists the values of those arguments that come from a known list or from an extension, for the editor to complete.

use coding_agent::api::Status;
use coding_agent::slash;

use crate::commands::flow::Flow;
use crate::commands::{access, changes, login, mcp, memory, model, settings};
use crate::desk::{Desk, ScreenOrder};
use crate::editor::ArgumentRequest;

/// Each with its description.
pub(super) type Values = Vec<(String, String)>;

const COMMANDS: [&str; 13] = [
    "model", "thinking", "login", "logout", "mcp", "settings", "sandbox", "profile", "jobs", "undo", "diff", "trust",
    "memory",
];

/// All that a listed argument may follow. `own` holds the user's commands, which may have taken a name.
pub(crate) fn argument_leads(own: &[(String, String)]) -> Vec<String> {
    let commands = slash::built_in(own).map(|command| command.name).filter(|name| COMMANDS.contains(name));
    let actions = mcp::ACTIONS.map(|action| format!("mcp {action}"));
    let keys = settings::keys().into_iter().map(|(key, _)| format!("settings {key}"));
    commands.map(String::from).chain(actions).chain(keys).collect()
}

/// The extensions' commands that complete their own arguments, less those that a built-in command hides.
pub(crate) fn phrase_leads(status: &Status) -> Vec<String> {
    let is_callable = |name: &&String| slash::built_in(&status.commands).all(|command| command.name != *name);
    status.completing_commands.iter().filter(is_callable).cloned().collect()
}

/// On a thread and a runtime of their own, since listing models parses the catalog between its waits.
/// A failure lists nothing; the command reports it when it is run.
pub(crate) fn list_arguments(desk: Desk, ArgumentRequest { lead, phrase, mut reply }: ArgumentRequest) {
    let answer = async move {
        let listed = tokio::select! {
            listed = values(&desk, &lead, phrase) => listed,
            () = reply.closed() => return,
        };
        _ = reply.send(listed.unwrap_or_default());
        desk.order(ScreenOrder::Redraw);
    };
    let run = || tokio::runtime::Builder::new_current_thread().enable_all().build().map(|own| own.block_on(answer));
    _ = std::thread::Builder::new().name("arguments".into()).spawn(run);
}

async fn values(desk: &Desk, lead: &str, phrase: Option<String>) -> Flow<Values> {
    if let Some(phrase) = phrase {
        return Ok(desk.live()?.completions(lead, &phrase).await?);
    }
    Ok(match lead.split_once(' ').unwrap_or((lead, "")) {
        ("model", _) => model::names(desk).await?,
        ("thinking", _) => model::levels(desk).await?,
        ("login", _) => login::providers(desk).await?,
        ("logout", _) => login::stored_providers(desk).await?,
        ("mcp", "") => bare(mcp::ACTIONS),
        ("mcp", _) => mcp::servers(desk).await?,
        ("settings", "") => settings::keys(),
        ("settings", key) => settings::values(desk, key).await?,
        ("sandbox", _) => access::modes(),
        ("profile", _) => access::profiles(desk).await?,
        ("jobs", _) => desk.status().await?.jobs.into_iter().map(|job| (job.id.to_string(), job.command)).collect(),
        ("undo", _) => changes::UNDO_WORDS.values(),
        ("diff", _) => changes::DIFF_WORDS.values(),
        ("trust", _) => access::TRUST_WORDS.values(),
        ("memory", _) => memory::WORDS.values(),
        _ => Vec::new(),
    })
}

/// With no descriptions.
pub(super) fn bare(values: impl IntoIterator<Item = impl Into<String>>) -> Values {
    values.into_iter().map(|value| (value.into(), String::new())).collect()
}
