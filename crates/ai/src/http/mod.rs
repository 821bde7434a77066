//! Reaching a provider: connections, proxies, certificates and deadlines.

mod framing;
mod outgoing;
mod problem;
mod sigv4;
mod sse;

use std::error::Error;
use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Certificate, Client, Proxy, RequestBuilder, Url, redirect};

use crate::auth;

pub(crate) use framing::Framing;
pub(crate) use outgoing::request;
pub(crate) use problem::Problem;

const PROXY_SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const HOSTED_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// A local server may load a model and then read a long prompt on a CPU, all in silence.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Debug, Clone, Default)]
pub struct TransportOptions {
    /// Used where the environment names no proxy for a URL's scheme.
    pub proxy: Option<String>,
    /// The longest wait for a stream's first event. Zero waits for ever.
    pub first_byte_timeout: Option<Duration>,
    /// The longest wait for progress after that. Zero waits for ever.
    pub idle_timeout: Option<Duration>,
}

/// Connection pools, each made on first use.
#[derive(Debug, Default)]
pub struct Transport {
    options: TransportOptions,
    /// Indexed by whether the server is never proxied, then by whether it speaks TLS.
    clients: [[OnceLock<Client>; 2]; 2],
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Timeouts {
    pub first_byte: Duration,
    pub idle: Duration,
}

impl Transport {
    pub fn new(options: TransportOptions) -> Self {
        Self { options, ..Self::default() }
    }

    pub(crate) fn timeouts(&self, url: &Url) -> Timeouts {
        let limit = |chosen: Option<Duration>| match chosen {
            Some(Duration::ZERO) => Duration::MAX,
            Some(chosen) => chosen,
            None if is_loopback(url) => LOCAL_TIMEOUT,
            None => HOSTED_TIMEOUT,
        };
        Timeouts { first_byte: limit(self.options.first_byte_timeout), idle: limit(self.options.idle_timeout) }
    }

    /// Starts a GET with these proxies and certificates. It follows no redirect and sends no cookie.
    pub fn get(&self, url: Url) -> Result<RequestBuilder, String> {
        Ok(self.client(&url)?.get(url))
    }

    /// Starts a POST, on the same terms.
    pub fn post(&self, url: Url) -> Result<RequestBuilder, String> {
        Ok(self.client(&url)?.post(url))
    }

    /// The client for a URL, on the same terms.
    pub fn client(&self, url: &Url) -> Result<&Client, String> {
        let (direct, secure) = (is_loopback(url) || is_exempt(url), url.scheme() == "https");
        let slot = &self.clients[usize::from(direct)][usize::from(secure)];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let client = self.build(direct, secure).map_err(|error| root_cause(&*error))?;
        Ok(slot.get_or_init(|| client))
    }

    fn build(&self, direct: bool, secure: bool) -> Result<Client, Box<dyn Error>> {
        let mut builder = Client::builder()
            .user_agent(concat!("pi/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect would carry the key's header, and the conversation, to another host.
            .redirect(redirect::Policy::none());
        builder = match if direct { None } else { self.proxy(secure)? } {
            Some(proxy) => builder.proxy(proxy),
            None => builder.no_proxy(),
        };
        if direct && !secure {
            // Loading the system's roots takes longer than the rest of a start.
            builder = builder.tls_certs_only([]);
        } else if let Some(path) = auth::variable("NODE_EXTRA_CA_CERTS") {
            let pem = std::fs::read(&path).map_err(|error| format!("NODE_EXTRA_CA_CERTS names {path}: {error}"))?;
            builder = builder.tls_certs_merge(Certificate::from_pem_bundle(&pem)?);
        }
        Ok(builder.build()?)
    }

    /// Left to itself, the client connects directly when a variable is empty or holds what it cannot use.
    fn proxy(&self, secure: bool) -> Result<Option<Proxy>, String> {
        let for_scheme = if secure { ["HTTPS_PROXY", "https_proxy"] } else { ["HTTP_PROXY", "http_proxy"] };
        let named = first_set(&for_scheme).or_else(|| first_set(&["ALL_PROXY", "all_proxy"]));
        let Some((name, address)) = named.or_else(|| Some(("httpProxy", self.options.proxy.clone()?))) else {
            return Ok(None);
        };
        let is_spoken =
            address.split_once("://").is_none_or(|(scheme, _)| PROXY_SCHEMES.contains(&&*scheme.to_lowercase()));
        // The address is not repeated, since it may hold a password.
        let proxy = Proxy::all(address).ok().filter(|_| is_spoken);
        proxy.map(Some).ok_or_else(|| format!("{name} is not an http, https, socks4 or socks5 URL"))
    }
}

/// Judged apart from the proxy, so that one that cannot be used does not fail a host that has no need of it.
fn is_exempt(url: &Url) -> bool {
    let (Some((_, hosts)), Ok(uri)) = (first_set(&["NO_PROXY", "no_proxy"]), url.as_str().parse()) else {
        return false;
    };
    Matcher::builder().all("http://proxy.invalid").no(hosts).build_lossy().intercept(&uri).is_none()
}

fn first_set(names: &[&'static str]) -> Option<(&'static str, String)> {
    names.iter().find_map(|&name| Some((name, auth::variable(name)?)))
}

/// With or without TLS.
pub fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Whether the URL names this machine, judged without a look-up.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback() || address.is_unspecified())
}

/// Whether a secret may be sent there: under TLS, or without leaving this machine.
pub fn is_secure(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_loopback(url)
}

/// The innermost error says what happened; the outer ones only say that something did.
pub fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
