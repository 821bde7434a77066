//! The `skills` and `prompts` lists of settings.json.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};

use crate::config::Folders;
use crate::error::Error;
use crate::resources::discovery::Found;

/// `path` adds, `!glob` leaves out, `+path` overrules a glob, and `-path` overrules all.
pub(super) struct PathList<'a> {
    base: &'a Path,
    pub added: Vec<PathBuf>,
    excluded: GlobSet,
    forced: Vec<PathBuf>,
    removed: Vec<PathBuf>,
}

impl<'a> PathList<'a> {
    pub(super) fn parse(base: &'a Path, entries: &[String]) -> Result<Self, Error> {
        let marked = |mark| entries.iter().filter_map(move |entry| entry.strip_prefix(mark));
        let resolve = |entry: &str| base.join(Folders::expand_home(entry));
        let globs = marked('!').map(|entry| Glob::new(&Folders::expand_home(entry).to_string_lossy()));
        let excluded = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).map_err(|error| {
            Error::usage(format!("{}/settings.json: {error}", base.display()), "correct or remove that entry")
        })?;
        let plain = entries.iter().map(String::as_str).filter(|entry| !entry.starts_with(['!', '+', '-']));
        Ok(Self {
            base,
            added: plain.chain(marked('+')).map(resolve).collect(),
            excluded,
            forced: marked('+').map(resolve).collect(),
            removed: marked('-').map(resolve).collect(),
        })
    }

    pub(super) fn keeps(&self, file: &Found) -> bool {
        // A skill also goes by the path of its folder.
        let paths = || file.path.ancestors().take(if file.is_skill_file() { 2 } else { 1 });
        let is_in = |list: &[PathBuf]| paths().any(|path| list.iter().any(|listed| listed == path));
        let mut names = paths()
            .flat_map(|path| [Some(path), path.strip_prefix(self.base).ok(), path.file_name().map(Path::new)])
            .flatten()
            .chain([Path::new(&file.name)]);
        !is_in(&self.removed) && (is_in(&self.forced) || !names.any(|name| self.excluded.is_match(name)))
    }
}
