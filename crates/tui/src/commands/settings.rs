//! Saves the few settings that people change, and reads the user's files again.

use ai::ThinkingLevel;
use coding_agent::api::Command;
use coding_agent::config::jsonc;
use serde_json::{Value, json};

use crate::commands::arguments::{Values, bare};
use crate::commands::flow::{Flow, unknown_argument};
use crate::desk::{Desk, ScreenOrder};
use crate::dialogs::Item;
use crate::keys::Keymap;
use crate::theme::Theme;

struct Setting {
    /// A dot leads into an object.
    key: &'static str,
    about: &'static str,
    default: &'static str,
    values: Vec<String>,
    /// The session reads it when it opens.
    reopens: bool,
}

impl Setting {
    fn all(themes: Vec<String>) -> [Self; 6] {
        let new = |key, about, default, values: &[&str]| Self {
            key,
            about,
            default,
            values: values.iter().map(|&value| value.into()).collect(),
            reopens: true,
        };
        let (levels, deliveries) = (ThinkingLevel::ALL.map(ThinkingLevel::name), ["one-at-a-time", "all"]);
        [
            Self { values: themes, reopens: false, ..new("theme", "Theme", "from the terminal", &[]) },
            new("defaultThinkingLevel", "Default thinking", "medium", &levels),
            new("steeringMode", "Steering messages", "one-at-a-time", &deliveries),
            new("followUpMode", "Follow-up messages", "one-at-a-time", &deliveries),
            new("compaction.enabled", "Automatic compaction", "true", &["true", "false"]),
            Self { reopens: false, ..new("tuiMode", "Screen at start", "fullscreen", &["fullscreen", "regular"]) },
        ]
    }

    fn value_in(&self, file: &Value) -> String {
        match self.key.split('.').fold(file, |object, key| &object[key]) {
            Value::Null => self.default.into(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }

    /// The top-level key to save, and all that it is to hold.
    fn changed_in(&self, file: &Value, value: &str) -> (&'static str, Value) {
        let value = value.parse().map_or_else(|_| json!(value), Value::Bool);
        let Some((outer, inner)) = self.key.split_once('.') else { return (self.key, value) };
        let mut object = file[outer].as_object().cloned().unwrap_or_default();
        object.insert(inner.into(), value);
        (outer, object.into())
    }
}

pub(super) fn keys() -> Values {
    Setting::all(Vec::new()).map(|each| (each.key.into(), each.about.into())).into()
}

pub(super) async fn values(desk: &Desk, key: &str) -> Flow<Values> {
    Ok(bare(with_themes(desk).await?.into_iter().filter(|each| each.key == key).flat_map(|each| each.values)))
}

async fn with_themes(desk: &Desk) -> Flow<[Setting; 6]> {
    let grant = desk.launch.options.grant.clone();
    desk.on_disk(move |config| Ok(Setting::all(Theme::names(&config, &grant)))).await
}

/// Takes `[key [value]]`, and asks for what is missing.
pub(super) async fn change(desk: &Desk, argument: &str) -> Flow {
    let file: Value = desk.on_disk(|config| jsonc::read(&config.folders.agent.join("settings.json"))).await?;
    let settings = with_themes(desk).await?;
    let (key, value) = argument.split_once(' ').unwrap_or((argument, ""));

    let items = settings.iter().map(|each| Item::new(each.key.into(), each.about, each.value_in(&file))).collect();
    let key = desk.given_or_picked(key, "Settings", items).await?;
    let keys = || format!("the settings are {}", settings.each_ref().map(|each| each.key).join(", "));
    let setting = settings.iter().find(|each| each.key == key).ok_or_else(|| unknown_argument(&key, keys()))?;

    let current = setting.value_in(&file);
    let items = setting.values.iter().map(|each| Item::new(each.clone(), each, "").marked(*each == current)).collect();
    let value = desk.given_or_picked(value.trim(), setting.about, items).await?;
    if !setting.values.contains(&value) {
        return Err(unknown_argument(&value, format!("choose from {}", setting.values.join(", "))).into());
    }

    let launch = if setting.reopens { Some(desk.leave().await?) } else { None };
    let (key, saved) = setting.changed_in(&file, &value);
    desk.save_setting(key, saved).await?;
    if let Some(launch) = launch {
        desk.reopen(launch).await?;
    }
    desk.order(ScreenOrder::Refresh);
    desk.say(format!("{}: {value}", setting.about))
}

/// The keys are the screen's to read. The session reads the rest.
pub(super) async fn reload(desk: &Desk) -> Flow {
    let (keys, notices) = desk
        .on_disk(|config| {
            let mut notices = Vec::new();
            Ok((Keymap::load(&config.folders.agent, &mut notices)?, notices))
        })
        .await?;
    desk.order(ScreenOrder::Rebind(keys.into()));
    notices.into_iter().try_for_each(|notice| desk.say(notice))?;
    desk.send(Command::Reload).await
}
