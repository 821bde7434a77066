//! A session's model and thinking level, and the one place where they become a request's four facts.

use std::sync::Arc;

use ai::{Model, Target, ThinkingLevel};

use crate::config::Settings;
use crate::error::Error;
use crate::models::ModelRegistry;

/// What the user asked for on this start.
#[derive(Debug, Clone, Default)]
pub struct ModelRequest {
    pub provider: Option<String>,
    pub pattern: Option<String>,
    pub thinking: Option<ThinkingLevel>,
    pub api_key: Option<String>,
    /// Patterns of the models to cycle through, of which a new session starts with one.
    pub scope: Vec<String>,
    /// It only says which model a session had before it was reopened, so the router may overrule it.
    pub is_implied: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Choice {
    pub model: Arc<Model>,
    /// The level that was asked for, if any. It outlasts a model that lacks it.
    pub wanted_thinking: Option<ThinkingLevel>,
}

impl ModelRegistry {
    /// The request, else the model that the session `recorded`, else the settings, else whatever is at hand.
    pub(crate) async fn choose(
        &mut self,
        request: &ModelRequest,
        recorded: Option<(&str, &str)>,
        settings: &Settings,
        notices: &mut Vec<String>,
    ) -> Result<Choice, Error> {
        let preferred = settings.default_provider.as_deref();
        let (model, suffix) = match (request.provider.as_deref(), &request.pattern) {
            (provider, Some(pattern)) => self.find(provider, pattern, preferred).await?,
            (Some(provider), None) => (self.default_of(provider).await?, None),
            (None, None) => match self.resume(recorded, notices).await? {
                Some(model) => (model, None),
                None => self.first_of_round(&request.scope, settings, notices).await?,
            },
        };
        self.flag_key = request.api_key.clone().map(|key| (model.provider.clone(), key));
        // A missing key should stop the start, before a prompt is stored that cannot be sent.
        self.credentials(&model.provider, Some(&model.id)).await?;
        Ok(Choice { model, wanted_thinking: request.thinking.or(suffix) })
    }

    pub(crate) async fn target(&self, choice: &Choice, settings: &Settings) -> Result<Target, Error> {
        let (model, thinking) = (choice.model.clone(), choice.thinking(settings));
        let target = Target {
            credentials: self.credentials(&model.provider, Some(&model.id)).await?,
            tool_protocol: self.tool_protocol(&model, settings),
            model,
            thinking,
            thinking_budget: settings.thinking_budgets.of(thinking),
        };
        self.with_server(target).await
    }

    async fn resume(
        &self,
        recorded: Option<(&str, &str)>,
        notices: &mut Vec<String>,
    ) -> Result<Option<Arc<Model>>, Error> {
        let Some((provider, id)) = recorded else { return Ok(None) };
        let model = self.get(provider, id).await.filter(|_| self.has_credentials(provider)).transpose()?;
        if model.is_none() {
            notices.push(format!("this session's model, {provider}/{id}, is not available; going on with the default"));
        }
        Ok(model)
    }

    pub(crate) async fn by_default(&self, settings: &Settings) -> Result<(Arc<Model>, Option<ThinkingLevel>), Error> {
        let named = match (settings.default_provider.as_deref(), &settings.default_model) {
            (provider, Some(pattern)) => self.find(provider, pattern, None).await,
            (Some(provider), None) => self.default_of(provider).await.map(|model| (model, None)),
            (None, None) => return Ok((self.first_available().await?, None)),
        };
        named.map_err(|error| Error {
            message: format!("the default model in settings.json cannot be used: {error}"),
            ..error
        })
    }
}

impl Choice {
    /// The explicit level, else the user's for this model, else the user's default, clamped to what the model has.
    pub fn thinking(&self, settings: &Settings) -> ThinkingLevel {
        let for_model = || settings.model_thinking_levels.get(&self.model.to_string()).copied();
        let wanted = self.wanted_thinking.or_else(for_model).or(settings.default_thinking_level);
        self.model.clamp(wanted.unwrap_or(ThinkingLevel::Medium))
    }
}
