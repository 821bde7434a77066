//! The grant of another vendor's agent, which keeps the network and its own files.

use std::path::PathBuf;

use crate::grant::site::survey;
use crate::grant::{Access, Grant, Layout, Site, Workspace, real_path};

/// What a program needs outside the folder that it works in.
#[derive(Debug, Clone, Default)]
pub(crate) struct Belongings {
    /// Its sessions, logs and logins.
    pub writable: Vec<PathBuf>,
    /// What in those it would run or obey when the user next starts it, outside the sandbox.
    pub controls: Vec<PathBuf>,
}

impl Grant {
    pub(crate) fn lodging(&self, belongings: &Belongings) -> Self {
        let writable: Vec<_> = belongings.writable.iter().flat_map(|path| real_path(path)).collect();
        let mut layout = self.survey().clone();
        let agent = real_path(&self.folders.agent).unwrap_or_else(|_| self.folders.agent.clone());
        // A login that lies in one of its own folders is its own.
        layout.places.retain(|path, access| {
            access != Access::None || path.starts_with(&agent) || !writable.iter().any(|own| path.starts_with(own))
        });
        writable.iter().for_each(|path| layout.places.add(path, Access::Write));
        belongings.controls.iter().for_each(|path| layout.places.add(path, Access::Read));

        let workspace = Workspace { root: None, repository: None };
        let own = Layout { protected: belongings.controls.clone(), workspace, ..layout.clone() };
        let sites = [self.sites.clone(), vec![Site::new(survey(move || own))]].concat();
        Self { layout: survey(move || layout), sites, network: true, ..self.clone() }
    }
}
