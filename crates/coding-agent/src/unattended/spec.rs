//! A task as it is handed in. The comments on its fields are the descriptions in its JSON Schema.

use std::num::NonZeroU64;
use std::path::Path;
use std::time::Duration;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::document;
use crate::error::Error;

const DEFAULT_TOKENS: u64 = 5_000_000;
const DEFAULT_TIME: Duration = Duration::from_secs(3600);
const MAX_TIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// One piece of work for `pi run`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskSpec {
    #[serde(rename = "$schema")]
    pub(super) _schema: Option<String>,
    /// A task that has completed is not run again under the same id, prompt, checks and push.
    pub(super) id: String,
    /// The repository's root, from the folder of this file. From a hub, its name in the operator's `repos`.
    pub(super) repo: String,
    pub(super) prompt: String,
    /// green-commit-only, read-only, blue, or one of the operator's.
    pub(super) tool_profile: String,
    /// Whose persona and identity the run has.
    pub(super) agent: Option<String>,
    /// As for --model.
    pub(super) model: Option<String>,
    #[serde(default, deserialize_with = "tokens_or_limits")]
    #[schemars(with = "TokensOrLimits")]
    pub(super) budget: Budget,
    /// Commands that must pass on the commits. They run in the sandbox.
    #[serde(default)]
    pub(super) checks: Vec<String>,
    /// Names of the operator's pre-steps, whose output the model is shown.
    #[serde(default)]
    pub(super) pre_steps: Vec<String>,
    /// Whether to push the verified commits.
    #[serde(default)]
    pub(super) push: bool,
    /// The type of the event that a completed run posts.
    pub(super) completion_event: Option<String>,
    /// Whether a run that commits nothing has completed.
    #[serde(default)]
    pub(super) allow_no_change: bool,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a number of tokens, as in 50000, or an object with tokens, cost and time")]
pub(super) struct Budget {
    tokens: Option<NonZeroU64>,
    /// US dollars.
    pub cost: Option<f64>,
    /// Seconds, or text such as "30m".
    #[serde(default, deserialize_with = "duration")]
    #[schemars(with = "Option<SecondsOrText>")]
    time: Option<Duration>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "it only describes what `tokens_or_limits` reads")]
pub(super) enum TokensOrLimits {
    Tokens(NonZeroU64),
    Limits(Budget),
}

#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "it only describes what `duration` reads")]
enum SecondsOrText {
    Seconds(f64),
    Text(String),
}

impl TaskSpec {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let missing = || Error::usage(format!("there is no file {}", path.display()), "give the path of a task's JSON");
        document::json(path, &document::text(path)?.ok_or_else(missing)?)
    }

    pub fn schema() -> Value {
        schemars::schema_for!(Self).into()
    }
}

impl Budget {
    pub(super) fn tokens(self) -> u64 {
        self.tokens.map_or(DEFAULT_TOKENS, NonZeroU64::get)
    }

    pub(super) fn time(self) -> Duration {
        self.time.unwrap_or(DEFAULT_TIME)
    }

    /// A limit that it leaves out is the cap's.
    pub(super) fn within(self, cap: Self) -> Self {
        fn least<T: PartialOrd + Copy>(own: Option<T>, cap: Option<T>) -> Option<T> {
            own.filter(|own| cap.is_none_or(|cap| *own < cap)).or(cap)
        }
        Self {
            tokens: least(self.tokens, cap.tokens),
            cost: least(self.cost, cap.cost),
            time: least(self.time, cap.time),
        }
    }
}

pub(super) fn tokens_or_limits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Budget, D::Error> {
    let budget = match Value::deserialize(deserializer)? {
        Value::Null => Ok(Budget::default()),
        count @ Value::Number(_) => {
            NonZeroU64::deserialize(count).map(|it| Budget { tokens: Some(it), ..Budget::default() })
        }
        Value::Array(_) => return Err(D::Error::custom("expected a number of tokens or an object, and not a list")),
        limits => Budget::deserialize(limits),
    };
    let budget = budget.map_err(D::Error::custom)?;
    if budget.cost.is_some_and(|cost| cost <= 0.0) {
        Err(D::Error::custom("`cost` must be above 0"))
    } else {
        Ok(budget)
    }
}

pub(super) fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let time = match Value::deserialize(deserializer)? {
        Value::Null => return Ok(None),
        Value::String(text) => text.parse::<SignedDuration>().ok().and_then(|time| time.try_into().ok()),
        seconds => seconds.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
    };
    let time = time.filter(|time| !time.is_zero() && *time <= MAX_TIME);
    time.map(Some).ok_or(D::Error::custom("a time is a number of seconds, or text such as \"30m\", of up to 168 hours"))
}
