//! Goes back to an earlier point of the conversation, in this session or in a copy.

use std::collections::HashMap;
use std::sync::Arc;

use agent::tree::{Entry, EntryKind};
use ai::{Content, Message};
use coding_agent::api::Command;
use coding_agent::session::SessionChoice;

use crate::commands::flow::Flow;
use crate::commands::sessions::stored_id;
use crate::desk::{Desk, Order};
use crate::dialogs::{Choice, Item, Picker};

/// The part of a message that is searched and previewed.
const EXCERPT_BYTES: usize = 400;
const MAX_DEPTH: usize = 6;

/// An entry that the conversation can go on from.
#[derive(Clone)]
struct Point {
    entry: Arc<Entry>,
    /// The nearest point above it, by position.
    parent: Option<usize>,
    label: Option<String>,
}

/// A session's points in the order in which they were added, and the one that it stands at.
struct Outline {
    points: Vec<Point>,
    current: Option<usize>,
}

pub(super) async fn navigate(desk: &Desk) -> Flow {
    desk.require_idle().await?;
    let (point, is_current) = loop {
        let mut outline = Outline::of(&desk.live()?.entries().await?);
        if outline.points.is_empty() {
            return desk.say("Nothing has been said yet");
        }
        let items = outline.branches();
        let picked = desk.ask(|reply| Picker::new("Tree", items, reply).shortcut('l', "ctrl+l label")).await?;
        let point = outline.points.swap_remove(picked.value);
        if !picked.by_shortcut {
            break (point, outline.current == Some(picked.value));
        }
        let label = desk.input("Label", &point.label.unwrap_or_default()).await?;
        desk.send(Command::Label { entry: point.entry.id.clone(), label: (!label.is_empty()).then_some(label) })
            .await?;
    };
    let prompt = prompt(&point.entry);
    if is_current && prompt.is_none() {
        return desk.say("The conversation is already there");
    }
    let detail = "Files stay as they are; /undo takes those back.";
    let answers = [("g just go", false), ("s summarise the branch left", true)];
    let summarise = desk.ask(|reply| Choice::between("Go there?", detail, answers, reply)).await?;
    let to = if prompt.is_some() { point.entry.parent_id.clone() } else { Some(point.entry.id.clone()) };
    desk.send(Command::Branch { to, summarise }).await?;
    prompt.into_iter().for_each(|prompt| desk.order(Order::Draft(prompt)));
    Ok(())
}

pub(super) async fn fork(desk: &Desk) -> Flow {
    desk.require_idle().await?;
    stored_id(desk).await?;
    let outline = Outline::of(&desk.live()?.entries().await?);
    let path = std::iter::successors(outline.current, |at| outline.points[*at].parent);
    let items = path.filter(|at| prompt(&outline.points[*at].entry).is_some()).map(|at| outline.item(at)).collect();
    let entry = &outline.points[desk.pick("Fork before a prompt", items).await?].entry;
    let launch = desk.leave().await?;
    let choice = match entry.parent_id.clone() {
        Some(parent) => SessionChoice::Existing(desk.live()?.fork(Some(parent)).await?),
        None => SessionChoice::New,
    };
    desk.switch_to(launch, choice).await?;
    desk.order(Order::Draft(prompt(entry).unwrap_or_default()));
    desk.say("This is a fork; /resume has the original")
}

impl Outline {
    fn of(entries: &[Arc<Entry>]) -> Self {
        let (mut points, mut current) = (Vec::<Point>::new(), None);
        let mut nearest = HashMap::<&str, Option<usize>>::new();
        for entry in entries {
            current = entry.parent_id.as_deref().and_then(|parent| *nearest.get(parent)?);
            if words(entry).is_some() {
                points.push(Point { entry: entry.clone(), parent: current, label: None });
                current = Some(points.len() - 1);
            } else if let EntryKind::Label { target_id, label } = &entry.kind
                && let Some(Some(at)) = nearest.get(target_id.as_str())
            {
                points[*at].label.clone_from(label);
            }
            nearest.insert(&entry.id, current);
        }
        Self { points, current }
    }

    /// Depth first. Only where the conversation forks is anything indented.
    fn branches(&self) -> Vec<Item<usize>> {
        let mut children = HashMap::<Option<usize>, Vec<usize>>::new();
        self.points.iter().enumerate().for_each(|(at, point)| children.entry(point.parent).or_default().push(at));
        let below = |parent, depth: usize| {
            let children = children.get(&parent).map_or(&[][..], Vec::as_slice);
            let forks = children.len() > 1;
            children.iter().rev().map(move |at| (*at, depth + usize::from(forks), forks))
        };
        let (mut items, mut pending) = (Vec::new(), Vec::from_iter(below(None, 0)));
        while let Some((at, depth, starts_branch)) = pending.pop() {
            let bars = "│ ".repeat(depth.min(MAX_DEPTH) - usize::from(starts_branch));
            let indent = if starts_branch { bars + "├ " } else { bars };
            items.push(Item { indent, ..self.item(at).marked(self.current == Some(at)) });
            pending.extend(below(Some(at), depth));
        }
        items
    }

    fn item(&self, at: usize) -> Item<usize> {
        let Point { entry, label, .. } = &self.points[at];
        let (speaker, text) = words(entry).unwrap_or_default();
        let excerpt = &text[..text.floor_char_boundary(EXCERPT_BYTES)];
        let label = label.clone().unwrap_or_default();
        Item { preview: excerpt.into(), ..Item::new(at, format!("{speaker}: {excerpt}"), label) }
    }
}

fn prompt(entry: &Entry) -> Option<String> {
    let message = entry.kind.message().filter(|message| matches!(**message, Message::User(_)))?;
    Some(Content::joined(message.input()).into())
}

/// Who said what. A reply that calls tools is no point, since its results would be left behind.
fn words(entry: &Entry) -> Option<(&'static str, String)> {
    match &entry.kind {
        EntryKind::Compaction(compaction) => Some(("summary", compaction.summary.clone())),
        EntryKind::BranchSummary { summary, .. } => Some(("summary", summary.clone())),
        EntryKind::Message { message } => match message.as_assistant() {
            Some(reply) if reply.tool_calls().next().is_some() => None,
            Some(reply) => Some(("pi", reply.text())).filter(|(_, text)| !text.is_empty()),
            None => Some(("you", prompt(entry)?)),
        },
        _ => None,
    }
}
