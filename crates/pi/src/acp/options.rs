//! What the editor's menus can change: the mode, the model and the thinking level.

use agent_client_protocol_schema::v1 as acp;
use ai::ThinkingLevel;
use coding_agent::Error;
use coding_agent::api::Status;
use coding_agent::config::SandboxMode;
use coding_agent::models::thinking_levels;
use tui::desk::Launch;

use crate::remote::Link;

pub(super) const MODE: &str = "mode";
const MODEL: &str = "model";
const THINKING: &str = "thinking";

const MODES: [(Mode, &str, &str); 4] = [
    (Mode::Plan, "Plan", "Changes nothing, and ends with a plan"),
    (Mode::Sandbox(SandboxMode::ReadOnly), "Read-only", "Changes nothing unasked"),
    (Mode::Sandbox(SandboxMode::Workspace), "Workspace", "Writes in this folder, and asks to go further"),
    (Mode::Sandbox(SandboxMode::Off), "No sandbox", "Has your full authority, and never asks"),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Plan,
    Sandbox(SandboxMode),
}

pub(super) enum Change {
    Mode(Mode),
    /// As `provider/id`.
    Model(String),
    Thinking(ThinkingLevel),
}

impl Change {
    pub(super) fn of(option: &str, value: &str) -> Result<Self, Error> {
        let unknown = |hint: String| Error::usage(format!("`{value}` is not a value of {option}"), hint);
        match option {
            MODE => (MODES.iter().find(|(mode, ..)| mode.id() == value).map(|(mode, ..)| Self::Mode(*mode)))
                .ok_or_else(|| unknown(format!("the modes are {}", MODES.map(|(mode, ..)| mode.id()).join(", ")))),
            MODEL => Ok(Self::Model(value.into())),
            THINKING => value.parse().map(Self::Thinking).map_err(unknown),
            _ => Err(Error::usage(format!("there is no option `{option}`"), "they are mode, model and thinking")),
        }
    }
}

impl Mode {
    pub(super) fn of(launch: &Launch, status: &Status) -> Self {
        if launch.is_planning { Self::Plan } else { Self::Sandbox(status.sandbox) }
    }

    pub(super) fn id(self) -> &'static str {
        if let Self::Sandbox(mode) = self { mode.name() } else { "plan" }
    }

    pub(super) fn apply(self, launch: &mut Launch) {
        launch.is_planning = self == Self::Plan;
        if let Self::Sandbox(mode) = self {
            launch.options.grant.sandbox.mode = Some(mode);
        }
    }

    pub(super) fn state(self) -> acp::SessionModeState {
        let modes = MODES.map(|(mode, name, about)| acp::SessionMode::new(mode.id(), name).description(about));
        acp::SessionModeState::new(self.id(), modes.into())
    }
}

pub(super) async fn all(link: &Link, status: &Status) -> Result<Vec<acp::SessionConfigOption>, Error> {
    use acp::SessionConfigOptionCategory as Category;
    let value = |id: &str, name: &str| acp::SessionConfigSelectOption::new(id.to_owned(), name);
    let menu = |id: &'static str, name, category: Category, current: &str, values: Vec<_>| {
        acp::SessionConfigOption::select(id, name, current.to_owned(), values).category(category)
    };
    let modes = MODES.map(|(mode, name, about)| value(mode.id(), name).description(about));
    let (current, mut models) = (status.model.to_string(), models(link).await?);
    models.extend((!models.contains(&current)).then(|| current.clone()));
    let levels = thinking_levels(&status.model).into_iter().map(|level| value(level.name(), level.name()));
    Ok(vec![
        menu(MODE, "Mode", Category::Mode, Mode::of(&link.launch, status).id(), modes.into()),
        menu(MODEL, "Model", Category::Model, &current, models.iter().map(|model| value(model, model)).collect()),
        menu(THINKING, "Thinking", Category::ThoughtLevel, status.thinking.name(), levels.collect()),
    ])
}

/// The user's shortlist, if there is one.
async fn models(link: &Link) -> Result<Vec<String>, Error> {
    let round = link.session.models(link.launch.scoped_models.as_deref()).await?;
    let scoped: Vec<_> = round.scoped.iter().map(|(model, _)| model.to_string()).collect();
    Ok(if scoped.is_empty() { round.available.iter().map(ToString::to_string).collect() } else { scoped })
}
