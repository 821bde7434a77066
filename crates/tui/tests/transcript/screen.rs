//! A transcript on a screen of a given size, and the events that fill it.

use std::sync::Arc;

use agent::tool::Output;
use ai::{Content, Delta, Message};
use coding_agent::api::{Event, RunEvent};
use crossterm::event::{KeyModifiers, MouseEvent, MouseEventKind};
use pirs_tui::theme::Theme;
use pirs_tui::transcript::Transcript;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::{Value, json};

pub(crate) struct Screen {
    pub transcript: Transcript,
    pub area: Rect,
}

impl Screen {
    pub(crate) fn new(width: u16, height: u16) -> Self {
        Self { transcript: Transcript::default(), area: Rect::new(0, 0, width, height) }
    }

    pub(crate) fn buffer(&mut self) -> Buffer {
        let mut buffer = Buffer::empty(self.area);
        self.transcript.render(self.area, &mut buffer, &Theme::default());
        buffer
    }

    pub(crate) fn text(&mut self) -> String {
        let buffer = self.buffer();
        let line = |row: Rect| row.positions().map(|at| buffer[at].symbol()).collect::<String>().trim_end().to_owned();
        self.area.rows().map(line).collect::<Vec<_>>().join("\n").trim_end().into()
    }

    #[track_caller]
    pub(crate) fn shows(&mut self, lines: &[&str]) {
        let text = self.text();
        assert_eq!(text, lines.join("\n"), "\n{text}");
    }

    pub(crate) fn settled(&mut self) -> Vec<String> {
        let lines = self.transcript.take_settled(self.area.width, &Theme::default());
        lines.iter().map(|line| line.to_string().trim().into()).collect()
    }

    pub(crate) fn event(&mut self, event: RunEvent) {
        self.transcript.apply(&Event::Run(event));
    }

    pub(crate) fn message(&mut self, message: Arc<Message>) {
        self.event(RunEvent::MessageEnd { message });
    }

    pub(crate) fn stream(&mut self, text: &str) {
        let delta = Delta::TextDelta { content_index: 0, delta: text.into() };
        self.event(RunEvent::MessageUpdate { usage: Default::default(), delta });
    }

    pub(crate) fn start(&mut self, tool: &str, arguments: Value) {
        let args = serde_json::from_value(arguments).unwrap();
        self.event(RunEvent::ToolExecutionStart { tool_call_id: tool.into(), tool_name: tool.into(), args });
    }

    pub(crate) fn end(&mut self, tool: &str, result: Output, is_error: bool) {
        let (tool_call_id, tool_name) = (tool.into(), tool.into());
        self.event(RunEvent::ToolExecutionEnd { tool_call_id, tool_name, result, is_error, duration_ms: Some(9700) });
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: Value, result: Result<&str, &str>) {
        let (Ok(text) | Err(text)) = result;
        self.start(tool, arguments);
        self.end(tool, Output::text(text), result.is_err());
    }

    pub(crate) fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) -> Option<String> {
        self.transcript.mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })
    }
}

pub(crate) fn prompt(text: &str) -> Arc<Message> {
    Message::user(vec![Content::text(text)]).into()
}

pub(crate) fn reply(content: Value, stop: &str) -> Arc<Message> {
    let reply =
        json!({"role": "assistant", "content": content, "api": "", "provider": "", "model": "", "stopReason": stop});
    Arc::new(serde_json::from_value(reply).unwrap())
}

pub(crate) fn answer(text: &str, stop: &str) -> Arc<Message> {
    reply(json!([{"type": "text", "text": text}]), stop)
}

pub(crate) fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}
