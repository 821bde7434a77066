//! Slash commands. Each is a task that asks through dialogs, and acts on the session or by orders to the screen.

mod access;
mod arguments;
mod changes;
mod flow;
mod keywords;
mod login;
mod mcp;
mod memory;
mod model;
mod outline;
mod quit;
mod reports;
mod resume;
mod sessions;
mod settings;
mod tree;
mod work;

use coding_agent::Error;

pub(crate) use crate::commands::arguments::{argument_leads, list_arguments, phrase_leads};
use crate::commands::flow::{Flow, finish};
use crate::desk::{Desk, ScreenOrder};
use crate::dialogs::Act;

pub async fn run(desk: Desk, name: &'static str, argument: String) -> Result<(), Error> {
    finish(dispatch(&desk, name, argument.trim()).await)
}

pub async fn cycle_model(desk: Desk, forward: bool) -> Result<(), Error> {
    finish(model::cycle(&desk, forward).await)
}

pub(crate) async fn cycle_thinking(desk: Desk) -> Result<(), Error> {
    finish(model::cycle_thinking(&desk).await)
}

pub(crate) async fn act(desk: &Desk, act: Act) -> Result<(), Error> {
    finish(work::act(desk, act).await)
}

async fn dispatch(desk: &Desk, name: &str, argument: &str) -> Flow {
    match name {
        "help" => reports::help(desk).await,
        "hotkeys" => reports::hotkeys(desk),
        "session" => reports::session(desk).await,
        "context" => reports::context(desk).await,
        "model" => model::choose(desk, argument).await,
        "thinking" => model::thinking(desk, argument).await,
        "scoped-models" => model::scope(desk, argument).await,
        "settings" => settings::change(desk, argument).await,
        "login" => login::login(desk, argument).await,
        "logout" => login::logout(desk, argument).await,
        "resume" => resume::resume(desk, argument).await,
        "new" => sessions::new(desk).await,
        "name" => sessions::name(desk, argument).await,
        "clone" => sessions::clone(desk).await,
        "copy" => sessions::copy_answer(desk).await,
        "export" => sessions::export(desk, argument).await,
        "import" => sessions::import(desk, argument).await,
        "tree" => tree::navigate(desk).await,
        "fork" => tree::fork(desk).await,
        "undo" => changes::undo(desk, argument).await,
        "redo" => changes::redo(desk).await,
        "diff" => changes::review(desk, argument).await,
        "plan" => access::plan(desk, argument).await,
        "sandbox" => access::sandbox(desk, argument).await,
        "profile" => access::profile(desk, argument).await,
        "trust" => access::trust(desk, argument).await,
        "mcp" => mcp::manage(desk, argument).await,
        "jobs" => access::jobs(desk, argument).await,
        "goal" => work::goal(desk, argument).await,
        "review" => work::hand_over(desk, name, argument, "The uncommitted changes are with the reviewer").await,
        "research" => work::research(desk, argument).await,
        "memory" => memory::review(desk, argument).await,
        "workers" => {
            desk.order(ScreenOrder::Board);
            Ok(())
        }
        "compact" | "init" => desk.call(name, argument).await,
        "reload" => settings::reload(desk).await,
        "quit" => quit::quit(desk).await,
        _ => Err(Error::usage(format!("there is no command /{name}"), "/help lists them").into()),
    }
}
