//! Keeps a login current. A refresh token works once, and its successor exists only in the answer, so one refresh
//! runs at a time, in a process of its own that outlives an interrupted or killed pi.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use ai::Hint;
use ai::account::Account;
use ai::auth::Credentials;
use serde_json::{Value, json};

use crate::config::{Folders, jsonc};
use crate::disk::Lock;
use crate::error::{Error, ErrorKind};
use crate::models::auth_file::{self, StoredKey};
use crate::models::login::chatgpt;
use crate::models::{ModelRegistry, tokens};

/// For another process's refresh, and then ours.
const PATIENCE: Duration = tokens::TIMEOUT.saturating_mul(3);

impl ModelRegistry {
    pub(in crate::models) async fn refreshed_login(&self, provider: &str) -> Result<Credentials, Error> {
        let mut login = self.stored_login(provider)?;
        if is_due(&login, Duration::ZERO) {
            let outcome = Box::pin(refresh_apart(&self.folders, &["auth", "refresh", provider], provider)).await;
            login = self.stored_login(provider)?;
            // A token is due before it expires, and serves meanwhile if the server is down.
            if is_due(&login, tokens::EARLY) {
                outcome?;
            }
        }
        Ok(Credentials {
            key: login.access,
            source: "auth.json".into(),
            account: Account::ChatGpt,
            ..Credentials::default()
        })
    }

    /// The work of `pi auth refresh`. It blocks while another refresh runs. Returns that command's report.
    pub async fn refresh_login(&self, provider: &str) -> Value {
        report(self.refresh_under_lock(provider).await)
    }

    async fn refresh_under_lock(&self, provider: &str) -> Result<(), Error> {
        let path = auth_file::path(&self.folders);
        let _lock = lock_beside(&path)?;
        let login = self.stored_login(provider)?;
        if !is_due(&login, Duration::ZERO) {
            return Ok(());
        }
        let (Some(client), Some(spent)) = (&login.client_id, &login.refresh) else {
            return Err(Error::no_key(format!("the login for {provider} has expired"), Hint::log_in_again(provider)));
        };
        let save = saver(&path, provider, "/refresh", spent)?;
        save(chatgpt::refresh(&self.transport, provider, client, spent).await?)
    }

    /// Read anew each time, since any process may have refreshed it.
    fn stored_login(&self, provider: &str) -> Result<StoredKey, Error> {
        let login = auth_file::read(&self.folders)?.remove(provider).filter(|login| login.access.is_some());
        let login = login.ok_or_else(|| {
            Error::no_key(format!("the login for {provider} was removed"), Hint::log_in_again(provider))
        })?;
        login.access.iter().chain(&login.refresh).for_each(|token| self.secrets.add(token));
        Ok(login)
    }
}

/// Runs the subcommand in `words`, which refreshes a login and prints a [`report`].
pub(crate) async fn refresh_apart(folders: &Folders, words: &[&str], name: &str) -> Result<(), Error> {
    let failed = |cause: &str| Error::failed(format!("the login for {name} was not refreshed: {cause}"), "try again");
    let mut command = tokio::process::Command::new(&folders.program);
    command.args(words).env("PI_CODING_AGENT_DIR", &folders.agent).current_dir("/");
    let output = tokio::time::timeout(PATIENCE, command.stdin(Stdio::null()).process_group(0).output()).await;
    let output = output.map_err(|_| failed("it took too long"))?.map_err(|error| failed(&error.to_string()))?;
    let report: Value =
        serde_json::from_slice(&output.stdout).map_err(|_| failed(String::from_utf8_lossy(&output.stderr).trim()))?;
    let usual = report["hint"].as_str().unwrap_or_default();
    let hint = Hint::new(usual, report["hintOnScreen"].as_str().unwrap_or(usual));
    match report["message"].as_str() {
        None => Ok(()),
        Some(message) if report["isRefusal"] == true => Err(Error::no_key(message, hint)),
        Some(message) => Err(Error::failed(message, hint)),
    }
}

pub(crate) fn report(outcome: Result<(), Error>) -> Value {
    match outcome {
        Ok(()) => json!({}),
        Err(Error { kind, message, hint }) => json!({
            "message": message, "hint": hint.usual, "hintOnScreen": hint.on_screen, "isRefusal": kind == ErrorKind::NoKey,
        }),
    }
}

/// Beside the real file, which several agent folders may link to. It blocks while another refresh runs.
pub(crate) fn lock_beside(path: &Path) -> Result<Lock, Error> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into()).with_file_name(".refresh.lock");
    Lock::wait_for(&path).map_err(|error| Error::unwritable(&path, error))
}

/// Merges changes into the entry under `key`, as long as that has the `spent` refresh token at `pointer`.
pub(crate) fn saver(
    path: &Path,
    key: &str,
    pointer: &str,
    spent: &str,
) -> Result<impl Fn(Value) -> Result<(), Error>, Error> {
    let save = move |changed: Value| {
        let change = |entry: Option<&Value>| {
            // A logout or a new login in the meantime stands.
            let mut entry = entry?.clone();
            if entry.pointer(pointer).is_some_and(|token| token == spent) {
                ai::json::merge(&mut entry, changed);
            }
            Some(entry)
        };
        jsonc::update(path, key, change).map(drop)
    };
    // If the file cannot be saved, that is found out while the token is still unspent.
    save(json!({})).map(|()| save)
}

fn is_due(login: &StoredKey, grace: Duration) -> bool {
    login.expires.is_none_or(|expires| expires + grace.as_millis() as f64 <= ai::now_ms() as f64)
}
