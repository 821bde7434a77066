//! The last row: where the session is, what it may do, and what it has used.

use std::path::Path;

use ai::ThinkingLevel;
use coding_agent::api::Status;
use coding_agent::config::SandboxMode;
use ratatui::text::{Line, Span};

use crate::cells;
use crate::text;
use crate::theme::{Theme, Tone};
use crate::words;

const GAP: &str = "  ";
const MAX_FIELD_COLUMNS: usize = 48;

pub(super) struct Footer<'a> {
    pub cwd: &'a Path,
    pub home: Option<&'a Path>,
    pub branch: Option<&'a str>,
    pub status: Option<&'a Status>,
    pub workers_cost: f64,
    pub is_planning: bool,
}

/// The order in which fields give way on a narrow screen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Field {
    Path,
    Cache,
    Branch,
    Model,
    Jobs,
    Cost,
    Context,
    Mode,
}

impl Footer<'_> {
    pub(super) fn line(&self, width: u16, theme: &Theme) -> Line<'static> {
        let inert = |(field, tone, words): (Field, Tone, String)| (field, tone, text::line(&words, MAX_FIELD_COLUMNS));
        let mut fields: Vec<_> = self.fields().into_iter().map(inert).collect();
        while fields.iter().map(|(.., words)| cells::width(words) + GAP.len()).sum::<usize>() > usize::from(width) + 1 {
            let least = fields.iter().map(|(field, ..)| *field).min();
            fields.retain(|(field, ..)| Some(*field) != least);
        }
        let spans = fields.into_iter().enumerate().flat_map(|(index, (_, tone, words))| {
            [Span::raw(if index == 0 { " " } else { GAP }), Span::styled(words, theme.style(tone))]
        });
        spans.collect()
    }

    fn fields(&self) -> Vec<(Field, Tone, String)> {
        let inside_home = self.home.and_then(|home| self.cwd.strip_prefix(home).ok());
        let path = inside_home
            .map_or(self.cwd.into(), |rest| Path::new("~").join(rest).components().collect::<std::path::PathBuf>());
        let mut fields = vec![(Field::Path, Tone::Dim, path.display().to_string())];
        fields.extend(self.branch.map(|branch| (Field::Branch, Tone::Dim, format!("({branch})"))));
        let Some(status) = self.status else { return fields };

        let network = if status.network { "+network" } else { "" };
        fields.push(match status.sandbox {
            _ if self.is_planning => (Field::Mode, Tone::Accent, "planning".into()),
            SandboxMode::Off => (Field::Mode, Tone::Warning, "no sandbox".into()),
            mode => (Field::Mode, Tone::Dim, format!("{}{network}", mode.name())),
        });
        let thinking = Some(status.thinking).filter(|level| *level != ThinkingLevel::Off);
        let thinking = thinking.map(|level| format!(":{}", level.name())).unwrap_or_default();
        fields.push((Field::Model, Tone::Dim, format!("{}{thinking}", status.model.id)));
        let full = words::percent(status.context_tokens, status.context_window);
        fields.push((Field::Context, if full > 80 { Tone::Warning } else { Tone::Dim }, format!("ctx {full}%")));
        let hits = status.usage.cache_read.saturating_mul(100).checked_div(status.usage.prompt_tokens());
        fields.extend(hits.map(|hits| (Field::Cache, Tone::Dim, format!("cache {hits}%"))));
        fields.push((Field::Cost, Tone::Dim, words::dollars(status.usage.cost.total + self.workers_cost)));
        fields.extend(
            (!status.jobs.is_empty()).then(|| (Field::Jobs, Tone::Accent, words::counted(status.jobs.len(), "job"))),
        );
        fields
    }
}
