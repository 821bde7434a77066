//! The rows above the editor for work that goes on beside the conversation.

use coding_agent::api::{Job, Step, StepStatus};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use crate::cells;
use crate::roster::{Roster, RosterTask, Urgency};
use crate::text;
use crate::theme::{Theme, Tone};
use crate::words;

const MAX_ROWS: usize = 4;
const GAP: &str = "  ";
/// Below this, costs are left to the footer and the board.
const WIDE: u16 = 56;

struct Row {
    /// Tells the state without colour.
    sign: (char, Tone),
    name: String,
    /// The latest word from it.
    detail: String,
    meters: String,
}

/// The goal, the steps, and then the workers and jobs, with those that need the user first.
pub(super) fn lines(
    roster: Option<&Roster>,
    steps: &[Step],
    jobs: &[Job],
    width: u16,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let tasks = roster.into_iter().flat_map(Roster::tasks).filter(|task| task.deserves_row());
    let (goals, mut tasks): (Vec<_>, Vec<_>) = tasks.partition(|task| task.is_goal());
    tasks.sort_by_key(|task| task.urgency());
    let goal = goals.last().map(|goal| Row::of_task(goal, width).line(0, 0, width, theme));

    let count = tasks.len() + jobs.len();
    let shown = if count > MAX_ROWS { MAX_ROWS - 1 } else { count };
    let rows = tasks.iter().map(|task| Row::of_task(task, width)).chain(jobs.iter().map(Row::of_job));
    let rows: Vec<_> = rows.take(shown).collect();
    let widest = |part: fn(&Row) -> &String| rows.iter().map(|row| cells::width(part(row))).max().unwrap_or(0);
    let (names, meters) = (widest(|row| &row.name), widest(|row| &row.meters));
    let rest = (shown < count).then(|| {
        let needy = match tasks.iter().skip(shown).filter(|task| task.urgency() <= Urgency::Failed).count() {
            0 => String::new(),
            needy => format!(", {needy} of them stuck"),
        };
        Line::styled(format!("   and {} more{needy}", count - shown), theme.style(Tone::Dim))
    });
    let rows = rows.iter().map(|row| row.line(names, meters, width, theme));
    goal.into_iter().chain(step_line(steps, width, theme)).chain(rows).chain(rest).collect()
}

/// The current step, and as many of those to come as fit. Nothing once all are done.
fn step_line(steps: &[Step], width: u16, theme: &Theme) -> Option<Line<'static>> {
    let first = |status| steps.iter().position(|step| step.status == status);
    let current = first(StepStatus::InProgress).or(first(StepStatus::Pending))?;
    let room = usize::from(width).saturating_sub(1);
    let now = format!(" {}", text::line(&format!("> {}/{} {}", current + 1, steps.len(), steps[current].text), room));
    let later = steps[current + 1..].iter().filter(|step| step.status != StepStatus::Completed);
    let later = later.take(8).map(|step| step.text.as_str()).collect::<Vec<_>>().join(" · ");
    let left = room.saturating_sub(cells::width(&now) + GAP.len());
    let later = (!later.is_empty() && left > 12).then(|| text::line(&format!("then {later}"), left));
    Some(Line::from(vec![
        Span::styled(now, theme.style(Tone::Accent).add_modifier(Modifier::BOLD)),
        Span::styled(format!("{GAP}{}", later.unwrap_or_default()), theme.style(Tone::Dim)),
    ]))
}

impl Row {
    fn of_task(task: &RosterTask, width: u16) -> Self {
        Self { sign: task.sign(), name: task.name(), detail: task.activity(), meters: task.meters(width >= WIDE) }
    }

    fn of_job(job: &Job) -> Self {
        let (name, detail) = (format!("$ {}", job.command), job.last_line.borrow().clone());
        Self { sign: ('*', Tone::Accent), name, detail, meters: words::clock(job.started.elapsed()) }
    }

    /// `names` and `meters` are the widths of columns that it shares with other rows.
    fn line(&self, names: usize, meters: usize, width: u16, theme: &Theme) -> Line<'static> {
        let (sign, meters) = (format!(" {} ", self.sign.0), format!("{:>meters$}", self.meters));
        let room = usize::from(width).saturating_sub(cells::width(&sign) + 2 * GAP.len() + meters.len() + 1);
        let name = text::line(&self.name, room - (cells::width(&self.detail) + 2).min(room / 2));
        let alignment = " ".repeat(names.min(room - room / 2).saturating_sub(cells::width(&name)));
        let room = room.saturating_sub(cells::width(&name) + alignment.len());
        let detail = text::line(&self.detail, room);
        let padding = " ".repeat(room.saturating_sub(cells::width(&detail)));
        Line::from(vec![
            Span::styled(sign, theme.style(self.sign.1)),
            Span::styled(name, theme.style(Tone::Text)),
            Span::styled(format!("{alignment}{GAP}{detail}{padding}{GAP}{meters}"), theme.style(Tone::Dim)),
        ])
    }
}
