//! The streamable HTTP transport, on pi's own connections and with the server's login.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use futures_util::stream::{self, BoxStream};
use reqwest::StatusCode;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse,
};
use serde_json::json;
use sse_stream::Sse;
use tokio::time::sleep;

use crate::error::Error;
use crate::mcp::client::{failure, hung_up};
use crate::mcp::connection::Surroundings;
use crate::mcp::definition::{self, Definition};
use crate::mcp::mend;
use crate::mcp::oauth::{self, Login, challenge};

const MAX_RECONNECTS: usize = 6;
/// For a busy server, and never for a tool's call, which may have been carried out.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const MAX_CAUSE_CHARS: usize = 300;

type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;
type Fault = StreamableHttpError<reqwest::Error>;

/// Adds the current token to each request.
#[derive(Clone)]
pub(super) struct Authorized {
    client: reqwest::Client,
    login: Option<Arc<Login>>,
}

pub(super) async fn transport(
    definition: &Definition,
    around: &Surroundings,
) -> Result<StreamableHttpClientTransport<Authorized>, Error> {
    let url = definition.url().expect("a checked server with no command has an address");
    let mut headers = Headers::new();
    for (name, value) in definition::resolve(&definition.headers, &around.grant.secrets).await? {
        let header = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(value).ok());
        headers.extend([header.ok_or_else(|| failure(format!("its header {name} is not one line of plain text")))?]);
    }
    let mut retries = ExponentialBackoff::default();
    retries.max_times = Some(MAX_RECONNECTS);
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
    config.retry_config = Arc::new(retries);
    let client = around.transport.client(&url).map_err(failure)?.clone();
    let login = Login::of(definition, &around.grant.folders, &around.grant.secrets).map(Arc::new);
    Ok(StreamableHttpClientTransport::with_client(Authorized { client, login }, config))
}

pub(super) fn explain(error: &(dyn std::error::Error + 'static), definition: &Definition) -> Error {
    let sign_in = |message: &str| match definition.oauth_url() {
        Some(_) => Error::no_key(message, oauth::again(&definition.name)),
        None => failure("it refused its Authorization header"),
    };
    match error.downcast_ref::<Fault>() {
        Some(fault) if is_refusal(fault) => sign_in("it needs a sign-in"),
        Some(Fault::InsufficientScope(refusal)) => {
            let scope = challenge::parameter(&refusal.www_authenticate_header, "scope");
            sign_in(&format!("it needs a sign-in that allows {}", scope.as_deref().unwrap_or("more")))
        }
        Some(Fault::Io(cause)) => match cause.get_ref().and_then(|cause| cause.downcast_ref::<Error>()) {
            Some(of_login) => of_login.clone(),
            None => failure(cause.to_string()),
        },
        Some(Fault::UnexpectedServerResponse(text)) if text.starts_with("HTTP 3") => Error::failed(
            "its `url` redirects",
            "give the address that it leads to; often a last / is all that differs",
        ),
        Some(Fault::UnexpectedServerResponse(text)) if takes_no_post(text, definition) => Error::failed(
            "its `url` takes no POST, as with the older SSE transport, which is not supported",
            "give its address for streamable HTTP, which often ends in /mcp",
        ),
        // reqwest's own text has the address, which may hold a key.
        Some(Fault::Client(cause)) if std::error::Error::source(cause).is_some() => {
            failure(format!("it cannot be reached ({})", ai::root_cause(cause)))
        }
        Some(other) => failure(other.to_string().chars().take(MAX_CAUSE_CHARS).collect::<String>()),
        None => hung_up(),
    }
}

/// Some frameworks answer a method that has no route with 404.
fn takes_no_post(answer: &str, definition: &Definition) -> bool {
    let is_at_sse = definition.url().is_some_and(|url| url.path().trim_end_matches('/').ends_with("/sse"));
    answer.starts_with("HTTP 405") || answer.starts_with("HTTP 404") && is_at_sse
}

/// A 401 without a challenge is only text after a POST, and reqwest's own error after a GET.
fn is_refusal(fault: &Fault) -> bool {
    matches!(fault, Fault::AuthRequired(_))
        || matches!(fault, Fault::UnexpectedServerResponse(text) if text.starts_with("HTTP 401"))
        || matches!(fault, Fault::Client(cause) if cause.status() == Some(StatusCode::UNAUTHORIZED))
}

impl Authorized {
    /// A request that was refused has not been carried out, so it is safe to `send` again with a fresh token.
    async fn again_if_refused<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        answer: Result<T, Fault>,
        token: Option<String>,
        send: impl FnOnce(Option<String>) -> F,
    ) -> Result<T, Fault> {
        if token.is_some() && answer.as_ref().is_err_and(is_refusal) {
            return send(self.token(token.as_deref()).await?).await;
        }
        answer
    }

    async fn token(&self, refused: Option<&str>) -> Result<Option<String>, Fault> {
        let Some(login) = &self.login else { return Ok(None) };
        login.token(refused).await.map_err(|error| std::io::Error::other(error).into())
    }
}

impl StreamableHttpClient for Authorized {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Fault> {
        let post =
            |token| self.client.post_message(uri.clone(), message.clone(), session.clone(), token, headers.clone());
        let token = self.token(None).await?;
        let mut answer = post(token.clone()).await;
        for pause in RETRY_PAUSES {
            // rmcp reports only 429 and 5xx so.
            if matches!(answer, Err(Fault::HttpStatus(_))) && json!(message)["method"] != "tools/call" {
                sleep(pause).await;
                answer = post(token.clone()).await;
            }
        }
        let answer = self.again_if_refused(answer, token, post).await;
        match (&answer, &self.login) {
            (Err(Fault::AuthRequired(refusal)), Some(login)) => login.note_challenge(&refusal.www_authenticate_header),
            (Err(Fault::InsufficientScope(refusal)), Some(login)) => {
                challenge::parameter(&refusal.www_authenticate_header, "scope")
                    .iter()
                    .for_each(|it| login.want_scope(it));
            }
            _ => {}
        }
        Ok(match answer? {
            StreamableHttpPostResponse::Sse(events, session) => {
                StreamableHttpPostResponse::Sse(mended(events), session)
            }
            other => other,
        })
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Fault> {
        self.client.delete_session(uri, session, self.token(None).await?, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, Fault> {
        let get =
            |token| self.client.get_stream(uri.clone(), session.clone(), last_event.clone(), token, headers.clone());
        let token = self.token(None).await?;
        // An answer comes this way if its own stream broke off.
        self.again_if_refused(get(token.clone()).await, token, get).await.map(mended)
    }
}

/// With an event for each message of a batch.
fn mended(events: Events) -> Events {
    let split = |event: Sse| {
        let parts = match event.data.as_deref().and_then(mend::messages) {
            Some(messages) => {
                let bare = Sse { data: None, ..event };
                messages.into_iter().map(|message| Sse { data: Some(message), ..bare.clone() }).collect()
            }
            None => vec![event],
        };
        stream::iter(parts.into_iter().map(Ok))
    };
    Box::pin(events.map_ok(split).try_flatten())
}
