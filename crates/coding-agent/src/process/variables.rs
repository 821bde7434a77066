//! The part of pi's environment that any program may have.

use std::ffi::OsString;

const HARMLESS: &str = "\
    HOME USER LOGNAME SHELL TERM TZ TMPDIR LANG LANGUAGE LC_* XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME \
    XDG_CACHE_HOME HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS CARGO_HOME RUSTUP_HOME GOPATH JAVA_HOME VIRTUAL_ENV";

/// With those that `more` names.
pub(crate) fn harmless<'a>(more: impl IntoIterator<Item = &'a str>) -> Vec<(OsString, OsString)> {
    let allowed: Vec<_> = more.into_iter().chain(HARMLESS.split_whitespace()).collect();
    let is_allowed = |name: &str| allowed.iter().any(|pattern| names(pattern, name));
    std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_allowed)).collect()
}

/// A last `*` stands for any ending.
pub(crate) fn names(pattern: &str, variable: &str) -> bool {
    pattern.strip_suffix('*').map_or(variable == pattern, |start| variable.starts_with(start))
}
