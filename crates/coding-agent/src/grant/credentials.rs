//! Where other programs keep their keys and logins.

use std::path::{Path, PathBuf};

/// Relative to the home folder.
const STORES: &str = "\
    .ssh .gnupg .netrc .git-credentials .config/git/credentials .config/gh .config/glab-cli \
    .aws .azure .config/gcloud .oci .config/doctl .kube .docker/config.json .vault-token .terraform.d/credentials.tfrc.json \
    .npmrc .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .pgpass .my.cnf .cache/huggingface/token \
    .codex/auth.json .claude/.credentials.json .gemini/oauth_creds.json .local/share/opencode/auth.json \
    .hermes/.env .hermes/auth.json .hermes/config.yaml .password-store .config/op .local/share/keyrings Library/Keychains \
    .mozilla .config/google-chrome .config/chromium Library/Cookies .bash_history .zsh_history";
/// Variables that move a part of the home folder, and any store in it, elsewhere.
const MOVED_BY: [(&str, &str); 13] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("HF_HOME", ".cache/huggingface"),
    ("HF_TOKEN_PATH", ".cache/huggingface/token"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("CARGO_HOME", ".cargo"),
    ("GNUPGHOME", ".gnupg"),
    ("DOCKER_CONFIG", ".docker"),
    ("KUBECONFIG", ".kube"),
    ("AWS_SHARED_CREDENTIALS_FILE", ".aws"),
    ("AWS_CONFIG_FILE", ".aws"),
    ("CLOUDSDK_CONFIG", ".config/gcloud"),
    ("GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud"),
];

pub(super) fn stores(home: Option<&Path>) -> Vec<PathBuf> {
    let names = STORES.split_whitespace().map(Path::new);
    let mut stores: Vec<_> = home.iter().flat_map(|home| names.clone().map(|name| home.join(name))).collect();
    for (variable, usual) in MOVED_BY {
        let value = std::env::var_os(variable).unwrap_or_default();
        for moved in std::env::split_paths(&value).filter(|moved| moved.is_absolute()) {
            stores.extend(names.clone().filter_map(|name| Some(moved.join(name.strip_prefix(usual).ok()?))));
        }
    }
    // Dotfile managers keep the keys elsewhere, and link to them one by one.
    let entries = stores.iter().flat_map(std::fs::read_dir).flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let linked: Vec<_> = links.map(|link| link.path()).filter(|link| link.is_file()).collect();
    stores.into_iter().chain(linked).chain(home.map(|home| home.join(".pi/agent"))).collect()
}
