//! Credentials: how they are written in configuration, sent, and kept out of messages.

use std::collections::BTreeMap;
use std::fmt;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::sync::Mutex;

use crate::account::Account;

/// Any key of this length is masked.
pub const MIN_SECRET_LENGTH: usize = 12;
const MIN_MIXED_SECRET_LENGTH: usize = 8;
pub const MASK: &str = "[masked]";
/// Long enough to unlock a password manager.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// A secret manager is asked once in a process's life.
static COMMAND_OUTPUT: Mutex<BTreeMap<String, String>> = Mutex::const_new(BTreeMap::new());

/// Everything that authenticates a request for one model.
#[derive(Clone, Default, PartialEq)]
pub struct Credentials {
    pub key: Option<String>,
    /// Send the key as a bearer token, also on wires that have a header of their own for it.
    pub bearer: bool,
    /// Where the key came from, as a user would look for it: a variable, a file or a flag.
    pub source: String,
    pub headers: Vec<(String, String)>,
    pub account: Account,
}

impl Credentials {
    /// The key as a header's name and value: in the one that is `wanted`, else as a bearer token.
    pub fn key_header(&self, wanted: Option<&str>) -> Option<(String, String)> {
        let key = self.key.as_ref()?;
        Some(match wanted.filter(|_| !self.bearer) {
            Some(name) => (name.into(), key.clone()),
            None => ("authorization".into(), format!("Bearer {key}")),
        })
    }

    pub fn mask(&self, text: &str) -> String {
        let header_secrets = self.headers.iter().filter_map(|(_, value)| value.rsplit(' ').next());
        mask(text, self.key.as_deref().into_iter().chain(header_secrets).chain(self.account.secrets()))
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Credentials").field("source", &self.source).finish_non_exhaustive()
    }
}

/// A short key is a placeholder such as `lm-studio`, unless it mixes letters and digits. Masking one of those would
/// garble ordinary words.
pub fn is_secret(key: &str) -> bool {
    let is_mixed = key.contains(char::is_alphabetic) && key.contains(char::is_numeric);
    key.len() >= if is_mixed { MIN_MIXED_SECRET_LENGTH } else { MIN_SECRET_LENGTH }
}

pub fn mask<'a>(text: &str, secrets: impl IntoIterator<Item = &'a str>) -> String {
    let secrets = secrets.into_iter().filter(|secret| is_secret(secret));
    secrets.fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
}

/// The value of a variable that is set and not blank.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Whether a configured value has all that it needs, short of running its command.
pub fn is_resolvable(value: &str) -> bool {
    value.starts_with('!') || interpolate(value).is_ok()
}

/// Resolves a configured value: the output of `!command`, or text with `$VAR` and `${VAR}` filled in.
/// `$$` and `$!` stand for `$` and `!`. The error completes the sentence "it cannot be used because …".
pub async fn resolve(value: &str) -> Result<String, String> {
    let Some(command) = value.strip_prefix('!') else { return interpolate(value.trim()) };
    let mut known = COMMAND_OUTPUT.lock().await;
    if !known.contains_key(command) {
        known.insert(command.into(), run(command).await?);
    }
    Ok(known[command].clone())
}

/// The environment variables that a configured value names.
pub fn variables_in(value: &str) -> Vec<String> {
    let mut names = Vec::new();
    _ = fill(value, |name| {
        names.push(name.to_owned());
        Some(String::new())
    });
    names
}

/// A configured value that is no command, with its variables filled in.
pub fn interpolate(value: &str) -> Result<String, String> {
    fill(value, variable)
}

fn fill(mut rest: &str, mut variable: impl FnMut(&str) -> Option<String>) -> Result<String, String> {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('$') {
        text.push_str(before);
        let (name, tail) = after.strip_prefix('{').and_then(|braced| braced.split_once('}')).unwrap_or_else(|| {
            after.split_at(after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len()))
        });
        rest = if after.starts_with(['$', '!']) {
            text.push_str(&after[..1]);
            &after[1..]
        } else if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            text.push_str(&variable(name).ok_or_else(|| format!("the variable {name} is not set"))?);
            tail
        } else {
            text.push('$');
            after
        };
    }
    Ok(text + rest)
}

/// What a command prints. The error is worded as that of [`resolve`].
pub async fn run(command: &str) -> Result<String, String> {
    let printed = tokio::time::timeout(COMMAND_TIMEOUT, output_of(command)).await;
    let printed = printed.map_err(|_| format!("its command took over {} s", COMMAND_TIMEOUT.as_secs()))??;
    match String::from_utf8_lossy(&printed).trim() {
        "" => Err("its command printed nothing".into()),
        secret => Ok(secret.into()),
    }
}

async fn output_of(command: &str) -> Result<Vec<u8>, String> {
    let mut shell = tokio::process::Command::new("/bin/sh");
    // Its stderr is the user's: that is where a secret manager explains itself.
    shell.args(["-c", command]).stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
    let mut child = shell.spawn().map_err(|error| format!("its command did not start ({error})"))?;
    let failed = |cause: &dyn fmt::Display| format!("its command failed ({cause})");
    let (mut stdout, mut printed) = (child.stdout.take().expect("it is piped").take(MAX_OUTPUT_BYTES), Vec::new());
    stdout.read_to_end(&mut printed).await.map_err(|error| failed(&error))?;
    if stdout.limit() == 0 {
        return Err(format!("its command printed {} MiB or more", MAX_OUTPUT_BYTES >> 20));
    }
    let status = child.wait().await.map_err(|error| failed(&error))?;
    if status.success() { Ok(printed) } else { Err(failed(&status)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_and_escapes_are_filled_in() {
        let name = env!("CARGO_PKG_NAME");
        assert_eq!(
            interpolate("$CARGO_PKG_NAME/${CARGO_PKG_NAME}x $$a $!b 5$ $1"),
            Ok(format!("{name}/{name}x $a !b 5$ $1"))
        );
        assert_eq!(interpolate("$NO_SUCH_VARIABLE"), Err("the variable NO_SUCH_VARIABLE is not set".into()));
    }

    #[tokio::test]
    async fn a_command_that_prints_without_end_is_given_up() {
        assert_eq!(run("exec yes").await, Err("its command printed 1 MiB or more".into()));
    }

    #[test]
    fn placeholders_are_not_masked() {
        assert_eq!(mask("start ollama with sk-0123456789", ["ollama", "sk-0123456789"]), "start ollama with [masked]");
        assert_eq!(
            mask("lm-studio 12345678 dummy-123", ["lm-studio", "12345678", "dummy-123"]),
            "lm-studio 12345678 [masked]"
        );
    }
}
