//! The four provider APIs and where each is served.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wire {
    Completions,
    Responses,
    Anthropic,
    Gemini,
}

impl Wire {
    pub const ALL: [Wire; 4] = [Wire::Completions, Wire::Responses, Wire::Anthropic, Wire::Gemini];

    /// The wire's name in models.json.
    pub fn api(self) -> &'static str {
        match self {
            Wire::Completions => "openai-completions",
            Wire::Responses => "openai-responses",
            Wire::Anthropic => "anthropic-messages",
            Wire::Gemini => "google-generative-ai",
        }
    }

    /// What a base URL usually has after the host.
    pub(crate) fn base_path(self) -> &'static str {
        match self {
            Wire::Completions | Wire::Responses => "/v1",
            Wire::Anthropic => "",
            Wire::Gemini => "/v1beta",
        }
    }

    pub(crate) fn served_at(path: &str) -> Option<Wire> {
        Wire::ALL.into_iter().find(|wire| {
            path.ends_with(match wire {
                Wire::Completions => "/chat/completions",
                Wire::Responses => "/responses",
                Wire::Anthropic => "/v1/messages",
                Wire::Gemini => ":streamGenerateContent",
            })
        })
    }

    /// The request field that holds the conversation.
    pub(crate) fn history_field(self) -> &'static str {
        match self {
            Wire::Completions | Wire::Anthropic => "messages",
            Wire::Responses => "input",
            Wire::Gemini => "contents",
        }
    }
}

/// Gemini 3 and later give their calls ids and signatures, and want the signatures back.
pub(crate) fn signs_calls(model: &str) -> bool {
    model.starts_with("gemini-3") || model.starts_with("gemini-4")
}
