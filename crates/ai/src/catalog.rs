//! The providers and models that ship in the binary. `scripts/catalog.py` generates the data files.

use serde_json::Value;

#[derive(Debug)]
pub struct Builtin {
    pub id: &'static str,
    pub name: &'static str,
    /// The environment variable that holds its key.
    pub key_variable: &'static str,
    /// One that holds a bearer token instead.
    pub token_variable: Option<&'static str>,
    pub default_model: &'static str,
    definition: &'static str,
}

macro_rules! builtin {
    ($id:literal, $name:literal, $key:literal, $model:literal) => {
        Builtin {
            id: $id,
            name: $name,
            key_variable: $key,
            token_variable: None,
            default_model: $model,
            definition: include_str!(concat!("../catalog/", $id, ".json")),
        }
    };
}

/// In order of preference, when several have a key and no model was chosen.
pub static PROVIDERS: [Builtin; 18] = [
    Builtin {
        token_variable: Some("ANTHROPIC_AUTH_TOKEN"),
        ..builtin!("anthropic", "Anthropic", "ANTHROPIC_API_KEY", "claude-opus-5-5")
    },
    builtin!("openai", "OpenAI", "OPENAI_API_KEY", "gpt-6.2-sol"),
    builtin!("google", "Google", "GEMINI_API_KEY", "gemini-4-argon"),
    builtin!("openrouter", "OpenRouter", "OPENROUTER_API_KEY", "moonshotai/kimi-k2.7-code"),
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
];

pub fn find(id: &str) -> Option<&'static Builtin> {
    PROVIDERS.iter().find(|provider| provider.id == id)
}

/// What people call a provider: a built-in's name, else its id.
pub fn display_name(id: &str) -> &str {
    find(id).map_or(id, |provider| provider.name)
}

impl Builtin {
    /// The provider in the shape of a models.json entry. Parsed on each call, so that unused providers cost nothing.
    pub fn definition(&self) -> Value {
        serde_json::from_str(self.definition).expect("a test parses every catalog file")
    }
}
