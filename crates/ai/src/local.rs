//! Model servers that may be running on this machine, at their usual ports.

use std::time::Duration;

use reqwest::Url;
use serde_json::{Value, json};

use crate::auth;
use crate::http::Transport;

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LocalServer {
    Ollama,
    LlamaCpp,
    LmStudio,
}

impl LocalServer {
    /// In order of preference.
    pub const ALL: [Self; 3] = [Self::Ollama, Self::LlamaCpp, Self::LmStudio];

    pub fn provider(self) -> &'static str {
        match self {
            Self::Ollama => "ollama",
            Self::LlamaCpp => "llama.cpp",
            Self::LmStudio => "lmstudio",
        }
    }

    pub fn origin(self) -> String {
        let (variable, port) = match self {
            Self::Ollama => (auth::variable("OLLAMA_HOST"), 11434),
            Self::LlamaCpp => (auth::variable("LLAMA_BASE_URL"), 8080),
            Self::LmStudio => (None, 1234),
        };
        match variable.as_deref().map_or("127.0.0.1", |given| given.trim_end_matches('/').trim_end_matches("/v1")) {
            url if url.contains("://") => url.into(),
            host if host.contains(':') => format!("http://{host}"),
            host => format!("http://{host}:{port}"),
        }
    }

    /// The server's chat models, in the shape of a models.json entry, if it is running and has any.
    pub async fn discover(self, transport: &Transport) -> Option<Value> {
        let origin = self.origin();
        let (path, list, id) = match self {
            Self::Ollama => ("/api/tags", "models", "name"),
            Self::LlamaCpp | Self::LmStudio => ("/v1/models", "data", "id"),
        };
        let listing = get(transport, &format!("{origin}{path}")).await?;
        let mut common = json!({});
        if self == Self::LlamaCpp {
            let props = get(transport, &format!("{origin}/props")).await.unwrap_or_default();
            if let Some(window) = props["default_generation_settings"]["n_ctx"].as_u64().filter(|window| *window > 0) {
                common["contextWindow"] = window.into();
            }
            if props["modalities"]["vision"] == true {
                common["input"] = json!(["text", "image"]);
            }
        }
        let ids = listing[list].as_array()?.iter().filter_map(|model| model[id].as_str());
        let models = ids.filter(|id| !id.to_lowercase().contains("embed")).map(|id| {
            let mut model = common.clone();
            model["id"] = id.into();
            model
        });
        let models: Vec<_> = models.collect();
        (!models.is_empty())
            .then(|| json!({"api": "openai-completions", "baseUrl": format!("{origin}/v1"), "models": models}))
    }
}

async fn get(transport: &Transport, url: &str) -> Option<Value> {
    let url = Url::parse(url).ok()?;
    let response = transport.client(&url).ok()?.get(url).timeout(PROBE_TIMEOUT).send().await.ok()?;
    serde_json::from_slice(&response.error_for_status().ok()?.bytes().await.ok()?).ok()
}
