//! Finds a model's files on the Hugging Face hub.

use std::collections::BTreeSet;
use std::time::Duration;

use ai::{Transport, auth};
use reqwest::{Response, StatusCode, Url};
use serde::Deserialize;

use crate::config::{Folders, files};
use crate::error::Error;
use crate::models::gguf::header::{parts, stem};

/// The usual balance of size and quality, and then its neighbours.
const DEFAULT_QUANTS: [&str; 6] = ["Q4_K_M", "Q4_K_S", "Q4_0", "MXFP4", "Q5_K_M", "Q8_0"];
const SITES: [&str; 3] = ["https://huggingface.co/", "huggingface.co/", "hf.co/"];
const MAX_REDIRECTS: usize = 8;
const MAX_PAGES: usize = 20;
const MAX_PAGE_BYTES: usize = 16 << 20;
const MAX_CHOICES_SHOWN: usize = 30;
pub(super) const SILENCE_LIMIT: Duration = Duration::from_secs(60);

/// `owner/repo`, with `:QUANT` or `/path/to/file.gguf`, or the address of either's page.
#[derive(Debug)]
pub(super) struct Wanted<'a> {
    pub repo: &'a str,
    /// As it stands in an address, where `refs/pr/1` is `refs%2Fpr%2F1`.
    revision: &'a str,
    which: Option<&'a str>,
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct RemoteFile {
    pub path: String,
    #[serde(default)]
    pub size: u64,
    pub lfs: Option<Lfs>,
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Lfs {
    /// The content's SHA-256.
    pub oid: String,
}

pub(super) struct Hub<'a> {
    transport: &'a Transport,
    endpoint: Url,
    token: Option<String>,
    wanted: &'a Wanted<'a>,
}

impl<'a> Wanted<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let on_site = SITES.iter().find_map(|site| text.strip_prefix(site)?.split('?').next());
        let text = on_site.unwrap_or(text).trim_end_matches('/');
        let after_owner = text.find('/')? + 1;
        let end = text[after_owner..].find(['/', ':']).map_or(text.len(), |at| after_owner + at);
        let (repo, rest) = (&text[..end], text.get(end + 1..));
        let pinned = rest.and_then(|rest| rest.strip_prefix("blob/").or(rest.strip_prefix("resolve/")));
        let of_listing = rest.and_then(|rest| rest.strip_prefix("tree/")).filter(|revision| !revision.contains('/'));
        let (revision, which) = match (pinned.and_then(|pinned| pinned.split_once('/')), of_listing) {
            (Some((revision, file)), _) => (revision, Some(file)),
            (None, Some(revision)) => (revision, None),
            (None, None) => ("main", rest),
        };
        let is_name = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        (repo.split('/').all(is_name) && !repo.ends_with(".gguf")).then_some(Self { repo, revision, which })
    }

    fn choose(&self, files: &[RemoteFile]) -> Result<Vec<RemoteFile>, Error> {
        let repo = self.repo;
        // The paths become paths on this machine, so none may leave its folder.
        let paths = files.iter().map(|file| file.path.as_str()).filter(|path| {
            path.ends_with(".gguf")
                && !path.contains("mmproj")
                && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
        });
        let paths: Vec<_> = paths.collect();
        let stems: BTreeSet<_> = paths.iter().map(|path| stem(path)).collect();
        if stems.is_empty() {
            let hint = format!("look for a repository that has it converted; those are often named like {repo}-GGUF");
            return Err(Error::usage(format!("{repo} holds no GGUF model"), hint));
        }
        let in_quant = |quant: &str| {
            let ends_in_it = |path: &&&str| {
                let name = stem(path).to_uppercase();
                let before = name.strip_suffix(&quant.to_uppercase());
                before.is_some_and(|before| !before.ends_with(char::is_alphanumeric))
            };
            paths.iter().filter(ends_in_it).min_by_key(|path| stem(path).len())
        };
        let chosen = match self.which {
            Some(which) => paths.iter().find(|path| **path == which).or_else(|| in_quant(which)),
            None if stems.len() == 1 => paths.first(),
            None => DEFAULT_QUANTS.into_iter().find_map(in_quant),
        };
        let chosen = chosen.ok_or_else(|| {
            let choices: Vec<_> = stems.iter().take(MAX_CHOICES_SHOWN).copied().collect();
            let message = format!("{repo} has no {} model", self.which.unwrap_or(DEFAULT_QUANTS[0]));
            Error::usage(message, format!("name one as {repo}:QUANT, with the ending of: {}", choices.join(", ")))
        })?;
        let listed = |part: String| {
            let lacking = || Error::failed(format!("{repo} lacks {part}"), "choose another quantisation");
            files.iter().find(|file| file.path == part).cloned().ok_or_else(lacking)
        };
        parts(chosen).into_iter().map(listed).collect()
    }
}

impl<'a> Hub<'a> {
    pub(super) fn new(transport: &'a Transport, wanted: &'a Wanted) -> Result<Self, Error> {
        let endpoint = auth::variable("HF_ENDPOINT").unwrap_or_else(|| SITES[0].into());
        let endpoint = Url::parse(&endpoint).ok().filter(ai::is_http);
        let endpoint =
            endpoint.ok_or_else(|| Error::usage("HF_ENDPOINT is not an http or https URL", "correct or unset it"))?;
        let token = ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"].into_iter().find_map(auth::variable).or_else(saved_token);
        Ok(Self { transport, endpoint, token, wanted })
    }

    /// The wanted model's file, or its parts in order.
    pub(super) async fn files(&self) -> Result<Vec<RemoteFile>, Error> {
        let Wanted { repo, revision, .. } = self.wanted;
        let mut url = self.url(&format!("api/models/{repo}/tree/{revision}"));
        url.set_query(Some("recursive=true"));
        let mut files = Vec::new();
        for _ in 0..MAX_PAGES {
            let response = self.get(url, 0).await?;
            let next = next_page(&response);
            let page = tokio::time::timeout(SILENCE_LIMIT, ai::json::read(response, MAX_PAGE_BYTES)).await;
            let page = page.map_err(|_| self.silent())?.map_err(|reason| self.unreachable(&reason))?;
            let page = serde_json::from_value::<Vec<RemoteFile>>(page);
            files.extend(page.map_err(|_| self.unreachable("the answer is no list of files"))?);
            let Some(next) = next else { break };
            url = next;
        }
        self.wanted.choose(&files)
    }

    /// The content from byte `from` on, or all of it from a server that cannot do that.
    pub(super) async fn content(&self, file: &RemoteFile, from: u64) -> Result<Response, Error> {
        let Wanted { repo, revision, .. } = self.wanted;
        let mut url = self.url(&format!("{repo}/resolve/{revision}"));
        url.path_segments_mut().expect("an http URL has a path").extend(file.path.split('/'));
        self.get(url, from).await
    }

    fn url(&self, encoded_path: &str) -> Url {
        let mut url = self.endpoint.clone();
        url.set_path(&format!("{}/{encoded_path}", self.endpoint.path().trim_end_matches('/')));
        url
    }

    async fn get(&self, mut url: Url, from: u64) -> Result<Response, Error> {
        for _ in 0..MAX_REDIRECTS {
            let is_hub = url.origin() == self.endpoint.origin();
            let mut request = self.transport.get(url.clone()).map_err(|reason| self.unreachable(&reason))?;
            // Large files come from other hosts, which have no claim to the token.
            if let Some(token) = self.token.as_ref().filter(|_| is_hub) {
                request = request.bearer_auth(token);
            }
            if from > 0 {
                request = request.header("range", format!("bytes={from}-"));
            }
            let response = tokio::time::timeout(SILENCE_LIMIT, request.send()).await.map_err(|_| self.silent())?;
            let response = response.map_err(|error| self.unreachable(&ai::root_cause(&error)))?;
            match header(&response, "location").and_then(|next| url.join(next).ok()) {
                _ if response.status().is_success() => return Ok(response),
                Some(next) if url.scheme() == "https" && next.scheme() != "https" => {
                    return Err(self.unreachable("it redirects to an address that is not encrypted"));
                }
                Some(next) if response.status().is_redirection() => url = next,
                _ if is_hub => return Err(self.refusal(&response)),
                _ => return Err(self.unreachable(&format!("its file server answered {}", response.status()))),
            }
        }
        Err(self.unreachable("it redirects without end"))
    }

    fn refusal(&self, response: &Response) -> Error {
        let (repo, status) = (self.wanted.repo, response.status());
        let token = if self.token.is_some() { "check HF_TOKEN or your `hf auth login`" } else { "set HF_TOKEN" };
        match (header(response, "x-error-code"), status) {
            (Some("GatedRepo"), _) => Error::usage(
                format!("{repo} is gated: its owner has to let you in"),
                format!("accept its terms at {}{repo}, and {token}", SITES[0]),
            ),
            (Some("RevisionNotFound"), _) => Error::usage(
                format!("{repo} has no revision `{}`", self.wanted.revision),
                "copy the address of the file's page",
            ),
            (Some("EgressLimitReached"), _) => Error::failed(
                format!("Hugging Face's limit on downloads was reached before {repo} was fetched"),
                "run the command again later; a download goes on from where it stopped",
            ),
            // The hub does not tell a stranger whether a repository is private or missing.
            (_, StatusCode::UNAUTHORIZED | StatusCode::NOT_FOUND) => Error::usage(
                format!("{repo} was not found on Hugging Face, and is not a file here"),
                format!("check the name; for a private repository, {token}"),
            ),
            (_, StatusCode::FORBIDDEN) => {
                Error::usage(format!("access to {repo} was refused (403)"), format!("if it is gated, {token}"))
            }
            _ => self.unreachable(&format!("it answered {status}")),
        }
    }

    pub(super) fn silent(&self) -> Error {
        self.unreachable(&format!("it was silent for {} s", SILENCE_LIMIT.as_secs()))
    }

    pub(super) fn unreachable(&self, reason: &str) -> Error {
        Error::failed(
            format!("cannot get {} from {}: {reason}", self.wanted.repo, self.endpoint.host_str().unwrap_or_default()),
            "check the network and run the command again; a download goes on from where it stopped",
        )
    }
}

/// What `hf auth login` has left.
fn saved_token() -> Option<String> {
    let cache = auth::variable("XDG_CACHE_HOME").unwrap_or("~/.cache".into());
    let home = auth::variable("HF_HOME").unwrap_or(format!("{cache}/huggingface"));
    let path = Folders::expand_home(auth::variable("HF_TOKEN_PATH").unwrap_or(format!("{home}/token")));
    Some(files::read_text(&path).ok()??.trim().to_owned()).filter(|token| !token.is_empty())
}

pub(super) fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn next_page(response: &Response) -> Option<Url> {
    let link = header(response, "link")?.split(',').find(|link| link.contains("rel=\"next\""))?;
    response.url().join(link.split_once('<')?.1.split_once('>')?.0).ok()
}
