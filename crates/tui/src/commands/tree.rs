//! Goes back to an earlier point of the conversation, in this session or in a copy.

use std::sync::{Arc, Mutex, PoisonError};

use coding_agent::api::{Command, Departure};
use coding_agent::session::SessionChoice;

use crate::commands::flow::{Flow, Stop};
use crate::commands::outline::{Outline, Point, View, prompt};
use crate::commands::sessions::{copy, stored_id};
use crate::desk::{Desk, ScreenOrder};
use crate::dialogs::{ChoiceDialog, Picked, Picker};
use crate::keys::action;

const HINTS: [(&str, &str); 3] = [(action::LABEL, "label"), (action::NEXT_FILTER, "filter"), (action::FOLD, "fold")];

pub(super) async fn navigate(desk: &Desk) -> Flow {
    desk.require_idle().await?;
    let settings = desk.on_disk(|config| Ok(config.settings)).await?;
    let view = Arc::new(Mutex::new(View::filtered(settings.tree_filter_mode)));
    let mut chosen = None;
    let (entry, is_current) = loop {
        let outline = Arc::new(Outline::of(&desk.live()?.entries().await?));
        if outline.points.is_empty() {
            return desk.say("Nothing has been said yet");
        }
        let picked = pick(desk, outline.clone(), Arc::clone(&view), chosen).await?;
        let point = &outline.points[picked.value];
        chosen = Some(picked.value);
        match picked.action {
            None => break (point.entry.clone(), outline.current == chosen),
            Some(action::LABEL) => label(desk, point).await?,
            Some(_) => copy(desk, "the entry", point.whole_text())?,
        }
    };
    let prompt = prompt(&entry);
    if is_current && prompt.is_none() {
        return desk.say("The conversation is already there");
    }
    let detail = "Files stay as they are; /undo takes those back.";
    let answers = [("g just go", false), ("s summarise the branch left", true)];
    let summarise = !settings.branch_summary.skip_prompt
        && desk.ask(|reply| ChoiceDialog::between("Go there?", detail, answers, reply)).await?;
    let to = if prompt.is_some() { entry.parent_id.clone() } else { Some(entry.id.clone()) };
    desk.send(Command::Branch { to, summarise }).await?;
    prompt.into_iter().for_each(|prompt| desk.order(ScreenOrder::Draft(prompt)));
    Ok(())
}

/// Cancelling goes back to the tree.
async fn label(desk: &Desk, point: &Point) -> Flow {
    let label = match desk.input("Label", point.label.as_ref().map_or("", |(label, _)| label)).await {
        Err(Stop::Cancelled) => return Ok(()),
        label => Some(label?).filter(|label| !label.is_empty()),
    };
    desk.send(Command::Label { entry: point.entry.id.clone(), label }).await
}

/// The view outlasts the picker, which closes while a label is typed.
async fn pick(
    desk: &Desk,
    outline: Arc<Outline>,
    view: Arc<Mutex<View>>,
    chosen: Option<usize>,
) -> Flow<Picked<usize>> {
    let (title, items, position) = view.lock().unwrap_or_else(PoisonError::into_inner).list(&outline, chosen);
    desk.ask(|reply| {
        Picker::new(&title, items, reply).opened_at(position).controlled(&desk.keys, &HINTS, move |stroke| {
            view.lock().unwrap_or_else(PoisonError::into_inner).react(&outline, stroke)
        })
    })
    .await
}

pub(super) async fn fork(desk: &Desk) -> Flow {
    desk.require_idle().await?;
    stored_id(desk).await?;
    let outline = Outline::of(&desk.live()?.entries().await?);
    let path = outline.path(outline.current);
    let items = path.filter(|at| prompt(&outline.points[*at].entry).is_some()).map(|at| outline.item(at)).collect();
    let entry = &outline.points[desk.pick("Fork before a prompt", items).await?].entry;
    let launch = desk.depart(Departure::Fork(entry.id.clone())).await?;
    let choice = match entry.parent_id.clone() {
        Some(parent) => SessionChoice::Existing(desk.live()?.fork(Some(parent)).await?),
        None => SessionChoice::New,
    };
    desk.switch_to(launch, choice).await?;
    desk.order(ScreenOrder::Draft(prompt(entry).unwrap_or_default()));
    desk.say("This is a fork; /resume has the original")
}
