//! Writes a session out for upstream, or for people.

mod html;
mod markdown;
mod transcript;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use agent::tree::{Entry, Tree};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::archive::export::transcript::Transcript;
use crate::archive::project::{ProjectSessions, with_session};
use crate::config::Config;
use crate::disk::Draft;
use crate::error::Error;
use crate::grant::Secrets;
use crate::models::ModelRegistry;
use crate::store::Store;

/// Opens a document, so that a later export knows that it may replace it.
const MARK: &str = "<!-- A session exported by pi -->\n";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Every entry of every branch, as upstream reads them.
    Jsonl,
    /// The current branch, from its start.
    #[serde(alias = "md")]
    Markdown,
    /// The same, as one page.
    #[serde(alias = "htm")]
    Html,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Export {
    pub id: String,
    pub format: Format,
    pub content: String,
    #[serde(skip)]
    pub notices: Vec<String>,
}

impl std::str::FromStr for Format {
    type Err = &'static str;

    /// A format's name, or a file's extension.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(Value::from(text.to_lowercase())).map_err(|_| "the formats are jsonl, markdown and html")
    }
}

/// The session that `wanted` means, or this folder's latest, with the keys that pi knows of masked.
pub async fn export(config: &Config, wanted: Option<&str>, format: Format) -> Result<Export, Error> {
    let (folders, secrets) = (&config.folders, Arc::new(Secrets::for_export()));
    let mut registry = ModelRegistry::load(config)?;
    registry.report_secrets_to(secrets.clone());
    let unmasked = registry.report_printed_secrets().await;
    let wanted = match wanted {
        Some(wanted) => wanted.into(),
        None => ProjectSessions::survey(folders, &Store::open(&folders.state())?)?
            .latest()?
            .ok_or_else(|| Error::usage("this folder has no session", "name one from `pi sessions list --all`"))?,
    };
    with_session(folders, &wanted, |project, id| {
        let mut header = project.header(id)?;
        // This tells an export from upstream's own file, which is never replaced.
        header["exported"] = true.into();
        let (mut lines, mut tree) = (format!("{header}\n"), Tree::default());
        let notices = project.read(id, 0, |body, _| {
            let unreadable = |error| project.store.unreadable(error);
            let mut body = ai::json::parse(body).map_err(unreadable)?;
            secrets.mask_json(&mut body);
            match format {
                Format::Jsonl => lines += &format!("{}\n", for_upstream(body)),
                _ => _ = tree.insert(Entry::deserialize(body).map_err(unreadable)?),
            }
            Ok(())
        })?;
        let content = match format {
            Format::Jsonl => lines,
            Format::Markdown => format!("{MARK}{}", markdown::render(&Transcript::new(&header, &tree))),
            Format::Html => format!("{MARK}{}", html::render(&Transcript::new(&header, &tree))),
        };
        Ok(Export { id: id.into(), format, content, notices: [&unmasked[..], &notices].concat() })
    })
}

/// Upstream has no preambles. As an extension's record, one keeps its place in the chain of parents.
fn for_upstream(entry: Value) -> Value {
    if entry["type"] != "preamble" {
        return entry;
    }
    json!({
        "type": "custom", "customType": "preamble", "data": {"system": entry["system"], "tools": entry["tools"]},
        "id": entry["id"], "parentId": entry["parentId"], "timestamp": entry["timestamp"],
    })
}

impl Export {
    /// Writes a file that only the user can read. It replaces nothing but an exported document, or JSONL that it
    /// extends: upstream may have gone on in any other.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let is_outdated = |old: String| old.starts_with(MARK) || self.content.starts_with(&old);
        if path.symlink_metadata().is_ok_and(|old| !old.is_file() || !fs::read_to_string(path).is_ok_and(is_outdated)) {
            let message = format!("{} exists, and holds something other than an earlier export", path.display());
            return Err(Error::usage(message, "choose another name, or remove it"));
        }
        Draft::of(path, self.content.as_bytes()).and_then(Draft::commit).map_err(|error| Error::unwritable(path, error))
    }
}
