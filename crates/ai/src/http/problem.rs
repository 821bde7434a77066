//! Classes what went wrong with a request, then words it for the user.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::account::Account;
use crate::catalog;
use crate::failure::{Failure, FailureKind};
use crate::json;
use crate::request::Target;

const MAX_DETAIL_CHARS: usize = 400;

const QUOTA_MARKS: [&str; 9] = [
    "billing_error",
    "insufficient_quota",
    "credit_balance_exhausted",
    "_spend_limit_exceeded",
    "_usage_limit_exceeded",
    "enforced_spend_limit_reached",
    "reached your specified",
    "credit balance is too low",
    // In the id of a Gemini quota. Its limits per minute speak of quota and billing too, so those words prove nothing.
    "perday",
];

const OVERFLOW_MARKS: [&str; 26] = [
    "prompt is too long",
    "prompt too long",
    "request_too_large",
    "input is too long for requested model",
    "context_length_exceeded",
    "exceeds the context window",
    "maximum context length",
    "input token count",
    "maximum prompt length is",
    "reduce the length of the messages",
    "exceeded model token limit",
    "exceeds the available context size",
    "exceed_context_size_error",
    "greater than the context length",
    "exceed context limit",
    "longer than the maximum model length",
    "loaded with context length of only",
    "is longer than the model's context length",
    "maximum allowed input length",
    "range of input length should be",
    "context window exceeded",
    "context_window_exceeded",
    "context window exceeds limit",
    "context length exceeded",
    "prompt exceeds max length",
    "decoded body exceeds",
];

/// A failure before it is worded: "{provider} {what} ({detail})".
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Problem {
    pub kind: FailureKind,
    what: Option<String>,
    status: Option<u16>,
    detail: String,
    hint: Option<&'static str>,
    retry_after: Option<Duration>,
}

impl Problem {
    pub(crate) fn new(kind: FailureKind, what: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { kind, what: Some(what.into()), status: None, detail: detail.into(), hint: None, retry_after: None }
    }

    pub(crate) fn transient(what: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(FailureKind::Transient, what, detail)
    }

    /// The model, or a filter in front of it, would not answer.
    pub(crate) fn declined(reason: impl Into<String>) -> Self {
        Self::new(FailureKind::Refused, "declined to answer", reason)
            .with_hint("reword the request, or pick another model with --model")
    }

    pub(crate) fn saying(self, what: &str) -> Self {
        Self { what: Some(what.into()), ..self }
    }

    pub(crate) fn with_hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }

    pub(crate) fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let mut problem = Self::classify(Some(status), &json::parse(body).unwrap_or_else(|_| page_title(body).into()));
        problem.kind = match (header("x-should-retry"), problem.kind) {
            (Some("true"), FailureKind::Refused) => FailureKind::Transient,
            (Some("false"), FailureKind::Transient | FailureKind::Throttle) => FailureKind::Refused,
            (_, kind) => kind,
        };
        let until = |date| httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).ok();
        let asked = header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
        problem.retry_after = asked
            .or_else(|| header("retry-after").and_then(|value| seconds(value).or_else(|| until(value))))
            .or(problem.retry_after);
        problem
    }

    /// An error that arrived inside a successful response.
    pub(crate) fn from_event(error: &Value) -> Self {
        Self::classify(None, error)
    }

    fn classify(status: Option<u16>, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let code = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
        let status = status.or_else(|| code.filter(|code| (400..600).contains(code)).map(|code| code as u16));
        let text = body.to_string().to_lowercase();
        let has = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
        let names_an_input = matches!(status, None | Some(400 | 404 | 415 | 422 | 500));
        let kind = match status {
            Some(402) => FailureKind::Quota,
            _ if has(&QUOTA_MARKS) || code == Some(1308) => FailureKind::Quota,
            Some(429) => FailureKind::Throttle,
            None if has(&["rate_limit"]) => FailureKind::Throttle,
            Some(401 | 403) => FailureKind::Auth,
            _ if has(&["authentication_error", "permission_error", "api_key_invalid", "invalid_api_key"]) => {
                FailureKind::Auth
            }
            Some(413) => FailureKind::Overflow,
            _ if has(&OVERFLOW_MARKS) || code == Some(1261) => FailureKind::Overflow,
            _ if names_an_input
                && has(&["signature", "bound to a different", "encrypted_content", "encrypted content"]) =>
            {
                FailureKind::StaleReasoning
            }
            _ if names_an_input && has(&["image"]) => FailureKind::RejectedImage,
            _ => Self::kind_by_status(status, has(&["invalid_request", "invalid_prompt", "not_found"])),
        };
        let details = error["details"].as_array().into_iter().flatten();
        let retry_after =
            details.filter_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?)).next();
        let words = [error, &error["message"], &error["Message"], &error["detail"]].into_iter().find_map(Value::as_str);
        let mut detail = words.map_or_else(|| error.to_string(), Into::into);
        // A gateway's own message says only that the provider behind it failed.
        if let Some(relayed) = error["metadata"]["raw"].as_str() {
            detail = format!("{detail}: {relayed}");
        }
        Self { kind, what: None, status, detail, hint: None, retry_after }
    }

    fn kind_by_status(status: Option<u16>, blames_the_request: bool) -> FailureKind {
        match status {
            Some(408 | 409 | 500..) => FailureKind::Transient,
            None if !blames_the_request => FailureKind::Transient,
            _ => FailureKind::Refused,
        }
    }

    /// For an error that seemed to blame reasoning or an image, in a request that held none.
    pub(crate) fn without_remedy(self) -> Self {
        Self { kind: Self::kind_by_status(self.status, false), ..self }
    }

    pub(crate) fn into_failure(mut self, target: &Target) -> Failure {
        let (model, credentials) = (&target.model, &target.credentials);
        if model.compat.empty_error_is_overflow && self.status == Some(400) && self.detail.is_empty() {
            self.kind = FailureKind::Overflow;
        }
        let other_model = "pick another model with --model";
        let refused = |what: &str| format!("refused the {what} in {}", credentials.source);
        let (what, hint) = match self.kind {
            FailureKind::Auth if matches!(credentials.account, Account::Aws { keys: Some(_), .. }) => (
                refused("keys"),
                format!("check that they are current, and allow bedrock:InvokeModelWithResponseStream on {}", model.id),
            ),
            FailureKind::Auth if matches!(credentials.account, Account::Vertex(Some(_))) => (
                refused("credentials"),
                "check that the project has the Vertex AI API enabled, and the account the role roles/aiplatform.user"
                    .into(),
            ),
            FailureKind::Auth if credentials.account == Account::ChatGpt => {
                (refused("ChatGPT login"), format!("run `pi auth login {}` to sign in again", model.provider))
            }
            FailureKind::Quota if credentials.account == Account::ChatGpt => (
                "reports that the ChatGPT plan's allowance is used up".into(),
                format!("see https://chatgpt.com/settings/usage, or {other_model}"),
            ),
            FailureKind::Refused
                if self.status == Some(404) && matches!(credentials.account, Account::Azure { .. }) =>
            {
                (
                    format!("has no deployment named {}", credentials.account.model_name(model)),
                    format!("check the address, or set AZURE_OPENAI_DEPLOYMENT_NAME_MAP={}=NAME", model.id),
                )
            }
            FailureKind::Auth => (
                match credentials.key {
                    Some(_) => format!("refused the key in {}", credentials.source),
                    None => "wants a key".into(),
                },
                format!("run `pi auth login {}`, or {other_model}", model.provider),
            ),
            FailureKind::Quota => ("reports that the quota is used up".into(), format!("add credit, or {other_model}")),
            FailureKind::Throttle => ("is limiting requests".into(), format!("wait and try again, or {other_model}")),
            FailureKind::Overflow => (
                format!("cannot fit the conversation into the context window of {}", model.id),
                "shorten the prompt or the instructions, or pick a model with a larger window with --model".into(),
            ),
            FailureKind::Transient => ("failed to answer".into(), format!("try again, or {other_model}")),
            FailureKind::StaleReasoning => ("refused its earlier reasoning".into(), "try again with -c".into()),
            FailureKind::RejectedImage => ("refused an image".into(), "try again with -c".into()),
            FailureKind::Refused => (
                "refused the request".into(),
                format!("check the id, `api` and `baseUrl` of {model}, or {other_model}"),
            ),
        };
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
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// Proxies answer with whole web pages.
fn page_title(body: &str) -> &str {
    body.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")).map_or(body, |(title, _)| title)
}

fn one_line(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_DETAIL_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

#[cfg(test)]
mod tests {
    use FailureKind::*;

    use super::*;

    fn problem(status: u16, headers: &[(&'static str, &str)], body: &str) -> Problem {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        Problem::from_response(status, &headers, body)
    }

    #[test]
    fn errors_are_classed_by_status_and_body() {
        let per_minute =
            r#"[{"error":{"message":"You exceeded your quota, check billing","details":[{"quotaId":"PerMinute"}]}}]"#;
        for (status, body, kind) in [
            (402, "", Quota),
            (429, r#"{"error":{"message":"no","code":"insufficient_quota"}}"#, Quota),
            (429, r#"{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}"#, Quota),
            (429, r#"{"error":{"code":"1308","message":"limit"}}"#, Quota),
            (400, r#"{"error":{"message":"Your credit balance is too low"}}"#, Quota),
            (429, &per_minute.replace("PerMinute", "RequestsPerDay"), Quota),
            (429, per_minute, Throttle),
            (429, r#"{"error":{"message":"Too many tokens: maximum context length per minute"}}"#, Throttle),
            (400, r#"{"error":{"type":"exceed_context_size_error","message":"no"}}"#, Overflow),
            (400, r#"{"error":{"message":"Prompt is too long: 9 > 8"}}"#, Overflow),
            (413, "<html><title>Too large</title></html>", Overflow),
            (
                400,
                "The decoder prompt (length 9) is longer than the maximum model length of 8. Count image tokens.",
                Overflow,
            ),
            (400, r#"{"error":"However, the model is loaded with context length of only 4096 tokens"}"#, Overflow),
            (400, "The input (9 tokens) is longer than the model's context length (8 tokens).", Overflow),
            (400, "Range of input length should be [1, 129024]", Overflow),
            (400, "", Refused),
            (400, r#"{"error":{"message":"bad","details":[{"reason":"API_KEY_INVALID"}]}}"#, Auth),
            (400, r#"{"error":{"message":"Invalid `signature` in `thinking` block"}}"#, StaleReasoning),
            (400, r#"{"error":{"message":"Could not process image"}}"#, RejectedImage),
            (408, "", Transient),
            (529, "overloaded", Transient),
        ] {
            assert_eq!(problem(status, &[], body).kind, kind, "{status} {body}");
        }
    }

    #[test]
    fn the_server_decides_whether_to_retry() {
        assert_eq!(problem(500, &[("x-should-retry", "false")], "").kind, Refused);
        assert_eq!(problem(400, &[("x-should-retry", "true")], "").kind, Transient);
    }

    #[test]
    fn a_wait_is_read_in_every_form() {
        let wait = |headers: &[_], body| problem(429, headers, body).retry_after.map(|wait| wait.as_secs_f64());
        assert_eq!(wait(&[("retry-after-ms", "1500"), ("retry-after", "9")], ""), Some(1.5));
        assert_eq!(wait(&[("retry-after", "9")], ""), Some(9.0));
        assert_eq!(wait(&[], r#"{"error":{"details":[{"retryDelay":"36s"}]}}"#), Some(36.0));
        assert_eq!([wait(&[("retry-after", "soon")], ""), wait(&[("retry-after", "-1")], "")], [None, None]);
        assert!(wait(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")], "") > Some(1e6));
    }
}
