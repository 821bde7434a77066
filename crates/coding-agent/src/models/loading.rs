//! Models whose window is known only once their server has loaded them. That takes time and memory, so it is left
//! until a request is due: looking a model up loads nothing.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ai::Model;
use ai::local::LocalServer;

use crate::models::ModelRegistry;

/// Each model that was found unloaded, and what it turned out to be, once that is known.
#[derive(Debug, Default)]
pub(super) struct Loads(Mutex<BTreeMap<String, Option<Arc<Model>>>>);

impl Loads {
    /// Returns the best that is known of a model that has just been looked up.
    pub(super) fn note(&self, model: Arc<Model>, is_unloaded: bool) -> Arc<Model> {
        let (mut all, name) = (self.all(), model.to_string());
        if is_unloaded {
            return all.entry(name).or_default().clone().unwrap_or(model);
        }
        all.entry(name).and_modify(|known| *known = Some(model.clone()));
        model
    }

    fn all(&self) -> MutexGuard<'_, BTreeMap<String, Option<Arc<Model>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ModelRegistry {
    pub(crate) fn is_unloaded(&self, model: &Model) -> bool {
        matches!(self.loads.all().get(&model.to_string()), Some(None))
    }

    /// What to tell the user, if the next request has to wait for a server.
    pub fn loading_notice(&self, model: &Model) -> Option<String> {
        let waiting = || format!("waiting for {} to load {}", model.provider, model.id);
        self.starting_notice(model).or_else(|| self.is_unloaded(model).then(waiting))
    }

    /// Has the server load the model if need be. Returns it as it is served, if that is with another window.
    pub(crate) async fn load_model(&self, model: &Arc<Model>) -> Option<Arc<Model>> {
        if self.is_unloaded(model) {
            self.inquiry(LocalServer::of(&model.provider)?).await.load(&model.id).await;
            // A server that keeps its window to itself is not asked again.
            self.loads.note(model.clone(), false);
            self.get(&model.provider, &model.id).await;
        }
        let served = self.loads.all().get(&model.to_string())?.clone();
        served.filter(|served| served.context_window != model.context_window)
    }
}
