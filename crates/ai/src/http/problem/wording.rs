//! Gives a problem its sentence and its next step, which depend on whom the request was for.

use crate::account::Account;
use crate::catalog;
use crate::failure::{Failure, FailureKind};
use crate::http::Problem;
use crate::request::Target;

const MAX_DETAIL_CHARS: usize = 400;
const OTHER_MODEL: &str = "pick another model with --model";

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
        Failure { kind: self.kind, message, hint: self.hint.map_or(hint, Into::into), retry_after: self.retry_after }
    }

    /// What happened and what to do, where a cloud or a login has more to say than [`Self::for_kind`].
    fn for_account(&self, Target { model, credentials, .. }: &Target) -> Option<(String, String)> {
        let refused = |what: &str| format!("refused the {what} in {}", credentials.source);
        Some(match (self.kind, &credentials.account) {
            (FailureKind::Auth, Account::Aws { keys: Some(_), .. }) => (
                refused("keys"),
                format!("check that they are current, and allow bedrock:InvokeModelWithResponseStream on {}", model.id),
            ),
            (FailureKind::Auth, Account::Vertex(Some(_))) => (
                refused("credentials"),
                "check that the project has the Vertex AI API enabled, and the account the role roles/aiplatform.user"
                    .into(),
            ),
            (FailureKind::Auth, Account::ChatGpt) => {
                (refused("ChatGPT login"), format!("run `pi auth login {}` to sign in again", model.provider))
            }
            (FailureKind::Quota, Account::ChatGpt) => (
                "reports that the ChatGPT plan's allowance is used up".into(),
                format!("see https://chatgpt.com/settings/usage, or {OTHER_MODEL}"),
            ),
            // A wrong key is a 401.
            (FailureKind::Auth, Account::Azure { .. }) if self.status == Some(403) => (
                "denies access to the resource".into(),
                "in the Azure portal, check that its Networking page admits this machine, and that it takes API keys"
                    .into(),
            ),
            (FailureKind::Refused, account @ Account::Azure { .. }) if self.status == Some(404) => (
                format!("has no deployment named {}", account.model_name(model)),
                format!("check the address, or set AZURE_OPENAI_DEPLOYMENT_NAME_MAP={}=NAME", model.id),
            ),
            _ => return None,
        })
    }

    fn for_kind(&self, Target { model, credentials, .. }: &Target) -> (String, String) {
        match self.kind {
            FailureKind::Auth => (
                match credentials.key {
                    Some(_) => format!("refused the key in {}", credentials.source),
                    None => "wants a key".into(),
                },
                format!("run `pi auth login {}`, or {OTHER_MODEL}", model.provider),
            ),
            FailureKind::Quota => (
                "reports that the quota is used up".into(),
                format!("add credit or raise the spending limit, or {OTHER_MODEL}"),
            ),
            FailureKind::Throttle => ("is limiting requests".into(), format!("wait and try again, or {OTHER_MODEL}")),
            FailureKind::Overflow => (
                format!("cannot fit the conversation into the context window of {}", model.id),
                "shorten the prompt or the instructions, or pick a model with a larger window with --model".into(),
            ),
            FailureKind::OverAllowance => (
                "allows fewer tokens a minute than this request has".into(),
                format!("shorten the prompt, raise that limit, or {OTHER_MODEL}"),
            ),
            FailureKind::Transient => ("failed to answer".into(), format!("try again, or {OTHER_MODEL}")),
            FailureKind::StaleReasoning => ("refused its earlier reasoning".into(), "try again with -c".into()),
            FailureKind::RejectedImage => ("refused an image".into(), "try again with -c".into()),
            FailureKind::Refused => (
                "refused the request".into(),
                format!("check the id, `api` and `baseUrl` of {model}, or {OTHER_MODEL}"),
            ),
        }
    }
}

fn one_line(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_DETAIL_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
