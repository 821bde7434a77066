//! Turns a session's history and events into cells.

use std::time::Duration;

use agent::tool::Output;
use agent::tree::ShellNote;
use ai::{AssistantMessage, Block, Content, CustomMessage, Delta, Message, StopReason};
use coding_agent::api::{Event, RunEvent, SessionEvent};
use coding_agent::resources::skills;
use coding_agent::workers::retell;
use serde_json::{Map, Value};

use super::Transcript;
use super::call::Call;
use super::cell::{Cell, Prose, Voice};
use super::picture::Picture;
use crate::words::tokens;

const COMPACTED: &str = "compacted the conversation";

impl Transcript {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Run(event) => self.apply_run(event),
            Event::Session(SessionEvent::AgentSettled { .. } | SessionEvent::AgentWaiting) => self.settle(),
            Event::Session(SessionEvent::FilesChanged(changes)) if !changes.files.is_empty() => {
                self.push(Cell::Changes(changes.clone()));
            }
            Event::Session(SessionEvent::CompactionEnd { result: Some(result), .. }) => {
                let [before, after] = [result.compaction.tokens_before, result.estimated_tokens_after].map(tokens);
                let title = format!("{COMPACTED} from {before} to {after} tokens");
                self.push(Cell::Summary { title, body: result.compaction.summary.clone() });
            }
            Event::Session(_) => {}
        }
    }

    fn apply_run(&mut self, event: &RunEvent) {
        match event {
            RunEvent::MessageUpdate { delta, .. } => self.stream(delta),
            RunEvent::MessageEnd { message } => match &**message {
                // These were shown as they ran.
                Message::ToolResult(_) => {}
                Message::Custom(custom) if custom.custom_type == ShellNote::TYPE => {}
                message => self.add(message),
            },
            RunEvent::AutoRetryStart { .. } => self.drop_drafts(),
            RunEvent::ToolExecutionStart { tool_call_id, tool_name, args } => {
                self.start_call(tool_call_id, tool_name, args);
            }
            RunEvent::ToolExecutionUpdate { tool_call_id, tool_name, args, partial_result } => {
                let cell = self.start_call(tool_call_id, tool_name, args);
                if let Some(call) = self.sheet.edit(cell).running_call(tool_call_id) {
                    call.output = Content::joined(&partial_result.content).into();
                }
            }
            RunEvent::ToolExecutionEnd { tool_call_id, tool_name, result, is_error, duration_ms } => {
                self.end_call(tool_call_id, tool_name, result, *is_error, duration_ms.map(Duration::from_millis));
            }
            _ => {}
        }
    }

    pub(super) fn add(&mut self, message: &Message) {
        match message {
            Message::User(user) => {
                let text = Content::joined(&user.content);
                let stand_in = self.stand_ins.iter().position(|(sent, _)| text.contains(sent));
                let shown = stand_in.map_or_else(|| text.into(), |index| self.stand_ins.remove(index).1);
                self.push(Cell::Prompt(skills::as_typed(&shown).unwrap_or(shown)));
                self.add_pictures(&user.content);
            }
            Message::Assistant(reply) => self.add_reply(reply),
            Message::ToolResult(result) => {
                let output = Output { content: result.content.clone(), details: result.details.clone() };
                self.end_call(&result.tool_call_id, &result.tool_name, &output, result.is_error, None);
            }
            Message::Custom(custom) if custom.custom_type == retell::BULLETIN_TYPE => {
                for retell::Retold { title, report } in retell::bulletins(&Content::joined(&custom.content)) {
                    self.push(Cell::Notice { title, report });
                }
            }
            Message::Custom(custom) if custom.display => _ = self.push(custom_cell(custom)),
            Message::Custom(_) => {}
        }
    }

    fn add_pictures(&mut self, content: &[Content]) {
        for part in content {
            if let Content::Image(image) = part {
                self.push(Cell::Picture(Picture::new(image.clone())));
            }
        }
    }

    fn stream(&mut self, delta: &Delta) {
        match delta {
            Delta::TextDelta { content_index, delta } => self.extend(*content_index, Voice::Answer, delta),
            Delta::ThinkingDelta { content_index, delta } => self.extend(*content_index, Voice::Thinking, delta),
            Delta::TextEnd { content_index, content } => self.close(*content_index, Voice::Answer, content),
            Delta::ThinkingEnd { content_index, content } => self.close(*content_index, Voice::Thinking, content),
            _ => {}
        }
    }

    fn draft(&mut self, block: usize, voice: Voice) -> &mut Cell {
        let cell = self.drafts.get(&block).copied().unwrap_or_else(|| self.push(Cell::Prose(Prose::live(voice))));
        self.drafts.insert(block, cell);
        self.sheet.edit(cell)
    }

    fn extend(&mut self, block: usize, voice: Voice, piece: &str) {
        if let Cell::Prose(prose) = self.draft(block, voice) {
            prose.markdown.push(piece);
        }
    }

    fn close(&mut self, block: usize, voice: Voice, whole: &str) {
        // An empty block must not split a run of lookups.
        if whole.trim().is_empty() && !self.drafts.contains_key(&block) {
            return;
        }
        match self.draft(block, voice) {
            Cell::Prose(prose) if prose.markdown.source() == whole => prose.is_live = false,
            cell => *cell = Cell::Prose(Prose::whole(voice, whole)),
        }
    }

    fn drop_drafts(&mut self) {
        for (_, cell) in self.drafts.drain() {
            *self.sheet.edit(cell) = Cell::Dropped;
        }
    }

    fn add_reply(&mut self, reply: &AssistantMessage) {
        if reply.stop_reason == StopReason::Error {
            return self.drop_drafts();
        }
        for (index, block) in reply.content.iter().enumerate() {
            match block {
                Block::Text { text, .. } => self.close(index, Voice::Answer, text),
                Block::Thinking { text, .. } => self.close(index, Voice::Thinking, text),
                Block::ToolCall(call) if reply.is_complete() => _ = self.asked.insert(call.id.clone(), call.clone()),
                Block::ToolCall(_) => {}
            }
        }
        self.drafts.retain(|_, cell| self.sheet.cells()[*cell].is_live());
        self.drop_drafts();
        self.last_answer = Some(reply.text()).filter(|text| !text.trim().is_empty()).or(self.last_answer.take());
        if reply.stop_reason == StopReason::Aborted {
            self.note_stop();
        }
    }

    /// Returns the call's cell. A call that is running already is left as it is.
    pub(super) fn start_call(&mut self, id: &str, tool: &str, arguments: &Map<String, Value>) -> usize {
        if let Some(&cell) = self.running.get(id) {
            return cell;
        }
        let call = Call::start(id, tool, arguments);
        let cell = if call.is_lookup() {
            let cell = self.open_lookups.unwrap_or_else(|| self.push(Cell::Lookups(Vec::new())));
            if let Cell::Lookups(calls) = self.sheet.edit(cell) {
                calls.push(call);
            }
            *self.open_lookups.insert(cell)
        } else {
            self.push(Cell::Call(call))
        };
        self.running.insert(id.into(), cell);
        cell
    }

    pub(super) fn end_call(&mut self, id: &str, tool: &str, result: &Output, is_error: bool, took: Option<Duration>) {
        let arguments = self.asked.remove(id).unwrap_or_default().arguments;
        let cell = self.start_call(id, tool, &arguments);
        self.running.remove(id);
        if let Some(call) = self.sheet.edit(cell).running_call(id) {
            call.end(result, is_error, took);
        }
        self.add_pictures(&result.content);
    }

    /// Closes whatever a run that broke off has left open. The user's own commands go on.
    fn settle(&mut self) {
        for (id, call) in std::mem::take(&mut self.asked) {
            if self.running.contains_key(&id) {
                self.end_call(&id, &call.name, &Output::text("The run ended first."), true, None);
            }
        }
        self.drop_drafts();
        self.open_lookups = None;
    }
}

fn custom_cell(message: &CustomMessage) -> Cell {
    let text = Content::joined(&message.content);
    let (first_line, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let (title, body) = match message.custom_type.as_str() {
        "compaction" => (COMPACTED, inside("summary", rest)),
        "branch-summary" => ("summarised the branch that was left", rest),
        "job-exit" => {
            let title = first_line.split_once(". Its log is ").map_or(first_line, |(title, _)| title);
            return Cell::Job { title: title.into(), output: inside("output", rest).into() };
        }
        ShellNote::TYPE => match Call::from_shell_note(&text) {
            Some(call) => return Cell::Call(call),
            None => (first_line, rest),
        },
        _ => (first_line, rest),
    };
    Cell::Summary { title: title.into(), body: body.trim().into() }
}

fn inside<'a>(tag: &str, text: &'a str) -> &'a str {
    let inner = text.split_once(&format!("<{tag}>\n")).and_then(|(_, rest)| rest.rsplit_once(&format!("</{tag}>")));
    inner.map_or(text, |(inner, _)| inner)
}
