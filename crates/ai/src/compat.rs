//! How a server departs from its wire's standard, under upstream's `compat` names.

use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Compat {
    pub(crate) supports_developer_role: bool,
    pub(crate) supports_max_output_tokens: bool,
    pub(crate) prompt_cache_key_mode: PromptCacheKeyMode,
    pub(crate) send_session_affinity_headers: bool,
    pub(crate) session_affinity_format: Option<AffinityFormat>,
    pub(crate) reserved_tool_names: Vec<String>,
    pub(crate) empty_error_is_overflow: bool,
    /// The header that takes the key, in place of the wire's own.
    pub(crate) key_header: Option<String>,

    // Chat Completions
    pub(crate) supports_store: bool,
    pub(crate) supports_reasoning_effort: bool,
    pub(crate) supports_usage_in_streaming: bool,
    pub(crate) supports_finish_reason: bool,
    pub(crate) max_tokens_field: String,
    pub(crate) cache_control_format: Option<CacheControlFormat>,
    pub(crate) zai_tool_stream: bool,
    pub(crate) vllm_priority: Option<i64>,
    pub(crate) open_router_routing: Map<String, Value>,
    pub(crate) vercel_gateway_routing: Map<String, Value>,
    pub(crate) requires_tool_result_name: bool,
    pub(crate) requires_assistant_after_tool_result: bool,
    pub(crate) requires_non_null_assistant_content: bool,
    pub(crate) requires_tools_with_tool_history: bool,
    pub(crate) requires_thinking_as_text: bool,
    pub(crate) requires_reasoning_content_on_assistant_messages: bool,
    pub(crate) requires_short_tool_call_ids: bool,
    pub(crate) thinking_format: ThinkingFormat,
    pub(crate) chat_template_kwargs: Map<String, Value>,
    pub(crate) chat_template_args: Map<String, Value>,
    pub(crate) thinking_token_budget_field: Option<String>,
    pub(crate) supports_thinking_token_budget: bool,

    // Anthropic Messages
    pub(crate) force_adaptive_thinking: bool,
    pub(crate) supports_eager_tool_input_streaming: bool,
    pub(crate) supports_cache_control_on_tools: bool,
    pub(crate) allow_empty_signature: bool,
    /// Upstream's mark for the models that also take `block_binding`.
    pub(crate) supports_mid_convo_effort: bool,

    // Gemini
    pub(crate) thinking_config: ThinkingConfig,
    /// Marks generation 3 and later, which also check signatures and take images in results.
    pub(crate) requires_tool_call_id: bool,

    // Bedrock
    pub(crate) supports_reasoning_replay: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PromptCacheKeyMode {
    /// Sent on Responses, and left out on Chat Completions, where strict servers refuse it.
    Auto,
    Enabled,
    Disabled,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AffinityFormat {
    Openai,
    OpenaiNosession,
    Openrouter,
    Mistral,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CacheControlFormat {
    Anthropic,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ThinkingFormat {
    Openai,
    Openrouter,
    #[serde(alias = "ant-ling")]
    Deepseek,
    Zai,
    Together,
    Qwen,
    QwenChatTemplate,
    ChatTemplate,
    Baseten,
    StringThinking,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ThinkingConfig {
    Level,
    Budget,
}

impl Default for Compat {
    fn default() -> Self {
        Self {
            supports_developer_role: false,
            supports_max_output_tokens: true,
            prompt_cache_key_mode: PromptCacheKeyMode::Auto,
            send_session_affinity_headers: false,
            session_affinity_format: None,
            reserved_tool_names: Vec::new(),
            empty_error_is_overflow: false,
            key_header: None,
            supports_store: false,
            supports_reasoning_effort: true,
            supports_usage_in_streaming: true,
            supports_finish_reason: true,
            max_tokens_field: "max_completion_tokens".into(),
            cache_control_format: None,
            zai_tool_stream: false,
            vllm_priority: None,
            open_router_routing: Map::new(),
            vercel_gateway_routing: Map::new(),
            requires_tool_result_name: false,
            requires_assistant_after_tool_result: false,
            requires_non_null_assistant_content: false,
            requires_tools_with_tool_history: false,
            requires_thinking_as_text: false,
            requires_reasoning_content_on_assistant_messages: false,
            requires_short_tool_call_ids: false,
            thinking_format: ThinkingFormat::Openai,
            chat_template_kwargs: Map::new(),
            chat_template_args: Map::new(),
            thinking_token_budget_field: None,
            supports_thinking_token_budget: false,
            force_adaptive_thinking: false,
            supports_eager_tool_input_streaming: true,
            supports_cache_control_on_tools: true,
            allow_empty_signature: false,
            supports_mid_convo_effort: false,
            thinking_config: ThinkingConfig::Budget,
            requires_tool_call_id: false,
            supports_reasoning_replay: true,
        }
    }
}

const OPENAI_RESERVED: &str = "python web_search api_tool browser computer container file_search functions image_gen \
                               multi_tool_use python_user_visible submodel_delegator terminal tool_search web";

/// The `compat` values that a model starts from. A service is known by its provider id or by its host, so that
/// it is still recognised behind a proxy, or under another name.
pub(crate) fn of_service(provider: &str, base_url: &str, api: &str, model: &str) -> Value {
    let is = |id: &str, address: &str| provider == id || base_url.contains(address);
    let reserved: Vec<_> = OPENAI_RESERVED.split_whitespace().collect();
    let mut compat = if is("openai", "//api.openai.com") {
        json!({"supportsDeveloperRole": true, "supportsStore": true, "promptCacheKeyMode": "enabled",
               "reservedToolNames": reserved})
    } else if provider == "azure" || api == "azure-openai-responses" {
        json!({"keyHeader": "api-key", "supportsDeveloperRole": api.ends_with("responses")})
    } else if is("openrouter", "openrouter.ai") {
        json!({"thinkingFormat": "openrouter", "sendSessionAffinityHeaders": true, "sessionAffinityFormat": "openrouter",
               "cacheControlFormat": model.starts_with("anthropic/").then_some("anthropic")})
    } else if is("deepseek", "deepseek.com") {
        json!({"maxTokensField": "max_tokens", "thinkingFormat": "deepseek",
               "requiresReasoningContentOnAssistantMessages": true})
    } else if is("mistral", "mistral.ai") {
        json!({"maxTokensField": "max_tokens", "requiresShortToolCallIds": true, "supportsUsageInStreaming": false,
               "requiresAssistantAfterToolResult": true, "promptCacheKeyMode": "enabled",
               "sendSessionAffinityHeaders": true, "sessionAffinityFormat": "mistral"})
    } else if is("groq", "api.groq.com") {
        // Here and on Cerebras an output cap counts in full against the tokens allowed per minute.
        json!({"supportsMaxOutputTokens": false})
    } else if is("cerebras", "cerebras.ai") {
        json!({"supportsMaxOutputTokens": false, "emptyErrorIsOverflow": true})
    } else if is("xai", "api.x.ai") {
        json!({"supportsReasoningEffort": false})
    } else if is("zai", "api.z.ai") {
        json!({"maxTokensField": "max_tokens", "thinkingFormat": "zai", "supportsReasoningEffort": false,
               "zaiToolStream": true})
    } else if is("moonshotai", "api.moonshot.") {
        json!({"maxTokensField": "max_tokens", "thinkingFormat": "deepseek", "supportsReasoningEffort": false})
    } else if is("together", "api.together.") {
        json!({"maxTokensField": "max_tokens", "thinkingFormat": "together", "supportsReasoningEffort": false})
    } else if is("ollama", ":11434/") || is("lmstudio", ":1234/") {
        json!({"maxTokensField": "max_tokens"})
    } else if provider == "llama.cpp" || provider == "gguf" {
        json!({"thinkingFormat": "qwen-chat-template", "thinkingTokenBudgetField": "thinking_budget_tokens"})
    } else if provider == "vllm" {
        json!({"thinkingFormat": "qwen-chat-template"})
    } else {
        json!({})
    };
    if api.ends_with("openai-responses") {
        compat["reservedToolNames"] = reserved.into();
    }
    if api.starts_with("google-") && version_after(model, "gemini-") >= (3, 0) {
        compat["thinkingConfig"] = "level".into();
        compat["requiresToolCallId"] = true.into();
    }
    let is_bedrock = api == "bedrock-converse-stream";
    if (api == "anthropic-messages" || is_bedrock) && version_after(model, "claude-") >= (4, 6) {
        compat["forceAdaptiveThinking"] = true.into();
    }
    if is_bedrock && version_after(model, "claude-") >= (4, 7) {
        compat["supportsMidConvoEffort"] = true.into();
    }
    compat
}

/// The first version in a model id: `claude-opus-4-6` is 4.6, and the date in `claude-opus-4-20250514` is no part.
fn version_after(model: &str, family: &str) -> (u8, u8) {
    let name = model.split_once(family).map_or("", |(_, name)| name);
    let mut numbers = name.split(['-', '.']).map(|part| part.parse().ok()).skip_while(Option::is_none);
    (numbers.next().flatten().unwrap_or(0), numbers.next().flatten().unwrap_or(0))
}
