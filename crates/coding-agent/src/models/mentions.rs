//! Finds the models that the settings name and no provider has.

use crate::config::{Settings, Tier, spelling};
use crate::models::ModelRegistry;
use crate::models::select::with_id;

impl ModelRegistry {
    /// Notices. Listing a provider's models takes time, so only those that `may_list` allows are looked into.
    pub(crate) async fn unmatched_keys(&self, settings: &Settings, may_list: impl Fn(&str) -> bool) -> Vec<String> {
        let mut notices = Vec::new();
        for (setting, key) in settings.model_keys() {
            let hint = match key.split_once('/') {
                None => Some("write it as provider/id".into()),
                Some((provider, _)) if !may_list(provider) => None,
                Some((provider, _)) if !self.providers().contains(&provider) => {
                    spelling::suggest(provider, self.providers())
                        .map(|hint| format!("unless an extension adds it, {hint}"))
                }
                Some((provider, id)) => {
                    let listings = self.listings(provider).await;
                    let ids = listings.iter().map(|listing| listing.id.as_str());
                    if with_id(&listings, provider, id).is_some() { None } else { spelling::suggest(id, ids) }
                }
            };
            notices.extend(hint.map(|hint| format!("`{key}` in {setting} matches no model; {hint}")));
        }
        notices
    }

    /// Notices. It lists the models of every provider that has a key.
    pub(super) async fn unmatched_patterns(&self, settings: &Settings) -> Vec<String> {
        let mut notices = Vec::new();
        for pattern in &settings.enabled_models {
            if self.round(std::slice::from_ref(pattern)).await.scoped.is_empty() {
                notices
                    .push(format!("`{pattern}` in enabledModels matches no usable model, unless an extension adds one; `pi models list` shows them"));
            }
        }
        for (setting, pattern) in stand_ins(settings) {
            notices.extend(match self.find(None, pattern, None).await {
                Ok((model, _)) if self.has_credentials(&model.provider) => None,
                Ok((model, _)) => Some(format!("{setting}: {}", self.missing_key(&model.provider).with_next_step())),
                Err(error) => Some(format!("{setting}: {error}, unless an extension adds one; {}", error.hint)),
            });
        }
        notices
    }
}

/// The patterns of the models that may answer in the default's place, each after its setting.
pub(super) fn stand_ins(settings: &Settings) -> impl Iterator<Item = (&str, &str)> {
    let tiers = Tier::ALL.into_iter().filter_map(|tier| Some(("modelRouter", settings.model_router.model(tier)?)));
    tiers.chain(settings.fallback_models.iter().map(|pattern| ("fallbackModels", pattern.as_str())))
}
