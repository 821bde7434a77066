//! Reads a provider's error: its kind, its own words, and the wait that it asks for.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::failure::FailureKind;
use crate::http::Problem;
use crate::json;

// A mark is looked for in the whole of an error, in lower case.
const QUOTA_MARKS: &[&str] = &[
    "billing_error",
    "insufficient_quota",
    "credit_balance_exhausted",
    "_spend_limit_exceeded",
    "_usage_limit_exceeded",
    "usagelimiterror",
    "enforced_spend_limit_reached",
    "reached your specified",
    "credit balance is too low",
    "payment_required",
    // In the id of a Gemini quota. Its limits per minute speak of quota and billing too, so those words prove nothing.
    "perday",
];

/// OpenRouter forbids a request, rather than ask for payment, once a key's or a workspace's own limit is reached.
const SPENDING_LIMIT_MARKS: &[&str] = &["key limit exceeded", "budget limit exceeded", "budget of $"];
/// It asks for payment when running requests merely hold the credit, which they soon give back.
const HELD_CREDIT_MARK: &str = "openrouter_in_flight_budget";

const OVERFLOW_MARKS: &[&str] = &[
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
    "but the configured context size is",
];

const AUTH_MARKS: &[&str] = &["authentication_error", "permission_error", "api_key_invalid", "invalid_api_key"];
const REASONING_MARKS: &[&str] = &["signature", "bound to a different", "encrypted_content", "encrypted content"];
/// A filter stopped the request. Each retry would count against the account again.
const POLICY_MARKS: &[&str] = &[
    "content_filter",
    "policy_violation",
    "bio_policy",
    "requires moderation",
    "request blocked:",
    r#""error_type":"refusal""#,
];
/// Of errors within a stream, which have no status, those that would only come again.
const REQUEST_MARKS: &[&str] = &["invalid_request", "invalid_prompt", "not_found", "data_residency_mismatch"];
/// OpenAI throttles a request that is larger than a whole minute's allowance, though no wait will let it through.
const OVER_ALLOWANCE_MARK: &str = "request too large";
const ZAI_QUOTA_CODE: u64 = 1308;
const ZAI_OVERFLOW_CODE: u64 = 1261;

impl Problem {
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

    /// For an error that seemed to blame reasoning or an image, in a request that held none.
    pub(crate) fn without_remedy(self) -> Self {
        Self { kind: kind_by_status(self.status), ..self }
    }

    fn classify(status: Option<u16>, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let code = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
        let status = status.or_else(|| code.filter(|code| (400..600).contains(code)).map(|code| code as u16));
        let text = body.to_string().to_lowercase();
        let has = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
        let may_blame_input = matches!(status, None | Some(400 | 404 | 415 | 422 | 500));
        let is_declined = matches!(status, None | Some(400 | 403)) && has(POLICY_MARKS);
        let kind = match status {
            _ if has(&[HELD_CREDIT_MARK]) => FailureKind::Throttle,
            Some(402) => FailureKind::Quota,
            Some(403) if has(SPENDING_LIMIT_MARKS) => FailureKind::Quota,
            _ if has(QUOTA_MARKS) || code == Some(ZAI_QUOTA_CODE) => FailureKind::Quota,
            Some(429) | None if has(&[OVER_ALLOWANCE_MARK]) => FailureKind::OverAllowance,
            Some(429) => FailureKind::Throttle,
            None if has(&["rate_limit"]) => FailureKind::Throttle,
            _ if is_declined && !has(&["image_content"]) => return Self { status, ..Self::declined(words_of(error)) },
            Some(401 | 403) => FailureKind::Auth,
            _ if has(AUTH_MARKS) => FailureKind::Auth,
            Some(413) => FailureKind::Overflow,
            _ if has(OVERFLOW_MARKS) || code == Some(ZAI_OVERFLOW_CODE) => FailureKind::Overflow,
            _ if may_blame_input && has(REASONING_MARKS) => FailureKind::StaleReasoning,
            _ if may_blame_input && has(&["image"]) => FailureKind::RejectedImage,
            None if has(REQUEST_MARKS) => FailureKind::Refused,
            _ => kind_by_status(status),
        };
        Self { kind, what: None, status, detail: words_of(error), hint: None, retry_after: retry_delay(error) }
    }
}

fn kind_by_status(status: Option<u16>) -> FailureKind {
    match status {
        Some(408 | 409 | 500..) | None => FailureKind::Transient,
        _ => FailureKind::Refused,
    }
}

fn words_of(error: &Value) -> String {
    let words =
        match [error, &error["message"], &error["Message"], &error["detail"]].into_iter().find_map(Value::as_str) {
            Some(words) => words.into(),
            None if error.is_null() => String::new(),
            None => error.to_string(),
        };
    match error["metadata"]["raw"].as_str() {
        // A gateway's own message says only that the provider behind it failed.
        Some(relayed) => format!("{words}: {relayed}"),
        None => words,
    }
}

/// Google asks for its wait in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    error["details"].as_array()?.iter().find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// Proxies answer with whole web pages.
fn page_title(body: &str) -> &str {
    body.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")).map_or(body, |(title, _)| title)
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
            (429, r#"{"error":{"type":"FreeUsageLimitError"}}"#, Quota),
            (429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 36278", OverAllowance),
            (403, r#"{"error":{"message":"m requires moderation on OpenAI. Your input was flagged"}}"#, Refused),
            (400, r#"{"error":{"code":"image_content_policy_violation"}}"#, RejectedImage),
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
