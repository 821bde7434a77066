//! The JSON Schema of settings.json. Only a test asks for it, so none of this is in a release's binary.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema, schema_for};
use serde_json::{Value, json};

use crate::config::Settings;
use crate::config::settings::ResourceLists;

/// Declares the shape of a value whose type is another crate's, or is read by hand.
macro_rules! shape {
    ($name:ident, $($schema:tt)+) => {
        pub(super) struct $name;

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($($schema)+)
            }
        }
    };
}

shape!(ThinkingLevel, {"enum": ai::ThinkingLevel::ALL});
shape!(Delivery, {"enum": [agent::queue::Delivery::OneAtATime, agent::queue::Delivery::All]});
shape!(TextCalls, {"anyOf": [{"type": "boolean"}, {"enum": ai::Dialect::ALL.map(ai::Dialect::name)}]});
shape!(Names, {"type": ["string", "array"], "items": {"type": "string"}});
shape!(Timeout, {"anyOf": [{"type": "integer", "minimum": 0}, {"const": "disabled"}]});
shape!(ThinkingBudgets, {"type": "object", "properties": budgets()});

fn budgets() -> Value {
    let levels = super::ignored::keys_of::<ai::ThinkingBudgets>().iter();
    levels.map(|level| (*level, json!({"type": "integer", "minimum": 0}))).collect()
}

/// The settings of pi, the coding agent. Other keys may be an extension's.
#[derive(JsonSchema)]
#[schemars(title = "settings.json")]
#[expect(dead_code, reason = "it is only described")]
struct File {
    #[serde(flatten)]
    settings: Settings,
    #[serde(flatten)]
    resources: ResourceLists,
}

impl Settings {
    pub fn schema() -> Value {
        schema_for!(File).into()
    }
}
