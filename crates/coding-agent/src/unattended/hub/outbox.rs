//! Holds what is for the hub, one file each, until the hub has it.

use std::fs::{self, File};
use std::path::PathBuf;

use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Hub;
use crate::config::files;
use crate::error::Error;

/// The hub has it already.
const KNOWN: StatusCode = StatusCode::CONFLICT;
/// It would never be taken, and must not hold up the rest.
const REFUSED: [StatusCode; 4] =
    [StatusCode::BAD_REQUEST, StatusCode::GONE, StatusCode::PAYLOAD_TOO_LARGE, StatusCode::UNPROCESSABLE_ENTITY];

#[derive(Serialize, Deserialize)]
pub(super) struct Dispatch {
    /// The task that it closes. Otherwise it is an event.
    pub closes: Option<String>,
    pub body: Value,
}

impl Hub {
    pub(super) fn queue(&self, mut dispatch: Dispatch) -> Result<(), Error> {
        let ending = format!("-{}.json", dispatch.body["idempotency_key"].as_str().unwrap_or_default());
        if self.waiting().iter().any(|path| path.to_string_lossy().ends_with(&ending)) {
            return Ok(());
        }
        self.secrets.mask_json(&mut dispatch.body);
        files::store(&self.outbox().join(format!("{:020}{ending}", jiff::Timestamp::now().as_microsecond())), &dispatch)
    }

    /// Sends all that waits, oldest first. Once that has failed, it tries again only if it `must`. Returns what the
    /// operator should know.
    pub(in crate::unattended) async fn flush(&self, must: bool) -> Option<String> {
        let outbox = self.outbox();
        // Another pi may be sending them.
        let _lock =
            File::open(&outbox).ok().filter(|folder| (must || !self.is_down.get()) && folder.try_lock().is_ok())?;
        let mut notice = None;
        for path in self.waiting() {
            match self.deliver(&path).await {
                Ok(true) => _ = fs::remove_file(path),
                Ok(false) => {
                    _ = fs::rename(&path, path.with_extension("refused"));
                    notice = Some(format!(
                        "the hub refused an event, which is kept as {}",
                        path.with_extension("refused").display()
                    ));
                }
                Err(error) => {
                    let count = self.waiting().len();
                    return (!self.is_down.replace(true) || must)
                        .then(|| format!("{error}; {count} events wait in {}", outbox.display()));
                }
            }
        }
        self.is_down.set(false);
        notice
    }

    /// Whether the hub took it.
    async fn deliver(&self, path: &std::path::Path) -> Result<bool, Error> {
        let Ok(Some(Dispatch { closes, body })) = files::load(path) else { return Ok(false) };
        let routes = &self.settings.routes;
        let url =
            self.url(&closes.map_or(routes.events.clone(), |id| routes.close_task.replace("{id}", &escaped(&id))))?;
        let (status, _) = self.call(Method::POST, url, Some(&body), &[&REFUSED[..], &[KNOWN]].concat()).await?;
        Ok(!REFUSED.contains(&status))
    }

    fn waiting(&self) -> Vec<PathBuf> {
        let entries = self.outbox().read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut paths: Vec<_> =
            entries.filter(|path| path.extension().is_some_and(|ending| ending == "json")).collect();
        paths.sort();
        paths
    }

    fn outbox(&self) -> PathBuf {
        self.folders.agent.join("runs/outbox")
    }
}

fn escaped(id: &str) -> String {
    const UNRESERVED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    percent_encoding::utf8_percent_encode(id, UNRESERVED).to_string()
}
