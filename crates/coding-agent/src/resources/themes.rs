//! Which theme files a session may use. The screen reads their colours.

use std::path::Path;

use serde::Deserialize;

use crate::config::profile::{Kind, Profile};
use crate::config::{Config, jsonc};
use crate::error::Error;
use crate::resources::discovery::{Found, discover, search};

pub struct ThemeFiles {
    /// In order of rank: the flags', a trusted project's, the user's, the packages'.
    admitted: Vec<Found>,
    withheld: Vec<Found>,
}

#[derive(Deserialize)]
struct Heading {
    name: Option<String>,
}

impl ThemeFiles {
    /// Opens none of them.
    pub fn find(config: &Config, profile: Option<&Profile>, notices: &mut Vec<String>) -> Result<Self, Error> {
        let given = config.folders.themes.iter();
        let mut files: Vec<_> = given.flat_map(|place| search(Kind::Themes, place, notices)).collect();
        if !config.folders.skips_usual_themes {
            files.extend(discover(Kind::Themes, config, notices)?);
        }
        let admits = |file: &Found| {
            profile.is_none_or(|profile| profile.admits(Kind::Themes, &[&file.name, &file.path.to_string_lossy()]))
        };
        let (admitted, withheld) = files.into_iter().partition(admits);
        Ok(Self { admitted, withheld })
    }

    /// Looks for them only if a profile or a `!` entry names any, so that a wrong name is told of with those of the
    /// other kinds. Says whether the usual folders were searched.
    pub(crate) fn check_names(config: &Config, profile: Option<&Profile>, notices: &mut Vec<String>) -> bool {
        let mut listed = config.settings.resource_lists.iter().flat_map(|layer| &layer.themes);
        let are_named = profile.is_some_and(|profile| profile.admits_any(Kind::Themes))
            || listed.any(|entry| entry.starts_with('!'));
        are_named
            && !config.folders.skips_usual_themes
            && Self::find(config, profile, notices).map_err(|error| notices.push(error.with_next_step())).is_ok()
    }

    /// Those of the files, sorted.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.admitted.iter().map(|file| file.name.clone()).collect();
        names.sort();
        names.dedup();
        names
    }

    /// The file of that name, or else the one that gives it as its `name`, which is what upstream saves.
    pub fn path_of(&self, name: &str) -> Option<&Path> {
        let declares =
            |file: &&Found| jsonc::read::<Heading>(&file.path).is_ok_and(|it| it.name.as_deref() == Some(name));
        let file = self.admitted.iter().find(|file| file.name == name);
        Some(&file.or_else(|| self.admitted.iter().find(declares))?.path)
    }

    pub fn withholds(&self, name: &str) -> bool {
        self.withheld.iter().any(|file| file.name == name)
    }
}
