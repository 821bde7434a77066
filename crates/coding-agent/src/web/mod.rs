//! Fetches one web page as text that a model can read.

mod markdown;
mod rehearsal;

use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, LOCATION};
use reqwest::{Response, Url};

const DEADLINE: Duration = Duration::from_secs(30);
/// HTML wants its encoding named within these.
const CHARSET_BYTES: usize = 1024;
const MAX_MIB: usize = 5;
const MAX_BYTES: usize = MAX_MIB << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fetched {
    /// Not followed, because the next host may need an approval of its own.
    Redirect(Url),
    /// Markdown or plain text.
    Page(String),
}

/// Makes one request, without credentials. An error is one sentence for the model.
pub async fn get(transport: &ai::Transport, url: &Url) -> Result<Fetched, String> {
    tokio::time::timeout(DEADLINE, fetch(transport, anonymous(url.clone())?))
        .await
        .map_err(|_| format!("The page took longer than {} seconds.", DEADLINE.as_secs()))?
}

async fn fetch(transport: &ai::Transport, url: Url) -> Result<Fetched, String> {
    let response = transport
        .get(url.clone())
        .map_err(|cause| format!("The proxy or certificate settings cannot be used: {cause}."))?
        .header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8")
        .send()
        .await
        .map_err(|error| format!("The server could not be reached: {}.", ai::root_cause(&error)))?;
    let status = response.status();
    if status.is_redirection()
        && let Some(location) = header(&response, LOCATION)
    {
        let next = url.join(&location).map_err(|error| format!("The server redirected to a bad URL: {error}."))?;
        return anonymous(next).map(Fetched::Redirect);
    }
    if !status.is_success() {
        return Err(format!("The server answered {status}."));
    }

    let content_type = header(&response, CONTENT_TYPE).unwrap_or_else(|| "text/plain".into()).to_ascii_lowercase();
    let (media_type, parameters) = content_type.split_once(';').unwrap_or((&content_type, ""));
    let media_type = media_type.trim();
    if !is_text(media_type) {
        return Err(format!("The content is {media_type}, which is not text."));
    }
    let (body, was_cut) =
        download(response).await.map_err(|error| format!("The download broke off: {}.", ai::root_cause(&error)))?;
    let is_html = matches!(media_type, "text/html" | "application/xhtml+xml");
    let encoding = charset(parameters).or_else(|| is_html.then(|| own_charset(&body))?);
    let mut text = encoding.unwrap_or(UTF_8).decode(&body).0.into_owned();
    if is_html {
        text = markdown::from_html(text, url).await?;
    }
    if was_cut {
        text += &format!("\n\n[The page was cut after {MAX_MIB} MiB.]");
    }
    Ok(Fetched::Page(text))
}

/// The client would turn a URL's user and password into an `Authorization` header.
fn anonymous(mut url: Url) -> Result<Url, String> {
    if ai::is_http(&url) && url.set_username("").and(url.set_password(None)).is_ok() {
        Ok(url)
    } else {
        Err(format!("Only http and https URLs can be fetched, not {}.", url.scheme()))
    }
}

fn header(response: &Response, name: HeaderName) -> Option<String> {
    response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

fn is_text(media_type: &str) -> bool {
    const FORMATS: [&str; 8] = ["json", "x-ndjson", "xml", "javascript", "yaml", "x-yaml", "toml", "x-sh"];
    media_type.starts_with("text/") || media_type.rsplit(['/', '+']).next().is_some_and(|last| FORMATS.contains(&last))
}

fn charset(parameters: &str) -> Option<&'static Encoding> {
    let label = parameters.split(';').find_map(|parameter| parameter.trim().strip_prefix("charset="))?;
    Encoding::for_label(label.trim_matches('"').as_bytes())
}

/// The one that a page names in a `<meta>`.
fn own_charset(page: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&page[..page.len().min(CHARSET_BYTES)]).to_ascii_lowercase();
    let (_, named) = start.split("<meta").skip(1).find_map(|tag| tag.split('>').next()?.split_once("charset="))?;
    let label = named.split(['"', '\'', ' ', ';', '/']).find(|word| !word.is_empty())?;
    // A page that could be read this far is not in UTF-16, whatever it says.
    Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
}

/// The body up to the limit, and whether there was more.
async fn download(mut response: Response) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BYTES {
            body.truncate(MAX_BYTES);
            return Ok((body, true));
        }
    }
    Ok((body, false))
}
