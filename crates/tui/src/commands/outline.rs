//! A session's tree as a list, which keys filter and fold.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use agent::tree::{Entry, EntryKind};
use ai::{Content, Message};
use coding_agent::config::TreeFilter;
use jiff::Timestamp;

use crate::dialogs::{Item, Reaction, Stroke};
use crate::keys::action;
use crate::words::age;

/// The part of a message that is searched and previewed.
const EXCERPT_BYTES: usize = 400;
const MAX_DEPTH: usize = 6;
const FILTERS: [Filter; 4] = [Filter::Said, Filter::Prompts, Filter::Labelled, Filter::All];

/// An entry that the conversation can go on from.
pub(super) struct Point {
    pub entry: Arc<Entry>,
    /// The nearest point above it, by position.
    pub parent: Option<usize>,
    pub label: Option<(String, Timestamp)>,
    speaker: Speaker,
    excerpt: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Speaker {
    User,
    Model,
    Tool,
    Summary,
}

/// A session's points in the order in which they were added, and the one that it stands at.
pub(super) struct Outline {
    pub points: Vec<Point>,
    pub current: Option<usize>,
}

/// Which points are listed, and how.
#[derive(Default)]
pub(super) struct View {
    filter: Filter,
    folded: HashSet<usize>,
    shows_label_times: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Filter {
    #[default]
    Said,
    Prompts,
    Labelled,
    All,
}

struct Row {
    point: usize,
    depth: usize,
    has_siblings: bool,
    is_root: bool,
    has_children: bool,
}

impl Outline {
    pub(super) fn of(entries: &[Arc<Entry>]) -> Self {
        let (mut points, mut current) = (Vec::<Point>::new(), None);
        let mut nearest = HashMap::<&str, Option<usize>>::new();
        for entry in entries {
            current = entry.parent_id.as_deref().and_then(|parent| *nearest.get(parent)?);
            if let Some((speaker, text)) = said(entry) {
                let excerpt = text[..text.floor_char_boundary(EXCERPT_BYTES)].into();
                points.push(Point { entry: entry.clone(), parent: current, label: None, speaker, excerpt });
                current = Some(points.len() - 1);
            } else if let EntryKind::Label { target_id, label } = &entry.kind
                && let Some(Some(at)) = nearest.get(target_id.as_str())
            {
                points[*at].label = label.clone().map(|label| (label, entry.timestamp));
            }
            nearest.insert(&entry.id, current);
        }
        Self { points, current }
    }

    /// The point, and those above it.
    pub(super) fn path(&self, from: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(from, |at| self.points[*at].parent)
    }

    pub(super) fn item(&self, at: usize) -> Item<usize> {
        let Point { speaker, excerpt, label, .. } = &self.points[at];
        let speaker = match speaker {
            Speaker::User => "you",
            Speaker::Model => "pi",
            Speaker::Tool => "tool",
            Speaker::Summary => "summary",
        };
        let label = label.as_ref().map_or("", |(label, _)| label);
        Item { preview: excerpt.clone(), ..Item::new(at, format!("{speaker}: {excerpt}"), label) }
    }
}

impl View {
    pub(super) fn filtered(setting: TreeFilter) -> Self {
        let filter = match setting {
            TreeFilter::Default | TreeFilter::NoTools => Filter::Said,
            TreeFilter::UserOnly => Filter::Prompts,
            TreeFilter::LabeledOnly => Filter::Labelled,
            TreeFilter::All => Filter::All,
        };
        Self { filter, ..Self::default() }
    }

    /// The title, the items, and where `chosen` is among them, or else the nearest point above it.
    pub(super) fn list(&self, outline: &Outline, chosen: Option<usize>) -> (String, Vec<Item<usize>>, usize) {
        let rows = self.rows(outline);
        let positions: HashMap<_, _> = rows.iter().enumerate().map(|(position, row)| (row.point, position)).collect();
        let position = |point| outline.path(point).find_map(|at| positions.get(&at).copied());
        let current = position(outline.current);
        let items = rows.iter().enumerate().map(|(position, row)| {
            let mut item = outline.item(row.point).marked(current == Some(position));
            item.indent = "│ ".repeat(row.depth.min(MAX_DEPTH) - usize::from(row.has_siblings));
            item.indent += if row.has_siblings { "├ " } else { "" };
            item.indent += if self.folded.contains(&row.point) { "+ " } else { "" };
            if let Some((_, time)) = outline.points[row.point].label.as_ref().filter(|_| self.shows_label_times) {
                item.note += &format!(", {}", age(*time));
            }
            item
        });
        let title = match self.filter {
            Filter::Said => "Tree",
            Filter::Prompts => "Tree, prompts",
            Filter::Labelled => "Tree, labelled",
            Filter::All => "Tree, with tools",
        };
        (title.into(), items.collect(), position(chosen).or(current).unwrap_or(0))
    }

    pub(super) fn react(&mut self, outline: &Outline, stroke: &Stroke<usize>) -> Option<Reaction<usize>> {
        let (is, before, mut chosen) = (|id| stroke.is(id), self.filter, stroke.chosen.copied());
        let toggled = |filter| if before == filter { Filter::Said } else { filter };
        let turned = |steps| FILTERS[(before as usize + steps) % FILTERS.len()];
        match () {
            () if is(action::LABEL) => return Some(Reaction::Pick(action::LABEL)),
            () if is(action::COPY_ANSWER) => return Some(Reaction::Pick(action::COPY_ANSWER)),
            () if is(action::LABEL_TIMES) => self.shows_label_times ^= true,
            () if is(action::FOLD) => chosen = chosen.map(|at| self.fold(outline, at)),
            () if is(action::UNFOLD) => chosen = chosen.map(|at| self.unfold(outline, at)),
            () if is(action::FILTER_DEFAULT) => self.filter = Filter::Said,
            () if is(action::FILTER_PROMPTS) => self.filter = toggled(Filter::Prompts),
            () if is(action::FILTER_LABELLED) => self.filter = toggled(Filter::Labelled),
            () if is(action::FILTER_ALL) || is(action::FILTER_TOOLS) => self.filter = toggled(Filter::All),
            () if is(action::NEXT_FILTER) => self.filter = turned(1),
            () if is(action::PREVIOUS_FILTER) => self.filter = turned(FILTERS.len() - 1),
            () => return None,
        }
        // Under another filter, branches start at other points.
        self.folded.retain(|_| self.filter == before);
        let (title, items, chosen) = self.list(outline, chosen);
        Some(Reaction::Show { title, items, chosen })
    }

    /// Folds the branch that starts here, or else returns the start above.
    fn fold(&mut self, outline: &Outline, at: usize) -> usize {
        let rows = self.rows(outline);
        let starts: HashMap<_, _> = rows.iter().filter(|row| row.starts_branch()).map(|row| (row.point, row)).collect();
        if starts.get(&at).is_some_and(|row| row.has_children) && self.folded.insert(at) {
            return at;
        }
        outline.path(Some(at)).skip(1).find(|above| starts.contains_key(above)).unwrap_or(at)
    }

    /// Unfolds the branch that starts here, or else returns the next start, or the last row.
    fn unfold(&mut self, outline: &Outline, at: usize) -> usize {
        if self.folded.remove(&at) {
            return at;
        }
        let rows = self.rows(outline);
        let next = rows.iter().skip_while(|row| row.point != at).skip(1).find(|row| row.starts_branch());
        next.or(rows.last()).map_or(at, |row| row.point)
    }

    /// Depth first. Only where the conversation forks is anything indented.
    fn rows(&self, outline: &Outline) -> Vec<Row> {
        let (mut children, mut nearest) = (HashMap::<Option<usize>, Vec<usize>>::new(), Vec::<Option<usize>>::new());
        for (at, point) in outline.points.iter().enumerate() {
            let above = point.parent.and_then(|parent| nearest[parent]);
            let is_listed = match self.filter {
                Filter::Said => point.speaker != Speaker::Tool || point.label.is_some(),
                Filter::Prompts => point.speaker == Speaker::User,
                Filter::Labelled => point.label.is_some(),
                Filter::All => true,
            };
            if is_listed {
                children.entry(above).or_default().push(at);
            }
            nearest.push(if is_listed { Some(at) } else { above });
        }
        let children = &children;
        let below = |parent: Option<usize>, depth: usize| {
            let points = children.get(&parent).map_or(&[][..], Vec::as_slice);
            let has_siblings = points.len() > 1;
            points.iter().rev().map(move |&point| Row {
                point,
                depth: depth + usize::from(has_siblings),
                has_siblings,
                is_root: parent.is_none(),
                has_children: children.contains_key(&Some(point)),
            })
        };
        let (mut rows, mut pending) = (Vec::new(), Vec::from_iter(below(None, 0)));
        while let Some(row) = pending.pop() {
            if !self.folded.contains(&row.point) {
                pending.extend(below(Some(row.point), row.depth));
            }
            rows.push(row);
        }
        rows
    }
}

impl Point {
    pub(super) fn whole_text(&self) -> String {
        said(&self.entry).map(|(_, text)| text).unwrap_or_default()
    }
}

impl Row {
    fn starts_branch(&self) -> bool {
        self.is_root || self.has_siblings
    }
}

pub(super) fn prompt(entry: &Entry) -> Option<String> {
    let message = entry.kind.message().filter(|message| matches!(**message, Message::User(_)))?;
    Some(Content::joined(message.input()).into())
}

/// Who said what. A reply that calls tools is no point, since its results would be left behind.
fn said(entry: &Entry) -> Option<(Speaker, String)> {
    Some(match &entry.kind {
        EntryKind::Compaction(compaction) => (Speaker::Summary, compaction.summary.clone()),
        EntryKind::BranchSummary { summary, .. } => (Speaker::Summary, summary.clone()),
        EntryKind::Message { message } => match &**message {
            Message::Assistant(reply) if reply.tool_calls().next().is_some() => return None,
            Message::Assistant(reply) => (Speaker::Model, Some(reply.text()).filter(|text| !text.is_empty())?),
            Message::ToolResult(result) => (Speaker::Tool, Content::joined(&result.content).into()),
            _ => (Speaker::User, prompt(entry)?),
        },
        _ => return None,
    })
}
