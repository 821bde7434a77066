//! A folder that sessions write in. All who write in one share its layout, and the watch over what it protects.

mod baseline;
mod git_config;
mod watch;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};

use crate::grant::Layout;

pub(crate) use baseline::Reverted;
pub(crate) use watch::Excuse;
use watch::Watch;

/// Surveyed when the first path needs checking.
pub(super) type Survey = LazyLock<Layout, Box<dyn FnOnce() -> Layout + Send>>;

pub(crate) struct Site {
    pub layout: Arc<Survey>,
    watch: Mutex<Watch>,
}

/// Those of a root and its workers.
pub(super) struct Sites {
    /// The root's workspace.
    pub home: Arc<Site>,
    others: Mutex<HashMap<PathBuf, Weak<Site>>>,
}

pub(super) fn survey(layout: impl FnOnce() -> Layout + Send + 'static) -> Arc<Survey> {
    Arc::new(LazyLock::new(Box::new(layout)))
}

impl Site {
    pub(super) fn new(layout: Arc<Survey>) -> Arc<Self> {
        Arc::new(Self { layout, watch: Mutex::default() })
    }

    pub(crate) fn watch(&self) -> MutexGuard<'_, Watch> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sites {
    pub(super) fn new(home: Arc<Survey>) -> Self {
        Self { home: Site::new(home), others: Mutex::default() }
    }

    /// `layout` is used if nobody works there yet.
    pub(super) fn at(&self, folder: &Path, layout: &Arc<Survey>) -> Arc<Site> {
        let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
        others.get(folder).and_then(Weak::upgrade).unwrap_or_else(|| {
            let site = Site::new(layout.clone());
            others.retain(|_, other| other.strong_count() > 0);
            others.insert(folder.into(), Arc::downgrade(&site));
            site
        })
    }
}
