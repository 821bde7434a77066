//! Where things are.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use crate::error::Error;

#[derive(Debug, Clone)]
pub struct Folders {
    /// The user's configuration and sessions.
    pub agent: PathBuf,
    /// The working directory, canonical.
    pub cwd: PathBuf,
    /// Where upstream's session files are looked for, besides their usual folder.
    pub session_dir: Option<PathBuf>,
    /// The pi binary, which is started again to run commands. A program that embeds this crate names one here.
    pub program: PathBuf,
    /// Whether another pi has started this one as a harness. Its sessions are then kept apart from the user's.
    pub is_guest: bool,
    /// Theme files, and folders of them, from the command line.
    pub themes: Vec<PathBuf>,
    /// Whether those are the only ones.
    pub skips_usual_themes: bool,
}

impl Folders {
    pub fn locate(agent: Option<&Path>, cwd: &Path) -> Result<Self, Error> {
        let cwd = cwd.canonicalize().map_err(|error| Error::unreadable(cwd, &error))?;
        let agent = match agent {
            Some(given) => cwd.join(Self::expand_home(given)),
            None => std::env::home_dir()
                .ok_or_else(|| Error::usage("there is no home folder", "set HOME, or pass --agent-dir"))?
                .join(".pi/agent"),
        };
        Ok(Self {
            agent,
            cwd,
            session_dir: None,
            program: Self::this_program(),
            is_guest: false,
            themes: Vec::new(),
            skips_usual_themes: false,
        })
    }

    /// On Linux, a path that still works after an upgrade has replaced the file.
    pub(crate) fn this_program() -> PathBuf {
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe().unwrap_or_default() }
    }

    /// The project's own configuration.
    pub fn project(&self) -> PathBuf {
        self.cwd.join(".pi")
    }

    /// The project's configuration, or else the user's.
    pub fn scope(&self, is_local: bool) -> PathBuf {
        if is_local { self.project() } else { self.agent.clone() }
    }

    /// What pi keeps for this working directory. The name is for people; the hash keeps projects apart.
    pub fn state(&self) -> PathBuf {
        let name = self.cwd.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(32).collect();
        let projects = if self.is_guest { "harnesses/self" } else { "projects" };
        self.agent.join(format!("{projects}/{name}-{:016x}", xxh3_64(self.cwd.as_os_str().as_bytes())))
    }

    /// Whether a folder is named as those of [`state`](Self::state) are.
    pub(crate) fn is_state(folder: &Path) -> bool {
        let hash = folder.file_name().and_then(|name| Some(name.to_str()?.rsplit_once('-')?.1));
        hash.is_some_and(|hash| hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok())
    }

    pub fn expand_home(path: impl AsRef<Path>) -> PathBuf {
        match (path.as_ref().strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.as_ref().into(),
        }
    }

    /// A word of a command line, in which a lone `~` may mean something else.
    pub(crate) fn expand_word(word: &str) -> PathBuf {
        if word.starts_with("~/") { Self::expand_home(word) } else { word.into() }
    }
}
