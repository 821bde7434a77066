//! Gives a problem its sentence and its next step, which depend on whom the request was for.

use crate::account::Account;
use crate::catalog;
use crate::failure::{Failure, FailureKind};
use crate::hint::Hint;
use crate::http::Problem;
use crate::request::Target;

const MAX_DETAIL_CHARS: usize = 400;

impl Problem {
    pub(crate) fn into_failure(mut self, target: &Target) -> Failure {
        let (model, credentials) = (&target.model, &target.credentials);
        if model.compat.empty_error_is_overflow && self.status == Some(400) && self.detail.is_empty() {
            self.kind = FailureKind::Overflow;
        }
        let (what, hint) = self.for_account(target).unwrap_or_else(|| self.for_kind(target));
        // Masking comes first, since a key that was cut short could no longer be found.
        let detail = one_line(&credentials.mask(&self.detail));
        let evidence = match (self.status, detail.is_empty()) {
            (Some(status), false) => format!(" ({status}: {detail})"),
            (Some(status), true) => format!(" ({status})"),
            (None, false) => format!(" ({detail})"),
            (None, true) => String::new(),
        };
        let message = format!("{} {}{evidence}", catalog::display_name(&model.provider), self.what.unwrap_or(what));
        Failure { kind: self.kind, message, hint: self.hint.unwrap_or(hint), retry_after: self.retry_after }
    }

    /// What happened and what to do, where a cloud or a login has more to say than [`Self::for_kind`].
    fn for_account(&self, Target { model, credentials, .. }: &Target) -> Option<(String, Hint)> {
        let refused = |what: &str| format!("refused the {what} in {}", credentials.source);
        Some(match (self.kind, &credentials.account) {
            (FailureKind::Auth, Account::Aws { keys: Some(_), .. }) => (
                refused("keys"),
                format!("check that they are current, and allow bedrock:InvokeModelWithResponseStream on {}", model.id)
                    .into(),
            ),
            (FailureKind::Auth, Account::Vertex(Some(_))) => (
                refused("credentials"),
                "check that the project has the Vertex AI API enabled, and the account the role roles/aiplatform.user"
                    .into(),
            ),
            (FailureKind::Auth, Account::ChatGpt) => (refused("ChatGPT login"), Hint::log_in_again(&model.provider)),
            (FailureKind::Quota, Account::ChatGpt) => (
                "reports that the ChatGPT plan's allowance is used up".into(),
                or_other_model("see https://chatgpt.com/settings/usage"),
            ),
            // A wrong key is a 401.
            (FailureKind::Auth, Account::Azure { .. }) if self.status == Some(403) => (
                "denies access to the resource".into(),
                "in the Azure portal, check that its Networking page admits this machine, and that it takes API keys"
                    .into(),
            ),
            (FailureKind::Refused, account @ Account::Azure { .. }) if self.status == Some(404) => (
                format!("has no deployment named {}", account.model_name(model)),
                format!("check the address, or set AZURE_OPENAI_DEPLOYMENT_NAME_MAP={}=NAME", model.id).into(),
            ),
            _ => return None,
        })
    }

    fn for_kind(&self, Target { model, credentials, .. }: &Target) -> (String, Hint) {
        match self.kind {
            FailureKind::Auth => (
                match credentials.key {
                    Some(_) => format!("refused the key in {}", credentials.source),
                    None => "wants a key".into(),
                },
                or_other_model(Hint::log_in(&model.provider)),
            ),
            FailureKind::Quota => {
                ("reports that the quota is used up".into(), or_other_model("add credit or raise the spending limit"))
            }
            FailureKind::Throttle => ("is limiting requests".into(), or_other_model("wait and try again")),
            FailureKind::Overflow => (
                format!("cannot fit the conversation into the context window of {}", model.id),
                Hint::pick("a model with a larger window").after("shorten the prompt or the instructions, or "),
            ),
            FailureKind::OverAllowance => (
                "allows fewer tokens a minute than this request has".into(),
                or_other_model("shorten the prompt, raise that limit"),
            ),
            FailureKind::Transient => ("failed to answer".into(), or_other_model("try again")),
            FailureKind::StaleReasoning => ("refused its earlier reasoning".into(), Hint::resume("try again")),
            FailureKind::RejectedImage => ("refused an image".into(), Hint::resume("try again")),
            FailureKind::Refused => {
                ("refused the request".into(), or_other_model(format!("check the id, `api` and `baseUrl` of {model}")))
            }
        }
    }
}

pub(super) fn or_other_model(first: impl Into<Hint>) -> Hint {
    first.into().then(", or ").then(Hint::pick("another model"))
}

fn one_line(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_DETAIL_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
