//! The providers and models that ship in the binary. `scripts/catalog.py` generates the data files.

use serde_json::Value;

use crate::hint::Hint;

#[derive(Debug)]
pub struct Builtin {
    pub id: &'static str,
    pub name: &'static str,
    /// The environment variable that holds its key.
    pub key_variable: &'static str,
    /// One that holds a bearer token instead.
    pub token_variable: Option<&'static str>,
    pub default_model: &'static str,
    pub cloud: Option<Cloud>,
    pub login: Option<Login>,
    /// Endings that any of its ids may have. They choose who serves the model, and leave it the same model.
    routing_suffixes: &'static [&'static str],
    definition: &'static str,
}

/// A platform whose own settings and credentials a provider is reached with.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cloud {
    Azure,
    Google,
    Aws,
}

/// A sign-in through the browser that its vendor offers to any program.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Login {
    ChatGpt,
    OpenRouter,
}

macro_rules! builtin {
    ($id:literal, $name:literal, $key:literal, $model:literal) => {
        Builtin {
            id: $id,
            name: $name,
            key_variable: $key,
            token_variable: None,
            default_model: $model,
            cloud: None,
            login: None,
            routing_suffixes: &[],
            definition: include_str!(concat!("../catalog/", $id, ".json")),
        }
    };
}

/// In order of preference, when several have a key and no model was chosen.
pub static PROVIDERS: [Builtin; 21] = [
    Builtin {
        token_variable: Some("ANTHROPIC_AUTH_TOKEN"),
        ..builtin!("anthropic", "Anthropic", "ANTHROPIC_API_KEY", "claude-opus-5-5")
    },
    Builtin { login: Some(Login::ChatGpt), ..builtin!("openai", "OpenAI", "OPENAI_API_KEY", "gpt-6.2-sol") },
    builtin!("google", "Google", "GEMINI_API_KEY", "gemini-4-argon"),
    Builtin {
        login: Some(Login::OpenRouter),
        routing_suffixes: &[":nitro", ":floor", ":exacto"],
        ..builtin!("openrouter", "OpenRouter", "OPENROUTER_API_KEY", "moonshotai/kimi-k2.7-code")
    },
    builtin!("deepseek", "DeepSeek", "DEEPSEEK_API_KEY", "deepseek-v4-pro"),
    builtin!("xai", "xAI", "XAI_API_KEY", "grok-4.7"),
    builtin!("zai", "Z.ai", "ZAI_API_KEY", "glm-5.3"),
    builtin!("moonshotai", "Moonshot", "MOONSHOT_API_KEY", "kimi-k2.7-code"),
    builtin!("mistral", "Mistral", "MISTRAL_API_KEY", "mistral-medium-latest"),
    builtin!("groq", "Groq", "GROQ_API_KEY", "openai/gpt-oss-120b"),
    builtin!("cerebras", "Cerebras", "CEREBRAS_API_KEY", "gpt-oss-120b"),
    builtin!("minimax", "MiniMax", "MINIMAX_API_KEY", "MiniMax-M3"),
    builtin!("together", "Together", "TOGETHER_API_KEY", "moonshotai/Kimi-K3"),
    builtin!("fireworks", "Fireworks", "FIREWORKS_API_KEY", "accounts/fireworks/models/kimi-k3"),
    builtin!("baseten", "Baseten", "BASETEN_API_KEY", "zai-org/GLM-5.3"),
    builtin!("vercel-ai-gateway", "Vercel AI Gateway", "AI_GATEWAY_API_KEY", "zai/glm-5.3"),
    builtin!("opencode", "OpenCode Zen", "OPENCODE_API_KEY", "kimi-k3.1-pro"),
    builtin!("huggingface", "Hugging Face", "HF_TOKEN", "moonshotai/Kimi-K2.7-Code"),
    Builtin { cloud: Some(Cloud::Azure), ..builtin!("azure", "Azure OpenAI", "AZURE_OPENAI_API_KEY", "gpt-6.2-sol") },
    Builtin {
        cloud: Some(Cloud::Google),
        ..builtin!("google-vertex", "Vertex AI", "GOOGLE_CLOUD_API_KEY", "gemini-4-argon")
    },
    Builtin {
        cloud: Some(Cloud::Aws),
        ..builtin!("amazon-bedrock", "Amazon Bedrock", "AWS_BEARER_TOKEN_BEDROCK", "us.anthropic.claude-opus-5-5")
    },
];

pub fn find(id: &str) -> Option<&'static Builtin> {
    PROVIDERS.iter().find(|provider| provider.id == id)
}

/// What people call a provider: a built-in's name, else its id.
pub fn display_name(id: &str) -> &str {
    find(id).map_or(id, |provider| provider.name)
}

/// Splits off a routing suffix of the provider's, with its colon.
pub fn split_routing<'a>(provider: &str, id: &'a str) -> Option<(&'a str, &'static str)> {
    find(provider)?.routing_suffixes.iter().find_map(|suffix| Some((id.strip_suffix(suffix)?, *suffix)))
}

/// Why pi leaves a provider's stored account login alone, and what the user can do.
pub fn unusable_login(id: &str) -> (&'static str, Hint) {
    match id {
        "anthropic" => (
            "Anthropic allows a Claude plan's login only in its own programs",
            Hint::log_in("anthropic").after("create an API key in the Claude Console, then set ANTHROPIC_API_KEY or "),
        ),
        "openai-codex" => (
            "it was issued to OpenAI's Codex program",
            Hint::log_in("openai").then(" to sign in with the same ChatGPT plan, then use the provider `openai`"),
        ),
        _ if id.starts_with("google") => (
            "Google allows it only in its own programs, and has closed accounts over that",
            Hint::log_in("google").after("set GEMINI_API_KEY or ").then(", then use the provider `google`"),
        ),
        _ => (
            "it was issued to another program, and pi does not pose as one",
            Hint::log_in("openai")
                .after("use an API key, or sign in to a provider that allows it: ")
                .then(" or `openrouter`"),
        ),
    }
}

impl Builtin {
    /// The provider in the shape of a models.json entry. Parsed on each call, so that unused providers cost nothing.
    pub fn definition(&self) -> Value {
        serde_json::from_str(self.definition).expect("a test parses every catalog file")
    }
}
