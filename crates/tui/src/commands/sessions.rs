//! Starts, names, copies, exports and imports sessions.

use std::path::PathBuf;

use coding_agent::Error;
use coding_agent::api::{Command, Departure};
use coding_agent::archive::{self, Format};
use coding_agent::config::Folders;
use coding_agent::session::SessionChoice;

use crate::commands::flow::{Flow, Stop};
use crate::desk::{Desk, ScreenOrder};

pub(super) async fn new(desk: &Desk) -> Flow {
    let mut launch = desk.depart(Departure::New).await?;
    if launch.options.session != SessionChoice::Unsaved {
        launch.options.session = SessionChoice::New;
    }
    desk.reopen(launch).await?;
    Ok(())
}

pub(super) async fn name(desk: &Desk, argument: &str) -> Flow {
    let old = desk.status().await?.name.unwrap_or_default();
    let name = given_or_typed(desk, argument, "Name this session", &old).await?;
    desk.send(Command::SetName(name.clone())).await?;
    desk.say(format!("Name: {name}"))
}

pub(super) async fn clone(desk: &Desk) -> Flow {
    stored_id(desk).await?;
    let launch = desk.leave().await?;
    desk.switch_to(launch, SessionChoice::Existing(desk.live()?.fork(None).await?)).await?;
    desk.say("This is a copy; /resume has the original")
}

pub(super) async fn copy_answer(desk: &Desk) -> Flow {
    let messages = desk.view().await?.messages;
    let answers = messages.iter().filter_map(|message| Some(message.as_assistant()?.text()));
    match answers.rev().find(|text| !text.is_empty()) {
        Some(text) => copy(desk, "the last answer", text),
        None => desk.say("There is no answer to copy yet"),
    }
}

pub(super) fn copy(desk: &Desk, what: &str, text: String) -> Flow {
    desk.order(ScreenOrder::Copy(text));
    desk.say(format!("Copied {what}"))
}

/// The extension gives the format.
pub(super) async fn export(desk: &Desk, argument: &str) -> Flow {
    let id = stored_id(desk).await?;
    let path = resolve(desk, &if argument.is_empty() { format!("pi-session-{id}.html") } else { argument.into() });
    let format = path.extension().and_then(|extension| extension.to_str()?.parse().ok()).unwrap_or(Format::Html);
    let note = format!("Exported to {}", path.display());
    let notices = desk.on_disk(move |config| {
        let export = tokio::runtime::Handle::current().block_on(archive::export(&config, Some(&id), format))?;
        export.save(&path).map(|()| export.notices)
    });
    notices.await?.into_iter().chain([note]).try_for_each(|note| desk.say(note))
}

pub(super) async fn import(desk: &Desk, argument: &str) -> Flow {
    let launch = desk.leave().await?;
    let path = resolve(desk, &given_or_typed(desk, argument, "Session file to import", "").await?);
    desk.switch_to(launch, SessionChoice::Existing(path.to_string_lossy().into())).await
}

pub(super) async fn stored_id(desk: &Desk) -> Result<String, Error> {
    let status = desk.status().await?;
    let hint = "a session is stored from its first prompt on, unless pi was started with --no-session";
    status.is_stored.then_some(status.id).ok_or_else(|| Error::usage("this session is not stored", hint))
}

async fn given_or_typed(desk: &Desk, argument: &str, title: &str, start: &str) -> Flow<String> {
    let text = if argument.is_empty() { desk.input(title, start).await? } else { argument.into() };
    if text.is_empty() { Err(Stop::Cancelled) } else { Ok(text) }
}

fn resolve(desk: &Desk, path: &str) -> PathBuf {
    desk.launch.folders.cwd.join(Folders::expand_home(path.trim_matches(['"', '\''])))
}
