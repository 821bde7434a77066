//! The things that a transcript is made of, and the rows of each.

use std::borrow::Cow;
use std::sync::Arc;

use coding_agent::api::ChangeSummary;
use coding_agent::config::TerminalSettings;
use ratatui::text::{Line, Span};

use super::call::{self, Call};
use super::fold;
use super::picture::Picture;
use crate::cells;
use crate::keys::{Keymap, action};
use crate::render::{self, Markdown, Row};
use crate::terminal::graphics::Graphics;
use crate::text;
use crate::theme::{Theme, Tone};
use crate::words::counted;

/// The columns left of every cell, where a prompt has its mark.
pub(super) const MARGIN: &str = "   ";
const PROMPT_ROWS: usize = 10;
const REPORT_ROWS: usize = 4;

pub(super) enum Cell {
    Prompt(String),
    Prose(Prose),
    /// Reads and searches that followed one another.
    Lookups(Vec<Call>),
    Call(Call),
    Job {
        title: String,
        output: String,
    },
    /// How a task or a goal has fared.
    Notice {
        title: String,
        report: String,
    },
    Summary {
        title: String,
        body: String,
    },
    Changes(ChangeSummary),
    Picture(Picture),
    Note(Tone, String),
    Error(coding_agent::Error),
    /// In scrollback, says why what follows does not continue what is above.
    Divider(&'static str),
    /// Part of a reply that failed. It has no rows, and stays so that later cells keep their numbers.
    Dropped,
}

pub(super) struct Prose {
    pub voice: Voice,
    pub markdown: Markdown,
    pub is_live: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Voice {
    Answer,
    Thinking,
}

/// All that a cell's rows depend on, apart from the cell.
#[derive(Clone, Default)]
pub(super) struct Look {
    pub screen_width: u16,
    pub theme: Theme,
    pub is_expanded: bool,
    pub shows_thinking: bool,
    pub thinking_label: Option<Arc<str>>,
    pub is_scrollback: bool,
    pub keys: Arc<UnfoldKeys>,
    pub terminal: TerminalSettings,
}

/// The keys that hints name. One that is not bound is empty.
pub(super) struct UnfoldKeys {
    pub expand: String,
    pub thinking: String,
}

impl UnfoldKeys {
    pub(super) fn of(keys: &Keymap) -> Self {
        Self { expand: keys.label(action::EXPAND_TOOLS), thinking: keys.label(action::TOGGLE_THINKING) }
    }
}

impl Default for UnfoldKeys {
    fn default() -> Self {
        Self::of(&Keymap::default())
    }
}

impl Cell {
    /// Prose that is unfolded keeps its own rows, so that a delta costs only its last block.
    pub(super) fn lay_out(&mut self, look: &Look, graphics: &mut Graphics) -> Vec<Row> {
        match self {
            Self::Prompt(text) => {
                let lines = text.trim_end().lines();
                fold::head(lines, PROMPT_ROWS, look, |text| look.plain(Tone::User, text))
            }
            Self::Prose(prose) => prose.folded(look),
            Self::Lookups(calls) => call::lookups(calls, look),
            Self::Call(call) => call.rows(look),
            Self::Job { title, output } => [look.plain(Tone::Dim, title), fold::tail(output, look)].concat(),
            Self::Notice { title, report } if report.is_empty() => look.plain(Tone::Accent, title),
            Self::Notice { title, report } => {
                let inner = look.narrowed(fold::INDENT.len());
                let report = fold::head(report.lines(), REPORT_ROWS, &inner, |text| inner.plain(Tone::Dim, text));
                [look.plain(Tone::Accent, title), fold::indented(report)].concat()
            }
            Self::Summary { title, body } if body.is_empty() => look.plain(Tone::Dim, title),
            Self::Summary { title, body } if look.is_expanded => {
                [look.plain(Tone::Dim, title), render::markdown(body, look.width(), &look.theme)].concat()
            }
            Self::Summary { title, .. } => look.titled(Tone::Dim, title, &look.keys.expand),
            Self::Changes(ChangeSummary { files, added, removed }) => {
                let mut title = vec![look.span(Tone::Text, format!("{} changed ", counted(files.len(), "file")))];
                title.extend(look.tally(*added, *removed));
                let hint = vec![look.span(Tone::Dim, "/diff review  /undo take back")];
                look.with_status(render::wrap(Line::from(title), look.width()), hint)
            }
            Self::Picture(picture) => picture.rows(look, graphics),
            Self::Note(tone, text) => look.plain(*tone, text),
            Self::Error(error) => {
                let mut rows = look.plain(Tone::Error, &format!("error: {}", error.message));
                if !error.hint.on_screen.is_empty() {
                    rows.extend(look.plain(Tone::Text, &format!("hint: {}", error.hint.on_screen)));
                }
                rows
            }
            Self::Divider(title) => {
                let rule = format!("{:─<1$}", format!("── {title} "), look.width().into());
                look.plain(Tone::Accent, &rule)
            }
            Self::Dropped => Vec::new(),
        }
    }

    /// The text behind the rows, which lets a search pass over a cell without laying it out.
    pub(super) fn source(&self) -> Cow<'_, str> {
        match self {
            Self::Prompt(text) | Self::Note(_, text) => text.into(),
            Self::Prose(prose) => prose.markdown.source().into(),
            Self::Lookups(calls) => calls.iter().map(Call::source).collect(),
            Self::Call(call) => call.source().into(),
            Self::Job { title, output: body }
            | Self::Notice { title, report: body }
            | Self::Summary { title, body } => format!("{title}\n{body}").into(),
            Self::Error(error) => format!("error: {}\nhint: {}", error.message, error.hint.on_screen).into(),
            Self::Changes(_) | Self::Picture(_) | Self::Divider(_) | Self::Dropped => "".into(),
        }
    }

    pub(super) fn is_live(&self) -> bool {
        match self {
            Self::Prose(prose) => prose.is_live,
            Self::Lookups(calls) => calls.iter().any(Call::is_running),
            Self::Call(call) => call.is_running(),
            _ => false,
        }
    }

    /// Steps of work follow one another without a blank row.
    pub(super) fn is_step(&self) -> bool {
        match self {
            Self::Prose(prose) => prose.voice == Voice::Thinking,
            Self::Prompt(_) | Self::Notice { .. } | Self::Summary { .. } | Self::Error(_) | Self::Divider(_) => false,
            _ => true,
        }
    }

    pub(super) fn running_call(&mut self, id: &str) -> Option<&mut Call> {
        let calls = match self {
            Self::Lookups(calls) => calls.as_mut_slice(),
            Self::Call(call) => std::slice::from_mut(call),
            _ => return None,
        };
        calls.iter_mut().rfind(|call| call.id == id && call.is_running())
    }
}

impl Prose {
    pub(super) fn live(voice: Voice) -> Self {
        Self { voice, markdown: Markdown::default(), is_live: true }
    }

    pub(super) fn whole(voice: Voice, source: &str) -> Self {
        let mut prose = Self { is_live: false, ..Self::live(voice) };
        prose.markdown.push(source);
        prose
    }

    /// One line of the thinking: the latest while it streams, then the first.
    fn folded(&self, look: &Look) -> Vec<Row> {
        let mut lines = self.markdown.source().trim().lines();
        let Some(line) = (if self.is_live { lines.next_back() } else { lines.next() }) else { return Vec::new() };
        let label = look.thinking_label.as_deref().unwrap_or("thinking:");
        let title = format!("{label} {}", text::line(line, 500).trim_matches(['*', '#']));
        look.titled(Tone::Thinking, &title, &look.keys.thinking)
    }
}

impl Look {
    /// The columns that a cell may fill.
    pub(super) fn width(&self) -> u16 {
        self.screen_width.saturating_sub(MARGIN.len() as u16 + 1).max(1)
    }

    pub(super) fn narrowed(&self, columns: usize) -> Self {
        let columns = u16::try_from(columns).unwrap_or(u16::MAX);
        Self { screen_width: self.screen_width.saturating_sub(columns), ..self.clone() }
    }

    pub(super) fn span(&self, tone: Tone, text: impl Into<Cow<'static, str>>) -> Span<'static> {
        Span::styled(text, self.theme.style(tone))
    }

    pub(super) fn plain(&self, tone: Tone, text: &str) -> Vec<Row> {
        render::plain(text, self.theme.style(tone), self.width())
    }

    pub(super) fn tally(&self, added: usize, removed: usize) -> Vec<Span<'static>> {
        vec![self.span(Tone::Added, format!("+{added}")), self.span(Tone::Removed, format!(" -{removed}"))]
    }

    /// A single row, with the key that unfolds it.
    fn titled(&self, tone: Tone, title: &str, key: &str) -> Vec<Row> {
        let title = self.span(tone, text::line(title, self.narrowed(key.len() + 2).width().into()));
        self.with_status(vec![Row::new(title)], vec![self.span(Tone::Dim, key.to_owned())])
    }

    /// Puts `status` at the right edge of the first row, or below the rows if there is no room.
    pub(super) fn with_status(&self, mut rows: Vec<Row>, status: Vec<Span<'static>>) -> Vec<Row> {
        let status = Line::from(status);
        let room = usize::from(self.width()).saturating_sub(status.width());
        let used = |line: &Line| line.iter().map(|span| cells::width(&span.content)).sum::<usize>();
        match rows.first_mut() {
            _ if status.width() == 0 => {}
            Some(Row { line, .. }) if used(line) < room => {
                line.push_span(super::selection::padding(room - used(line)));
                line.extend(status);
            }
            _ => rows.extend(render::wrap(status, self.width())),
        }
        rows
    }
}
