//! Finds an earlier session by what was said in it.

use coding_agent::archive::{self, Scope, Summary};
use coding_agent::session::SessionChoice;
use jiff::Timestamp;
use tokio::sync::{mpsc, watch};

use crate::commands::flow::Flow;
use crate::desk::{Desk, Order};
use crate::dialogs::{Item, Picked, Picker, Search};

/// Older ones are found by searching.
const LIMIT: usize = 500;

pub(super) async fn resume(desk: &Desk, words: &str) -> Flow {
    desk.require_idle().await?;
    let choice = choose(desk, words).await?;
    desk.switch_to(desk.leave().await?, choice).await
}

async fn choose(desk: &Desk, words: &str) -> Flow<SessionChoice> {
    loop {
        let Picked { value: session, by_shortcut, .. } = pick(desk, words).await?;
        if !by_shortcut {
            return Ok(match is_here(desk, &session) {
                true => SessionChoice::Existing(session.id),
                false => SessionChoice::Fork { source: session.id, id: None },
            });
        }
        if desk.agrees("Delete this session for good?", title(&session)).await? {
            let deleted = desk.on_disk(move |config| archive::delete(&config.folders, &session.id)).await?;
            desk.say(format!("Deleted {}", deleted.id))?;
            deleted
                .originals
                .iter()
                .try_for_each(|path| desk.say(format!("Upstream's file still holds it: {path}")))?;
        }
    }
}

/// Searches while the picker is open. Keys typed during one search make only one more.
async fn pick(desk: &Desk, words: &str) -> Flow<Picked<Summary>> {
    let search = Search { text: words.into(), is_wide: false };
    let ((wanted, mut searches), (results, found)) = (watch::channel(search.clone()), mpsc::channel(1));
    let items = find(desk, search).await?;
    let picked = desk.ask(|reply| {
        Picker::new("Resume", items, reply).searched("tab all folders", wanted, found).shortcut('d', "ctrl+d delete")
    });
    let searching = async {
        while searches.changed().await.is_ok() {
            let search = searches.borrow_and_update().clone();
            _ = results.send(find(desk, search).await?).await;
            desk.order(Order::Refresh);
        }
        Ok(())
    };
    tokio::try_join!(picked, searching).map(|(picked, ())| picked)
}

async fn find(desk: &Desk, Search { text, is_wide }: Search) -> Flow<Vec<Item<Summary>>> {
    let current = desk.status().await.map(|status| status.id).ok();
    let scope = Scope { all: is_wide, limit: Some(LIMIT) };
    let found = desk.on_disk(move |config| match text.is_empty() {
        true => archive::list(&config.folders, scope),
        false => archive::search(&config.folders, &text, scope),
    });
    let others = found.await?.into_iter().filter(|session| Some(&session.id) != current.as_ref());
    Ok(others.map(|session| item(desk, session)).collect())
}

fn item(desk: &Desk, session: Summary) -> Item<Summary> {
    let place = if is_here(desk, &session) { String::new() } else { format!(", in {}", session.cwd) };
    let said = session.snippet.as_ref().unwrap_or(&session.first_prompt);
    let preview = format!("{} messages, ${:.2}{place}: {said}", session.messages, session.cost);
    let (label, note) = (title(&session).to_owned(), age(session.modified));
    Item { preview, ..Item::new(session, label, note) }
}

fn title(session: &Summary) -> &str {
    session.name.as_ref().unwrap_or(&session.first_prompt)
}

fn is_here(desk: &Desk, session: &Summary) -> bool {
    desk.launch.folders.cwd == std::path::Path::new(&session.cwd)
}

fn age(time: Timestamp) -> String {
    match Timestamp::now().duration_since(time).as_mins() {
        ..1 => "now".into(),
        minutes @ 1..60 => format!("{minutes}m ago"),
        minutes @ 60..1440 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}
