//! Retells for a person what `words` has written for the root. A stored bulletin is only its text.

use super::words::{ADVICE, GOAL, REPORT, TASK, WORKER};

/// Of the message that holds a batch of bulletins.
pub const BULLETIN_TYPE: &str = "worker-notice";

pub struct Retold {
    pub title: String,
    pub report: String,
}

/// One for each bulletin of a batch.
pub fn bulletins(batch: &str) -> Vec<Retold> {
    let opens_bulletin =
        |text: &str| text.starts_with(GOAL) || text.strip_prefix(TASK).is_some_and(|id| id.starts_with('t'));
    let mut bulletins: Vec<String> = Vec::new();
    for paragraph in batch.split("\n\n") {
        match bulletins.last_mut().filter(|_| !opens_bulletin(paragraph)) {
            Some(bulletin) => bulletin.extend(["\n\n", paragraph]),
            None => bulletins.push(paragraph.into()),
        }
    }
    let retold = |bulletin: String| {
        let bulletin = for_people(bulletin.split_once(ADVICE).map_or(&bulletin, |(news, _)| news));
        let (title, report) = bulletin.split_once('\n').unwrap_or((&bulletin, ""));
        Retold { title: without_worker(title).unwrap_or_else(|| title.into()), report: report.trim().into() }
    };
    bulletins.into_iter().map(retold).collect()
}

/// Without the marks that tell a model whose words are whose.
pub fn for_people(text: &str) -> String {
    let is_mark = |line: &&str| line.starts_with(REPORT) || matches!(*line, "<output>" | "</output>");
    let lines = text.lines().filter(|line| !is_mark(line)).map(|line| line.strip_prefix("> ").unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n")
}

/// People know a task by its own id alone.
fn without_worker(title: &str) -> Option<String> {
    let (task, rest) = title.strip_prefix(TASK)?.split_once(WORKER)?;
    Some(format!("{task} ({}", rest.split_once(", ")?.1))
}
