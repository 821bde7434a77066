//! Shows the MCP servers, and signs in to them.

use coding_agent::mcp::oauth::{self, SignIn};

use crate::commands::arguments::Values;
use crate::commands::flow::{Flow, unknown_argument};
use crate::commands::login;
use crate::desk::Desk;
use crate::dialogs::Item;

pub(super) const ACTIONS: [&str; 3] = ["login", "logout", "reconnect"];

pub(super) async fn servers(desk: &Desk) -> Flow<Values> {
    Ok(desk.live()?.mcp().await?.reports().into_iter().map(|each| (each.name, each.state.to_string())).collect())
}

pub(super) async fn manage(desk: &Desk, argument: &str) -> Flow {
    let servers = desk.live()?.mcp().await?;
    let (reports, (action, name)) = (servers.reports(), argument.split_once(' ').unwrap_or((argument, "")));
    if !action.is_empty() && !ACTIONS.contains(&action) {
        return Err(unknown_argument(action, "use login, logout or reconnect, or nothing for the list").into());
    }
    if action.is_empty() || reports.is_empty() {
        return desk.say(servers.summary());
    }
    let items = reports.iter().map(|each| Item::new(each.name.clone(), &*each.name, &*each.state.to_string()));
    let name = desk.given_or_picked(name.trim(), "Choose an MCP server", items.collect()).await?;
    let definition = servers.definition(&name)?;
    if action == "logout" {
        let had_login = desk.on_disk(move |config| oauth::sign_out(&config.folders, &definition)).await?;
        return desk.say(if had_login {
            format!("Signed out of {name}")
        } else {
            format!("No login is stored for {name}")
        });
    }
    if action == "login" {
        let attempt = SignIn::begin(&desk.on_disk(Ok).await?, &definition).await?;
        let approval = login::visit(desk, &attempt.visit).await?;
        attempt.finish(approval).await?;
    }
    servers.reconnect(&name).await?;
    desk.say(format!("Connected to {name}"))
}
