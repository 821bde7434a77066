//! Turns a stream in which calls are text into the stream that a model with native calls would have sent.

use serde_json::Value;

use crate::dialect::read::{ARGUMENTS_KEYS, End};
use crate::dialect::{Dialect, JSON_FENCE};
use crate::message::{Block, ToolSpec};
use crate::reply::{BlockKind, Delta, Reply};

/// After a call, any of these begins a result that the model is making up.
const INVENTED_RESULTS: [&str; 7] = [
    "<tool_response",
    "<tool_result",
    "<function_result",
    "<pi:result",
    "```tool_result",
    "```tool_output",
    "Observation:",
];
const THINK: [&str; 2] = ["<think>", "</think>"];
/// Nothing makes a model stop after a text call, and a weak one may go on repeating it.
const MAX_CALLS: usize = 32;
/// How far into a call its name is looked for while it streams.
const NAME_BYTES: usize = 256;
/// Each mark costs a copy of the text that is held after it, so a long delta is taken in pieces.
const PIECE_BYTES: usize = 1024;
const NO_NAME: &str = "unknown";

pub struct Scanner {
    dialect: Dialect,
    tools: Vec<ToolSpec>,
    /// It is done only if the scanner has cut it short. All that the model goes on to say is then dropped.
    pub(crate) reply: Reply,
    /// Prose that may be the start of a mark, or the call so far.
    held: String,
    state: State,
    /// A mark that follows a backtick is being talked about.
    follows_backtick: bool,
    calls: usize,
}

enum State {
    Prose,
    Thinking,
    Call { opener: &'static str, end: End, draft: Option<usize> },
}

impl Scanner {
    pub fn new(dialect: Dialect, tools: Vec<ToolSpec>, aliases: Vec<(String, String)>) -> Self {
        let reply = Reply { aliases, ..Reply::default() };
        Self { dialect, tools, reply, held: String::new(), state: State::Prose, follows_backtick: false, calls: 0 }
    }

    pub fn hear(&mut self, delta: Delta) {
        match delta {
            _ if self.reply.done => {}
            Delta::TextDelta { delta, .. } => {
                let mut rest = delta.as_str();
                while !rest.is_empty() {
                    let piece;
                    (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
                    self.held.push_str(piece);
                    while !self.reply.done && self.step() {}
                }
            }
            Delta::ThinkingDelta { delta, .. } => {
                let at = self.reply.current(BlockKind::Thinking);
                self.reply.append(at, &delta);
            }
            // Some servers read their model's dialect themselves.
            Delta::ToolcallEnd { tool_call: Block::ToolCall(call), .. } => {
                let at = self.open_call(&call.name);
                self.close_call(at, call.malformed.map_or(Ok(call.arguments.into()), Err));
            }
            _ => {}
        }
    }

    /// The model has said all that it will. The scanner has cut nothing, so how the reply ended is the wire's to say.
    pub fn end(&mut self) {
        let held = std::mem::take(&mut self.held);
        match self.state {
            _ if self.reply.done => {}
            State::Prose | State::Thinking => self.say(&held),
            State::Call { opener: JSON_FENCE, draft: None, .. } if !self.offers(self.dialect.name_in(&held)) => {
                self.say(&format!("{JSON_FENCE}{held}"));
            }
            State::Call { draft, .. } => {
                let at = draft.unwrap_or_else(|| self.open_call(self.dialect.name_in(&held).unwrap_or(NO_NAME)));
                self.close_call(at, Err("have an unclosed string, or the call lacks its closing mark".into()));
            }
        }
        self.state = State::Prose;
        self.reply.close_all();
    }

    pub fn blocks(&self) -> Vec<Block> {
        self.reply.blocks()
    }

    /// Takes what it can from the held text. Returns whether the state changed, so that there may be more to take.
    fn step(&mut self) -> bool {
        let State::Call { opener, end, draft } = &mut self.state else { return self.step_to_mark() };
        let (opener, draft, end) = (*opener, *draft, end.find(self.dialect, &self.held));
        let Some(end) = end else {
            self.announce_call();
            return false;
        };
        let rest = self.held.split_off(end + self.dialect.closer().len());
        let text = std::mem::replace(&mut self.held, rest);
        (self.state, self.follows_backtick) = (State::Prose, false);
        let read = self.dialect.read(&text[..end], &self.tools);
        let name = read.as_ref().ok().map(|(name, _)| name.as_str()).or(self.dialect.name_in(&text));
        // A package.json has a name too, and a tool's description has that and parameters.
        let has = |key: &str| text.contains(&format!("\"{key}\""));
        let has_arguments = || has("arguments") || ARGUMENTS_KEYS.into_iter().any(has) && !has("properties");
        if opener == JSON_FENCE && !(self.offers(name) && has_arguments()) {
            self.say(&format!("{opener}{text}"));
            return true;
        }
        let name = name.unwrap_or(NO_NAME).to_owned();
        let at = draft.unwrap_or_else(|| self.open_call(&name));
        self.reply.drafts[at].name = name;
        self.close_call(at, read.map(|(_, arguments)| arguments.into()));
        true
    }

    fn step_to_mark(&mut self) -> bool {
        let text = std::mem::take(&mut self.held);
        let (at, mark) = self.next_mark(&text);
        self.say(&text[..at]);
        self.follows_backtick = if at == 0 { self.follows_backtick } else { text[..at].ends_with('`') };
        self.held = text[at + mark.map_or(0, str::len)..].into();
        let Some(mark) = mark else { return false };
        self.follows_backtick = false;
        match THINK.iter().position(|tag| *tag == mark) {
            Some(0) => self.state = State::Thinking,
            Some(_) => self.state = State::Prose,
            None if INVENTED_RESULTS.contains(&mark) => self.reply.finish(),
            None => self.state = State::Call { opener: mark, end: End::default(), draft: None },
        }
        true
    }

    /// Where the first mark is. With no mark, how much of the text cannot be the start of one.
    fn next_mark(&self, text: &str) -> (usize, Option<&'static str>) {
        let is_thinking = matches!(self.state, State::Thinking);
        let results = if self.calls > 0 { &INVENTED_RESULTS[..] } else { &[] };
        let marks =
            if is_thinking { THINK[1..].into() } else { [results, self.dialect.openers(), &THINK[..1]].concat() };
        for (at, _) in text.char_indices() {
            if !is_thinking && if at == 0 { self.follows_backtick } else { text[..at].ends_with('`') } {
                continue;
            }
            for mark in &marks {
                let rest = &text[at..];
                let is_whole = |after: &str| {
                    mark.ends_with('>') || after.starts_with(|next: char| !next.is_alphanumeric() && next != '_')
                };
                match rest.strip_prefix(mark) {
                    Some(after) if is_whole(after) || results.contains(mark) => return (at, Some(mark)),
                    _ if mark.starts_with(rest) => return (at, None),
                    _ => {}
                }
            }
        }
        (text.len(), None)
    }

    /// Lets the screen show which tool a long call is for.
    fn announce_call(&mut self) {
        if let State::Call { opener, draft: None, .. } = self.state
            && opener != JSON_FENCE
            && let Some(name) = self.dialect.name_in(&self.held[..self.held.floor_char_boundary(NAME_BYTES)])
        {
            let at = self.open_call(&String::from(name));
            if let State::Call { draft, .. } = &mut self.state {
                *draft = Some(at);
            }
        }
    }

    fn offers(&self, name: Option<&str>) -> bool {
        self.tools.iter().any(|tool| Some(tool.name.as_str()) == name)
    }

    fn say(&mut self, text: &str) {
        let kind = if matches!(self.state, State::Thinking) { BlockKind::Thinking } else { BlockKind::Text };
        let goes_on = self.reply.drafts.last().is_some_and(|last| last.kind == kind);
        let text = if goes_on { text } else { text.trim_start() };
        if !text.is_empty() {
            let at = self.reply.current(kind);
            self.reply.append(at, text);
        }
    }

    fn open_call(&mut self, name: &str) -> usize {
        if self.reply.drafts.last().is_some_and(|last| last.kind != BlockKind::Call) {
            self.reply.close(self.reply.drafts.len() - 1);
        }
        self.reply.open_call("", name)
    }

    fn close_call(&mut self, at: usize, arguments: Result<Value, String>) {
        match arguments {
            Ok(arguments) => self.reply.append(at, &arguments.to_string()),
            Err(fault) => self.reply.drafts[at].fault = Some(fault),
        }
        self.reply.close(at);
        self.calls += 1;
        if self.calls >= MAX_CALLS {
            self.reply.finish();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each block as text, `(thinking)`, `name{arguments}` or `name!`, the same for every size of chunk.
    fn scanned(dialect: Dialect, text: &str) -> Vec<String> {
        let parameters = json!({"properties": {"text": {"type": "string"}, "list": {"type": "array"}}});
        let tools = vec![ToolSpec { name: "say".into(), description: String::new(), parameters }];
        let chars: Vec<_> = text.chars().collect();
        let mut readings = (1..=chars.len()).map(|size| {
            let mut scanner = Scanner::new(dialect, tools.clone(), Vec::new());
            for chunk in chars.chunks(size) {
                scanner.hear(Delta::TextDelta { content_index: 0, delta: chunk.iter().collect() });
            }
            scanner.end();
            let blocks = scanner.blocks().into_iter().map(|block| match block {
                Block::Text { text, .. } => text,
                Block::Thinking { text, .. } => format!("({text})"),
                Block::ToolCall(call) if call.malformed.is_some() => format!("{}!", call.name),
                Block::ToolCall(call) => format!("{}{}", call.name, json!(call.arguments)),
            });
            blocks.collect::<Vec<_>>()
        });
        let first = readings.next().unwrap();
        readings.for_each(|reading| assert_eq!(reading, first, "{text}"));
        first
    }

    fn say(dialect: Dialect, arguments: &Value) -> String {
        dialect.call("say", arguments.as_object().unwrap())
    }

    #[test]
    fn what_is_written_is_read_back_whatever_its_values_hold() {
        let pieces =
            ["</pi:call>", "</tool_call>", "```", "</function>x", "</param>x", "\"", "\\", "\n", "é", "1", " "];
        let mut rng = fastrand::Rng::with_seed(1);
        for dialect in Dialect::ALL.into_iter().cycle().take(60) {
            let text: String = (0..rng.usize(..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let arguments = json!({"text": text, "list": [1, "a"]});
            let (call, read) = (say(dialect, &arguments), format!("say{arguments}"));
            assert_eq!(scanned(dialect, &format!("a < b\n{call}\n{call}\né")), ["a < b\n", &read, &read, "é"]);
        }
    }

    #[test]
    fn only_a_whole_call_that_is_meant_can_run() {
        for dialect in Dialect::ALL {
            let call = say(dialect, &json!({}));
            assert_eq!(scanned(dialect, &call[..call.len() - 1]), ["say!"]);
            assert_eq!(scanned(dialect, &format!("So <think>{call}</think>no")), ["So ", &format!("({call})"), "no"]);
            assert_eq!(scanned(dialect, &format!("`{call}` is one")), [format!("`{call}` is one")]);
            assert_eq!(scanned(dialect, &format!("{call}\n<tool_response>1</tool_response>{call}")), ["say{}"]);
        }
        assert_eq!(scanned(Dialect::ToolCall, "<tool_call>say(1)</tool_call>"), ["unknown!"]);
        assert_eq!(scanned(Dialect::ToolCall, &say(Dialect::ToolCall, &json!({})).repeat(33)).len(), MAX_CALLS);
    }

    /// Going over the text again for each mark would take many minutes here.
    #[test]
    fn a_huge_reply_full_of_marks_is_read_in_one_pass() {
        let value = "</function>".repeat(50_000);
        let call = format!("<function name='say'>{}<param name='text'>{value}</param></function>", " ".repeat(1 << 20));
        let mut scanner = Scanner::new(Dialect::FunctionXml, Vec::new(), Vec::new());
        scanner.hear(Delta::TextDelta { content_index: 0, delta: "<think></think>".repeat(100_000) + &call });
        assert!(matches!(&scanner.blocks()[..], [Block::ToolCall(call)] if call.arguments["text"] == value));
    }

    #[test]
    fn a_json_fence_is_a_call_only_if_it_holds_one() {
        assert_eq!(scanned(Dialect::FencedJson, "```json\n{\"name\":\"say\",\"arguments\":{}}\n```"), ["say{}"]);
        assert_eq!(scanned(Dialect::FencedJson, "```json\n{\"name\":\"say\",\"parameters\":{}}\n```"), ["say{}"]);
        let described = "```json\n{\"name\":\"say\",\"parameters\":{\"properties\":{}}}\n```";
        for prose in
            [described, "```json\n{\"name\":\"say\",\"version\":1}\n```\nok", "```json\n[1,", "```toolbox\n```"]
        {
            assert_eq!(scanned(Dialect::FencedJson, prose), [prose]);
        }
    }
}
