//! What the root reads about its workers, a bounded page at a time.

use agent::tool::Output;
use ai::{Content, Message};
use serde_json::{Value, json};

use super::{PAGE_BYTES, worker_of};
use crate::error::Error;
use crate::workers::rules::{Ending, Phase, TaskId};
use crate::workers::{Crew, view};

const TASKS_PER_PAGE: usize = 40;

impl Crew {
    /// Open tasks first, then the others from the latest back.
    pub(super) fn tasks(&self, cursor: usize) -> Output {
        let ended = (0..self.state.tasks.len()).rev().map(TaskId).filter(|id| !self.state.open.contains(id));
        let page = self.state.open.iter().copied().chain(ended).skip(cursor).take(TASKS_PER_PAGE);
        let tasks: Vec<_> = page.map(|task| view::listed(&self.state, task, &self.doing)).collect();
        let (total, next) = (self.state.tasks.len(), cursor.saturating_add(TASKS_PER_PAGE));
        Output::text(
            json!({"totalTasks": total, "tasks": tasks, "nextCursor": (next < total).then_some(next)}).to_string(),
        )
    }

    pub(super) fn result(&self, id: TaskId, cursor: usize) -> Output {
        let task = self.state.task(id);
        let mut result = view::listed(&self.state, id, &self.doing);
        if let Phase::Ended(_, reason) = &task.phase {
            result["detail"] = reason.as_str().into();
        }
        if let Some(claim) = &task.claim {
            let report = claim.in_full();
            let start = report.floor_char_boundary(cursor);
            let end = report.floor_char_boundary(start + PAGE_BYTES);
            (result["report"], result["changedFiles"]) = (report[start..end].into(), json!(claim.files));
            result["nextCursor"] = json!((end < report.len()).then_some(end));
        }
        if task.ending() == Some(Ending::Completed) {
            result["evidence"] = json!(task.evidence);
        }
        Output::text(result.to_string()).with_details(json!({"notices": self.batch(Some(id), &[]).0}))
    }

    pub(super) fn transcript_for_model(
        &self,
        task: TaskId,
        cursor: usize,
        max: Option<usize>,
    ) -> Result<Output, Error> {
        const MESSAGE_BYTES: usize = 12 << 10;
        let worker = worker_of(&self.state, task)?;
        let (mut messages, mut omitted, mut room) = (Vec::new(), 0, PAGE_BYTES);
        let mut cursor = Some(i64::try_from(cursor).unwrap_or(i64::MAX));
        while let Some(at) = cursor.filter(|_| max.is_none_or(|max| messages.len() < max.max(1))) {
            let page = self.common.transcript(worker, at, 1)?;
            let message = page.messages.first().map(|message| plain(message));
            match message.map(|message| (message.to_string().len(), message)) {
                Some((size, _)) if size > MESSAGE_BYTES => omitted += 1,
                Some((size, _)) if size > room => break,
                Some((size, message)) => {
                    room -= size;
                    messages.push(message);
                }
                None => {}
            }
            cursor = page.has_more.then_some(page.next_cursor);
        }
        Ok(Output::text(json!({"messages": messages, "omittedMessages": omitted, "nextCursor": cursor}).to_string()))
    }
}

/// Without reasoning, images or anything else that is of use only to a provider.
fn plain(message: &Message) -> Value {
    let text = Content::joined(message.input());
    match message {
        Message::Assistant(reply) => {
            let calls: Vec<_> = reply.tool_calls().map(|call| json!({call.name.as_str(): call.arguments})).collect();
            json!({"role": "assistant", "text": reply.text(), "calls": calls, "error": reply.error_message})
        }
        Message::ToolResult(result) => json!({"role": "tool", "text": text, "isError": result.is_error}),
        _ => json!({"role": "user", "text": text}),
    }
}
