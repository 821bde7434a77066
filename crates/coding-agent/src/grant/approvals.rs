//! Asking the user for what the grant does not cover, and remembering the answers.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use reqwest::Url;
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::api::{Answer, ApprovalRequest, Question, Reach, Rule};
use crate::commands;
use crate::config::SandboxSettings;
use crate::error::Error;
use crate::grant::Review;

/// From tools to the session that runs them.
#[derive(Debug)]
pub(crate) enum Appeal {
    Ask(ApprovalRequest, oneshot::Sender<Answer>),
    Inquire(Question, oneshot::Sender<String>),
    /// A worker's call, for its root's extensions.
    Review(Box<Review>, oneshot::Sender<Result<Review, String>>),
    /// Something that the user should know, and that needs no answer.
    Tell(String),
}

/// The default has no session behind it, so it answers no.
#[derive(Debug, Clone, Default)]
pub struct Approvals {
    rules: Arc<RwLock<Vec<Rule>>>,
    /// A worker's root's.
    inherited: Arc<RwLock<Vec<Rule>>>,
    /// Whether it may write less than its root, and so inherits no rule that would let it write more.
    is_narrower: bool,
    session: Option<mpsc::UnboundedSender<Appeal>>,
    /// Held while a request waits, because its answer may settle the next one too.
    floor: Arc<Mutex<()>>,
}

impl Approvals {
    pub(crate) fn new(session: mpsc::UnboundedSender<Appeal>) -> Self {
        Self { session: Some(session), ..Self::default() }
    }

    pub(crate) fn remember(&self, rules: impl IntoIterator<Item = Rule>) {
        self.rules.write().unwrap_or_else(PoisonError::into_inner).extend(rules);
    }

    pub(super) fn rules(&self) -> Vec<Rule> {
        self.select(|rule| Some(rule.clone()))
    }

    pub(super) fn inherit(&mut self, root: &Self, is_narrower: bool) {
        (self.inherited, self.is_narrower) = (root.rules.clone(), is_narrower);
    }

    pub(crate) fn has(&self, is_wanted: impl Fn(&Rule) -> bool) -> bool {
        !self.select(|rule| is_wanted(rule).then_some(())).is_empty()
    }

    fn select<T>(&self, pick: impl Fn(&Rule) -> Option<T>) -> Vec<T> {
        let [own, inherited] =
            [&self.rules, &self.inherited].map(|rules| rules.read().unwrap_or_else(PoisonError::into_inner));
        let widens = |rule: &Rule| matches!(rule, Rule::Write { .. } | Rule::Command { reach: Reach::Full, .. });
        own.iter().chain(inherited.iter().filter(|rule| !(self.is_narrower && widens(rule)))).filter_map(pick).collect()
    }

    pub(crate) fn allow_reading(&self, path: &Path) -> bool {
        self.has(|rule| matches!(rule, Rule::Read { path: allowed } if path.starts_with(allowed)))
    }

    pub(crate) fn allow_host(&self, host: &str) -> bool {
        let covers = |allowed: &str| allowed.strip_prefix('*').map_or(allowed == host, |end| host.ends_with(end));
        self.has(|rule| matches!(rule, Rule::Host { host } if covers(host)))
    }

    /// The patterns of commands that may go at least this far.
    pub(crate) fn commands(&self, reach: Reach) -> Vec<String> {
        self.select(|rule| match rule {
            Rule::Command { pattern, reach: allowed } if *allowed >= reach => Some(pattern.clone()),
            _ => None,
        })
    }

    /// The error is what the model is told.
    pub(crate) async fn ask(&self, request: ApprovalRequest, cancel: &CancellationToken) -> Result<(), String> {
        let (reason, flag) = (request.reason.clone(), request.flag.clone());
        let answer = async {
            let _floor = self.floor.lock().await;
            if !request.rules.is_empty() && request.rules.iter().all(|rule| self.has(|known| known == rule)) {
                return Ok(Answer::Once);
            }
            let (reply, answer) = oneshot::channel();
            self.appeal(Appeal::Ask(request, reply));
            answer.await
        };
        match cancel.run_until_cancelled(answer).await {
            Some(Ok(Answer::Once | Answer::Session | Answer::Always)) => Ok(()),
            Some(Ok(Answer::No { reason })) if reason.trim().is_empty() => {
                Err("Denied by the user. Do not try to get around that.".into())
            }
            Some(Ok(Answer::No { reason })) => Err(format!("Denied by the user, who says: {reason}")),
            Some(Err(_)) => Err(format!(
                "Denied: this needs approval, and nobody is here to give it. {reason} Go on without it, and say that `{flag}` would allow it."
            )),
            None => Err("Cancelled while waiting for approval.".into()),
        }
    }

    pub(crate) async fn inquire(&self, question: Question) -> Option<String> {
        let _floor = self.floor.lock().await;
        let (reply, answer) = oneshot::channel();
        self.appeal(Appeal::Inquire(question, reply));
        answer.await.ok()
    }

    pub(crate) async fn review(&self, review: Review) -> Result<Review, String> {
        let (reply, verdict) = oneshot::channel();
        self.appeal(Appeal::Review(review.into(), reply));
        verdict.await.unwrap_or_else(|_| Err("the root's extensions could not be asked".into()))
    }

    pub(crate) fn tell(&self, notice: String) {
        self.appeal(Appeal::Tell(notice));
    }

    fn appeal(&self, appeal: Appeal) {
        if let Some(session) = &self.session {
            _ = session.send(appeal);
        }
    }
}

/// A flag and its value, as they would be typed.
pub(crate) fn flag(name: &str, value: &str) -> String {
    let joint = if value.starts_with('-') { '=' } else { ' ' };
    format!("{name}{joint}{}", shlex::try_quote(value).unwrap_or_default())
}

/// What the settings and flags approve in advance. The paths are those of `sandbox`, resolved.
pub(super) fn standing_rules(
    sandbox: &SandboxSettings,
    readable: &[PathBuf],
    writable: &[PathBuf],
) -> Result<Vec<Rule>, Error> {
    let reads = readable.iter().map(|path| Ok(Rule::Read { path: path.clone() }));
    // A file that is named is writable even inside a protected folder.
    let writes = writable.iter().map(|path| Ok(Rule::Write { path: path.clone() }));
    let hosts = sandbox.hosts.iter().map(|host| host_rule(host));
    let commands = sandbox.commands.iter().map(|pattern| command_rule(pattern));
    reads.chain(writes).chain(hosts).chain(commands).collect()
}

/// People paste whole addresses, so only the host is kept, spelt as in a parsed URL.
fn host_rule(given: &str) -> Result<Rule, Error> {
    let address = given.split_once("://").map_or(given, |(_, rest)| rest);
    let url = Url::parse(&format!("http://{address}")).ok();
    let is_valid = |host: &&str| *host == "*" || !host.trim_start_matches("*.").contains(['*', ',']);
    let host = url.as_ref().and_then(Url::host_str).filter(is_valid);
    host.map(|host| Rule::Host { host: host.into() }).ok_or_else(|| {
        Error::usage(format!("`{given}` is not a host"), "give one at a time, as in docs.rs or '*.python.org'")
    })
}

fn command_rule(pattern: &str) -> Result<Rule, Error> {
    commands::is_rule(pattern).then(|| Rule::Command { pattern: pattern.into(), reach: Reach::Full }).ok_or_else(|| {
        let hint = "give the words of one command, and a separate last * for any more, as in 'git push *'";
        Error::usage(format!("`{pattern}` is not a command rule"), hint)
    })
}
