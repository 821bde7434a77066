//! The lists of paths and patterns in settings.json, and in a package's manifest.

use std::path::{Path, PathBuf};

use globset::GlobSet;

use crate::config::{Folders, spelling};
use crate::error::Error;
use crate::packages::is_plain;
use crate::resources::discovery::Found;

/// `path` adds, `!glob` leaves out, `+path` overrules a glob, and `-path` overrules all.
pub(super) struct PathList<'a> {
    base: &'a Path,
    entries: &'a [String],
    pub added: Vec<PathBuf>,
    /// If there are any, only what they match is kept.
    wanted: GlobSet,
    excluded: GlobSet,
    forced: Vec<PathBuf>,
    removed: Vec<PathBuf>,
}

impl<'a> PathList<'a> {
    pub(super) fn parse(base: &'a Path, entries: &'a [String]) -> Result<Self, Error> {
        let marked = |mark| entries.iter().filter_map(move |entry| entry.strip_prefix(mark));
        let resolve = |entry: &str| base.join(Folders::expand_home(entry));
        let plain = entries.iter().map(String::as_str).filter(|entry| is_plain(entry));
        Ok(Self {
            base,
            entries,
            added: plain.chain(marked('+')).map(resolve).collect(),
            wanted: GlobSet::empty(),
            excluded: globs(base, marked('!'))?,
            forced: marked('+').map(resolve).collect(),
            removed: marked('-').map(resolve).collect(),
        })
    }

    /// Narrows what a package declares, so a plain entry is a glob that adds nothing.
    pub(super) fn filter(base: &'a Path, entries: &'a [String]) -> Result<Self, Error> {
        let plain = entries.iter().map(String::as_str).filter(|entry| is_plain(entry));
        Ok(Self { wanted: globs(base, plain)?, ..Self::parse(base, entries)? })
    }

    pub(super) fn keeps(&self, file: &Found) -> bool {
        let is_in = |list: &[PathBuf]| paths(file).any(|path| list.iter().any(|listed| listed == path));
        let hits = |globs: &GlobSet| self.names(file).any(|name| globs.is_match(name));
        let is_wanted = (self.wanted.is_empty() || hits(&self.wanted)) && !hits(&self.excluded);
        !is_in(&self.removed) && (is_in(&self.forced) || is_wanted)
    }

    /// A notice for each `!name` that misses a file by a slip. Any other may be meant for files that are yet to come.
    pub(super) fn slips(&self, files: &[Found]) -> Vec<String> {
        let notice = |entry: &String| {
            let given = spelled_out(entry.strip_prefix('!').filter(|glob| !glob.contains(spelling::WILDCARDS))?);
            let names: Vec<_> = files.iter().flat_map(|file| self.names(file)).filter_map(Path::to_str).collect();
            let meant = names.iter().find(|name| spelling::is_slip(&given, name));
            let meant = meant.filter(|_| !names.contains(&given.as_str()))?;
            Some(format!("`{entry}` in the settings leaves nothing out; did you mean `!{meant}`?"))
        };
        self.entries.iter().filter_map(notice).collect()
    }

    /// All that a glob is tried on.
    fn names<'f>(&self, file: &'f Found) -> impl Iterator<Item = &'f Path> {
        paths(file)
            .flat_map(|path| [Some(path), path.strip_prefix(self.base).ok(), path.file_name().map(Path::new)])
            .flatten()
            .chain([Path::new(&file.name)])
    }
}

/// A skill also goes by the path of its folder.
fn paths(file: &Found) -> impl Iterator<Item = &Path> {
    file.path.ancestors().take(if file.is_skill_file() { 2 } else { 1 })
}

fn spelled_out(pattern: &str) -> String {
    Folders::expand_home(pattern.trim_start_matches("./")).to_string_lossy().into()
}

fn globs<'a>(base: &Path, patterns: impl Iterator<Item = &'a str>) -> Result<GlobSet, Error> {
    let globs = patterns.map(|pattern| spelling::glob(&spelled_out(pattern)).build());
    globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).map_err(|error| {
        Error::usage(
            format!("a pattern for {} is not valid: {error}", base.display()),
            "correct or remove that entry in settings.json",
        )
    })
}
