//! Finds an earlier session by what was said in it.

use std::cmp::Reverse;

use coding_agent::Error;
use coding_agent::api::{Command, Departure};
use coding_agent::archive::{self, Scope, SessionSummary};
use coding_agent::session::{AgentSession, SessionChoice};
use tokio::sync::{mpsc, watch};

use crate::commands::flow::{Flow, Stop};
use crate::desk::{Desk, ScreenOrder};
use crate::dialogs::{Item, Picked, Picker, Query, Reaction, Stroke};
use crate::keys::action;
use crate::words::age;

/// Others are found by searching.
const LIMIT: usize = 500;
const HINTS: [(&str, &str); 4] = [
    (action::SORT_SESSIONS, "sort"),
    (action::NAMED_SESSIONS, "named"),
    (action::RENAME_SESSION, "rename"),
    (action::DELETE_SESSION, "delete"),
];

/// How the sessions that were found are listed.
#[derive(Clone, Copy, Default)]
struct Listing {
    sort: Sort,
    is_named_only: bool,
    shows_folders: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Sort {
    #[default]
    Newest,
    Title,
    Longest,
}

pub(super) async fn resume(desk: &Desk, words: &str) -> Flow {
    desk.require_idle().await?;
    let choice = choose(desk, words).await?;
    desk.switch_to(desk.depart(Departure::Resume).await?, choice).await
}

async fn choose(desk: &Desk, words: &str) -> Flow<SessionChoice> {
    let search = watch::Sender::new(Query { text: words.into(), is_wide: false });
    let listing = watch::Sender::default();
    loop {
        let Picked { value: session, action, .. } = pick(desk, &search, &listing).await?;
        let done = match action {
            None if is_here(desk, &session) => return Ok(SessionChoice::Existing(session.id)),
            None => return Ok(SessionChoice::Fork { source: session.id, id: None }),
            Some(action::RENAME_SESSION) => rename(desk, session).await,
            Some(_) => delete(desk, session).await,
        };
        if let Err(Stop::Failed(error)) = done {
            desk.order(ScreenOrder::Error(error));
        }
    }
}

async fn rename(desk: &Desk, session: SessionSummary) -> Flow {
    if !is_here(desk, &session) {
        return Err(Error::usage(format!("that session belongs to {}", session.cwd), "rename it from there").into());
    }
    let name = desk.input("Name", &session.name.unwrap_or_default()).await?;
    if name.is_empty() {
        return Ok(());
    }
    let mut options = desk.launch.session_options();
    (options.session, options.model) = (SessionChoice::Existing(session.id), Default::default());
    let opened = AgentSession::open(desk.on_disk(Ok).await?, options).await?;
    let named = opened.send(Command::SetName(name)).await;
    opened.close().await;
    Ok(named?)
}

async fn delete(desk: &Desk, session: SessionSummary) -> Flow {
    desk.confirm("Delete this session for good?", title(&session)).await?;
    let deleted = desk.on_disk(move |config| archive::delete(&config.folders, &session.id)).await?;
    desk.say(format!("Deleted {}", deleted.id))?;
    deleted.originals.iter().try_for_each(|path| desk.say(format!("Upstream's file still holds it: {path}")))
}

/// Searches while the picker is open. Keys typed during one search make only one more.
async fn pick(
    desk: &Desk,
    search: &watch::Sender<Query>,
    listing: &watch::Sender<Listing>,
) -> Flow<Picked<SessionSummary>> {
    let wanted = || (search.borrow().clone(), *listing.borrow());
    let (mut searches, mut listings, (results, found)) = (search.subscribe(), listing.subscribe(), mpsc::channel(1));
    let (items, title) = (find(desk, wanted()).await?, wanted().1.title());
    let own_listing = listing.clone();
    let picked = desk.ask(|reply| {
        let picker = Picker::new(&title, items, reply).searched("tab all folders", search.clone(), found);
        picker.controlled(&desk.keys, &HINTS, move |stroke| react(stroke, &own_listing))
    });
    let searching = async {
        loop {
            tokio::select! {
                _ = searches.changed() => {}
                _ = listings.changed() => {}
            }
            _ = results.send(find(desk, wanted()).await?).await;
            desk.order(ScreenOrder::Redraw);
        }
    };
    tokio::select! {
        picked = picked => picked,
        failed = searching => failed,
    }
}

fn react(stroke: &Stroke<SessionSummary>, listing: &watch::Sender<Listing>) -> Option<Reaction<SessionSummary>> {
    let (is, mut next) = (|id| stroke.is(id), *listing.borrow());
    match () {
        () if is(action::RENAME_SESSION) => return Some(Reaction::Pick(action::RENAME_SESSION)),
        () if is(action::DELETE_SESSION) || is(action::DELETE_SESSION_IF_EMPTY) && stroke.typed.is_empty() => {
            return Some(Reaction::Pick(action::DELETE_SESSION));
        }
        () if is(action::SORT_SESSIONS) => {
            next.sort = match next.sort {
                Sort::Newest => Sort::Title,
                Sort::Title => Sort::Longest,
                Sort::Longest => Sort::Newest,
            }
        }
        () if is(action::NAMED_SESSIONS) => next.is_named_only ^= true,
        () if is(action::SESSION_PATHS) => next.shows_folders ^= true,
        () => return None,
    }
    listing.send_replace(next);
    Some(Reaction::Retitle(next.title()))
}

impl Listing {
    fn title(self) -> String {
        let sort = match self.sort {
            Sort::Newest => "",
            Sort::Title => ", by title",
            Sort::Longest => ", longest first",
        };
        format!("Resume{}{sort}", if self.is_named_only { ", named" } else { "" })
    }
}

async fn find(desk: &Desk, (Query { text, is_wide }, listing): (Query, Listing)) -> Flow<Vec<Item<SessionSummary>>> {
    let current = desk.status().await.map(|status| status.id).ok();
    // The store's own limit keeps the newest.
    let scope =
        Scope { all: is_wide, limit: (listing.sort == Sort::Newest && !listing.is_named_only).then_some(LIMIT) };
    let found = desk.on_disk(move |config| {
        let mut found = match text.is_empty() {
            true => archive::list(&config.folders, scope)?,
            false => archive::search(&config.folders, &text, scope)?,
        };
        found.retain(|session| {
            Some(&session.id) != current.as_ref() && (session.name.is_some() || !listing.is_named_only)
        });
        match listing.sort {
            Sort::Newest => {}
            Sort::Title => found.sort_by_cached_key(|session| title(session).to_lowercase()),
            Sort::Longest => found.sort_by_key(|session| Reverse(session.messages)),
        }
        Ok(found)
    });
    Ok(found.await?.into_iter().take(LIMIT).map(|session| item(desk, session, listing)).collect())
}

fn item(desk: &Desk, session: SessionSummary, listing: Listing) -> Item<SessionSummary> {
    let place = if is_here(desk, &session) { String::new() } else { format!(", in {}", session.cwd) };
    let said = session.snippet.as_ref().unwrap_or(&session.first_prompt);
    let preview = format!("{} messages, ${:.2}{place}: {said}", session.messages, session.cost);
    let note = if listing.shows_folders { session.cwd.clone() } else { age(session.modified) };
    let label = title(&session).to_owned();
    Item { preview, ..Item::new(session, label, note) }
}

fn title(session: &SessionSummary) -> &str {
    session.name.as_ref().unwrap_or(&session.first_prompt)
}

fn is_here(desk: &Desk, session: &SessionSummary) -> bool {
    desk.launch.folders.cwd == std::path::Path::new(&session.cwd)
}
