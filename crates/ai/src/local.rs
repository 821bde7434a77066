//! Model servers that may be running on this machine, at their usual ports.

use std::net::Ipv6Addr;
use std::time::Duration;

use reqwest::{Method, Url};
use serde_json::{Value, json};

use crate::auth;
use crate::http::Transport;

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const LOAD_TIMEOUT: Duration = Duration::from_secs(120);
/// Whatever has the port may answer, and at any length.
const MAX_ANSWER_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LocalServer {
    Ollama,
    LlamaCpp,
    LmStudio,
    Vllm,
}

/// Asks one server about its models.
pub struct Inquiry<'a> {
    server: LocalServer,
    transport: &'a Transport,
    origin: String,
    /// The user gave the address, so the server need not prove what it is.
    is_named: bool,
    key: Option<String>,
}

/// What a server tells only of one model at a time.
pub struct Details {
    /// Fields of a models.json entry.
    pub facts: Value,
    /// Ollama chooses a window as it loads a model, so until then the facts give only the longest.
    pub is_unloaded: bool,
}

impl LocalServer {
    /// In order of preference.
    pub const ALL: [Self; 4] = [Self::Ollama, Self::LlamaCpp, Self::LmStudio, Self::Vllm];

    pub fn of(provider: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|server| server.provider() == provider)
    }

    pub fn provider(self) -> &'static str {
        match self {
            Self::Ollama => "ollama",
            Self::LlamaCpp => "llama.cpp",
            Self::LmStudio => "lmstudio",
            Self::Vllm => "vllm",
        }
    }

    /// `base_url` is the user's, from models.json.
    pub fn origin(self, base_url: Option<&str>) -> String {
        let port = match self {
            Self::Ollama => 11434,
            Self::LlamaCpp => 8080,
            Self::LmStudio => 1234,
            Self::Vllm => 8000,
        };
        let given = self.named_address(base_url);
        // Ollama forgives quotes around its variable.
        let given = given.as_deref().map_or("127.0.0.1", |given| given.trim_matches(['"', '\'']));
        let given = given.trim_end_matches('/').trim_end_matches("/v1");
        let (host, path) = given.split_at(given.find('/').unwrap_or(given.len()));
        let origin = match host {
            _ if given.contains("://") => return given.into(),
            host if host.parse::<Ipv6Addr>().is_ok() => format!("http://[{host}]:{port}"),
            host if host.starts_with(':') => format!("http://127.0.0.1{host}"),
            host if host.contains(':') && !host.ends_with(']') => format!("http://{host}"),
            host => format!("http://{host}:{port}"),
        };
        origin + path
    }

    /// The key goes only to an address that the user gave, since anything may have the usual port.
    pub fn inquiry<'a>(self, transport: &'a Transport, base_url: Option<&str>, key: Option<String>) -> Inquiry<'a> {
        let is_named = self.named_address(base_url).is_some();
        Inquiry { server: self, transport, origin: self.origin(base_url), is_named, key: key.filter(|_| is_named) }
    }

    pub fn named_address(self, base_url: Option<&str>) -> Option<String> {
        base_url.map(String::from).or_else(|| match self {
            Self::Ollama => auth::variable("OLLAMA_HOST"),
            Self::LlamaCpp => auth::variable("LLAMA_BASE_URL"),
            Self::LmStudio | Self::Vllm => None,
        })
    }
}

impl Inquiry<'_> {
    /// The server's chat models, in the shape of a models.json entry, if it is running and has any.
    pub async fn models(&self) -> Option<Value> {
        let (path, list, id) = match self.server {
            LocalServer::Ollama => ("/api/tags", "models", "name"),
            LocalServer::LmStudio => ("/api/v0/models", "data", "id"),
            LocalServer::LlamaCpp | LocalServer::Vllm => ("/v1/models", "data", "id"),
        };
        let listing = self.get(path, &[]).await?;
        let mut entries: Vec<_> = listing[list].as_array()?.iter().filter(|entry| self.is_its_own(entry)).collect();
        // The first is the default, and one that is in memory answers at once.
        entries.sort_by_key(|entry| entry["state"] != "loaded" && entry["status"]["value"] != "loaded");
        let models = entries.into_iter().filter_map(|entry| {
            let id = entry[id].as_str().filter(|id| !id.to_lowercase().contains("embed"))?;
            let windows = ["max_model_len", "loaded_context_length", "max_context_length"];
            let mut model = facts(windows.iter().find_map(|field| tokens(&entry[field])), entry["type"] == "vlm");
            model["id"] = id.into();
            (entry["type"] != "embeddings").then_some(model)
        });
        let models: Vec<_> = models.collect();
        let base_url = format!("{}/v1", self.origin);
        (!models.is_empty()).then(|| json!({"api": "openai-completions", "baseUrl": base_url, "models": models}))
    }

    pub async fn details(&self, id: &str) -> Details {
        let facts = match self.server {
            LocalServer::Ollama => return self.ollama_details(id).await,
            LocalServer::LlamaCpp => {
                // The query is for a server that routes between several models.
                let props = self.get("/props", &[("model", id), ("autoload", "false")]).await.unwrap_or_default();
                facts(tokens(&props["default_generation_settings"]["n_ctx"]), props["modalities"]["vision"] == true)
            }
            LocalServer::LmStudio | LocalServer::Vllm => json!({}),
        };
        Details { facts, is_unloaded: false }
    }

    /// For a model that [`Details::is_unloaded`]. With no prompt, Ollama only loads it.
    pub async fn load(&self, id: &str) {
        self.post("/api/generate", id, LOAD_TIMEOUT).await;
    }

    fn is_its_own(&self, entry: &Value) -> bool {
        self.is_named
            || match self.server {
                LocalServer::Ollama => entry["digest"].is_string(),
                LocalServer::LlamaCpp => entry["owned_by"] == "llamacpp",
                LocalServer::LmStudio => entry["type"].is_string() && entry["state"].is_string(),
                LocalServer::Vllm => entry["owned_by"] == "vllm",
            }
    }

    async fn ollama_details(&self, id: &str) -> Details {
        let shown = self.post("/api/show", id, PROBE_TIMEOUT).await.unwrap_or_default();
        let can = |what: &str| shown["capabilities"].as_array().is_some_and(|all| all.iter().any(|each| each == what));
        let architecture = shown["model_info"]["general.architecture"].as_str().unwrap_or_default();
        let trained = tokens(&shown["model_info"][format!("{architecture}.context_length")]);
        let mut parameters = shown["parameters"].as_str().unwrap_or_default().lines();
        let set = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse::<u64>().ok());
        let mut served = set.filter(|set| *set > 0).map(|set| set.min(trained.unwrap_or(set)));
        if served.is_none() {
            served = self.loaded_window(id).await;
        }
        let mut facts = facts(served.or(trained), can("vision"));
        facts["reasoning"] = can("thinking").into();
        // Ollama thinks unless it is told not to, and refuses `minimal`.
        facts["thinkingLevelMap"] = json!({"off": "none", "minimal": null});
        Details { facts, is_unloaded: served.is_none() && trained.is_some() && shown["remote_host"].is_null() }
    }

    async fn loaded_window(&self, id: &str) -> Option<u64> {
        let running = self.get("/api/ps", &[]).await?;
        tokens(&running["models"].as_array()?.iter().find(|model| model["name"] == id)?["context_length"])
    }

    async fn get(&self, path: &str, query: &[(&str, &str)]) -> Option<Value> {
        let mut url = Url::parse(&format!("{}{path}", self.origin)).ok()?;
        query.iter().for_each(|(name, value)| _ = url.query_pairs_mut().append_pair(name, value));
        self.ask(url, None, PROBE_TIMEOUT).await
    }

    async fn post(&self, path: &str, model: &str, limit: Duration) -> Option<Value> {
        self.ask(Url::parse(&format!("{}{path}", self.origin)).ok()?, Some(json!({"model": model})), limit).await
    }

    async fn ask(&self, url: Url, body: Option<Value>, limit: Duration) -> Option<Value> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request = self.transport.client(&url).ok()?.request(method, url).timeout(limit);
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        crate::json::read(request.send().await.ok()?.error_for_status().ok()?, MAX_ANSWER_BYTES).await.ok()
    }
}

fn tokens(count: &Value) -> Option<u64> {
    count.as_u64().filter(|count| *count > 0)
}

fn facts(window: Option<u64>, takes_images: bool) -> Value {
    let mut facts = if takes_images { json!({"input": ["text", "image"]}) } else { json!({}) };
    if let Some(window) = window {
        facts["contextWindow"] = window.into();
    }
    facts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_as_ollama_reads_it() {
        for (given, origin) in [
            ("box", "http://box:11434"),
            ("\"box:1\"", "http://box:1"),
            (":1", "http://127.0.0.1:1"),
            ("::1", "http://[::1]:11434"),
            ("[::1]:1", "http://[::1]:1"),
            ("box/ollama", "http://box:11434/ollama"),
            ("https://box/v1/", "https://box"),
        ] {
            assert_eq!(LocalServer::Ollama.origin(Some(given)), origin);
        }
    }
}
