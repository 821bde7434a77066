//! Finds the model that a pattern means, or the one to use when none was named.

use std::cmp::Reverse;
use std::sync::Arc;

use ai::local::LocalServer;
use ai::{Hint, Model, ThinkingLevel, catalog};

use crate::error::Error;
use crate::models::models_file::Listing;
use crate::models::{ModelRegistry, gguf};

/// One way to take a pattern: where to look, for what, and the level that it asks for.
struct Reading<'a> {
    providers: Vec<&'a str>,
    text: &'a str,
    thinking: Option<ThinkingLevel>,
}

impl ModelRegistry {
    /// Takes `[provider/]id-or-part-of-it[:thinking]`. Providers that have a key win, and `preferred` among them.
    pub async fn find(
        &self,
        provider: Option<&str>,
        pattern: &str,
        preferred: Option<&str>,
    ) -> Result<(Arc<Model>, Option<ThinkingLevel>), Error> {
        let provider = provider.map(|name| self.known_provider(name)).transpose()?;
        let (readings, last_resorts) = self.readings(provider, pattern, preferred);
        for (readings, exactly) in [(&readings, true), (&readings, false), (&last_resorts, true)] {
            for Reading { providers, text, thinking } in readings {
                for provider in providers {
                    let listings = self.listings(provider).await;
                    if let Some(listing) = look_up(provider, text, |text| best(&listings, text, exactly)) {
                        return Ok((self.take(listing).await?, *thinking));
                    }
                }
            }
        }
        let hint = match readings.first().map(|reading| reading.providers.as_slice()) {
            Some([provider]) if self.listings(provider).await.is_empty() => self.no_models(provider).hint,
            _ => "see `pi --list-models`, or add it to models.json".into(),
        };
        Err(Error::usage(format!("no model matches `{pattern}`"), hint))
    }

    /// An id may itself hold a slash or a colon, so a pattern has several. The most literal comes first, and the second
    /// list has the last resorts.
    fn readings<'a>(
        &'a self,
        provider: Option<&'a str>,
        pattern: &'a str,
        preferred: Option<&str>,
    ) -> (Vec<Reading<'a>>, Vec<Reading<'a>>) {
        let mut providers = provider.map_or_else(|| self.providers(), |given| vec![given]);
        let is_ready = |each: &str| (Some(each) == preferred || !self.is_ambient(each)) && self.has_credentials(each);
        providers.sort_by_cached_key(|each| (!is_ready(each), Some(*each) != preferred));

        let suffixed = split_level(pattern).map(|(rest, level)| (rest, Some(level)));
        let (mut readings, mut last_resorts) = (Vec::new(), Vec::new());
        for (text, thinking) in [(pattern, None)].into_iter().chain(suffixed) {
            let named = text.split_once('/').and_then(|(name, id)| Some((self.known_provider(name).ok()?, id)));
            let named = named.filter(|(name, _)| provider.is_none_or(|given| given == *name));
            readings.extend(named.map(|(name, id)| Reading { providers: vec![name], text: id, thinking }));
            // Hosts put the maker in their ids, as in `openai/gpt-oss-120b`, but the maker itself comes first.
            let rank = if provider.is_none() && named.is_some() { &mut last_resorts } else { &mut readings };
            rank.push(Reading { providers: providers.clone(), text, thinking });
        }
        (readings, last_resorts)
    }

    /// Exactly this model, as a session or a setting records it.
    pub async fn get(&self, provider: &str, id: &str) -> Option<Result<Arc<Model>, Error>> {
        let listing = with_id(&self.listings(provider).await, provider, id)?;
        Some(self.take(listing).await)
    }

    pub(super) async fn default_of(&self, provider: &str) -> Result<Arc<Model>, Error> {
        let provider = self.known_provider(provider)?;
        let listings = self.listings(provider).await;
        let at = listings.iter().position(is_default).unwrap_or(0);
        self.take(listings.into_iter().nth(at).ok_or_else(|| self.no_models(provider))?).await
    }

    /// The first provider that has a key, else the first local server that answers.
    pub async fn first_available(&self) -> Result<Arc<Model>, Error> {
        for provider in self.providers().into_iter().filter(|provider| self.has_credentials(provider)) {
            if !self.is_ambient(provider) && !self.listings(provider).await.is_empty() {
                return self.default_of(provider).await;
            }
        }
        let mut error = self.why_nothing_is_chosen().unwrap_or_else(|| {
            Error::no_key(
                "there is no model to use: no provider has a key, and no local server is running",
                Hint::log_in("<provider>")
                    .after("set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, ")
                    .then(", start Ollama, llama.cpp, LM Studio or vLLM, or run `pi models add` with a GGUF file"),
            )
        });
        // Only beside the cause, since such a variable may be there for other work.
        error.message.extend(self.unused_keys().map(|unused| format!("\n{}", unused.with_next_step())));
        Err(error)
    }

    pub fn known_provider(&self, name: &str) -> Result<&str, Error> {
        let providers = self.providers();
        let found = providers
            .iter()
            .find(|id| **id == name)
            .or_else(|| providers.iter().find(|id| id.eq_ignore_ascii_case(name)));
        if let (None, Some(error)) = (found, self.unusable_login(name)) {
            return Err(error);
        }
        found.copied().ok_or_else(|| {
            Error::usage(
                format!("there is no provider named `{name}`"),
                format!("add it to models.json, or choose from {}", providers.join(", ")),
            )
        })
    }

    pub(super) fn no_models(&self, provider: &str) -> Error {
        let hint = match LocalServer::of(provider) {
            Some(server) => {
                format!("start its server at {} with a model loaded", server.origin(self.own_address(server)))
            }
            None if provider == gguf::PROVIDER => match self.servers.library.models() {
                Ok(_) => "add one with `pi models add`".into(),
                Err(error) => error.message,
            },
            None => "list them under `models` in models.json".into(),
        };
        Error::usage(format!("{provider} has no models"), hint)
    }
}

/// Splits `pattern:level`, if what follows the last colon is a thinking level.
pub(super) fn split_level(pattern: &str) -> Option<(&str, ThinkingLevel)> {
    let (rest, level) = pattern.rsplit_once(':')?;
    Some((rest, level.parse().ok()?))
}

pub(super) fn with_id(listings: &[Listing], provider: &str, id: &str) -> Option<Listing> {
    look_up(provider, id, |id| listings.iter().find(|listing| listing.id == id))
}

/// What `pick` finds for `text`, or else for the part before a routing suffix, which is then added to the id.
fn look_up<'a>(provider: &str, text: &str, pick: impl Fn(&str) -> Option<&'a Listing>) -> Option<Listing> {
    pick(text).cloned().or_else(|| {
        let (base, suffix) = catalog::split_routing(provider, text)?;
        let mut listing = pick(base)?.clone();
        let unrouted = catalog::split_routing(provider, &listing.id).map_or(&*listing.id, |(base, _)| base);
        listing.id = format!("{unrouted}{suffix}");
        listing.definition["id"] = listing.id.as_str().into();
        Some(listing)
    })
}

fn is_default(listing: &Listing) -> bool {
    catalog::find(&listing.provider).is_some_and(|builtin| builtin.default_model == listing.id)
}

/// Of several partial matches: the provider's default, else the newest version, undated before dated.
fn best<'a>(listings: &'a [Listing], text: &str, exactly: bool) -> Option<&'a Listing> {
    if exactly {
        return listings
            .iter()
            .filter(|listing| listing.id.eq_ignore_ascii_case(text))
            .max_by_key(|listing| listing.id == text);
    }
    let text = text.to_lowercase();
    let holds_text = |words: &str| !text.is_empty() && words.to_lowercase().contains(&text);
    let matching = listings
        .iter()
        .filter(|listing| holds_text(&listing.id) || listing.definition["name"].as_str().is_some_and(holds_text));
    matching.max_by_key(|listing| {
        let version: Vec<u8> =
            listing.id.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect();
        (is_default(listing), version, Reverse(listing.id.len()))
    })
}
