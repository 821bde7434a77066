//! Points toolchains at caches of this project's own. Code from the user's caches runs outside the sandbox later,
//! so those can be read but not written.

use std::path::{Path, PathBuf};

use crate::config::Folders;
use crate::grant::{Anchored, Layout};

/// Caches that can be made again without the network, or whose tools do without them.
const SCRATCH: [(&str, &str); 10] = [
    ("XDG_CACHE_HOME", "xdg"),
    ("npm_config_cache", "npm"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("GOCACHE", "go-build"),
    ("CCACHE_DIR", "ccache"),
    ("SCCACHE_DIR", "sccache"),
    ("ZIG_GLOBAL_CACHE_DIR", "zig"),
    ("GRADLE_USER_HOME", "gradle"),
];

/// What tools install, in spite of its place, in the user's cache folder. The private one links to these.
const INSTALLED: [&str; 10] = [
    "ms-playwright",
    "puppeteer",
    "Cypress",
    "node",
    "deno",
    "pypoetry",
    "pre-commit",
    "huggingface",
    "torch",
    "bazelisk",
];

/// Stores of fetched dependencies: the variable, the usual place in the home folder, what shows that something was
/// fetched, and what the private store shares with the user's.
const STORES: [(&str, &str, &str, &[&str]); 2] = [
    ("CARGO_HOME", ".cargo", "registry", &["config.toml", "config", "bin"]),
    ("GOMODCACHE", "go/pkg/mod", "cache", &[]),
];

pub(super) fn redirect(layout: &Layout, network: bool) -> Vec<(&'static str, PathBuf)> {
    let users = |variable, usual| {
        std::env::var_os(variable).map_or_else(|| Folders::expand_home("~").join(usual), PathBuf::from)
    };
    let mut variables: Vec<_> = SCRATCH.iter().map(|(variable, name)| (*variable, layout.private.join(name))).collect();
    variables.push(("TMPDIR", layout.temporary.clone()));
    share(&users("XDG_CACHE_HOME", ".cache"), &layout.private.join("xdg"), &INSTALLED);

    let gradle = users("GRADLE_USER_HOME", ".gradle");
    variables.extend(Some(("GRADLE_RO_DEP_CACHE", gradle.join("caches"))).filter(|(_, folder)| folder.is_dir()));
    share(&gradle, &layout.private.join("gradle"), &["jdks"]);

    for (variable, usual, fetched, shared) in STORES {
        // The user's store serves for as long as nothing had to be fetched. Moving earlier would force a rebuild.
        let private = layout.private.join(variable.to_lowercase());
        if network || private.join(fetched).exists() {
            share(&users(variable, usual), &private, shared);
            variables.push((variable, private));
        }
    }
    variables
}

fn share(users: &Path, private: &Path, names: &[&str]) {
    for name in names.iter().filter(|name| users.join(name).exists()) {
        // Commands can write here, so the way may hold links. The link itself is usually there already.
        _ = Anchored::new(&private.join(name), true)
            .and_then(|link| std::os::unix::fs::symlink(users.join(name), &*link));
    }
}
