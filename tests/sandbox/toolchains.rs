//! Real test runners work in the sandbox, with what the user has already fetched.

use std::path::Path;

use serde_json::json;

use crate::setting::*;
use crate::stage::*;

#[test]
fn cargo_tests_with_a_dependency_from_the_users_store() {
    in_each_setting(|setting, rig| {
        let usual = || std::env::home_dir().unwrap().join(".cargo").into();
        let toolchain = Path::new(env!("CARGO")).parent().unwrap();
        rig.env("CARGO_HOME", std::env::var_os("CARGO_HOME").unwrap_or_else(usual));
        rig.env("PATH", format!("{}:/usr/bin", toolchain.display()));
        // This workspace depends on itoa, so it has been fetched.
        rig.put("Cargo.toml", "[package]\nname = 'demo'\nedition = '2021'\n[dependencies]\nitoa = '1'\n");
        rig.put("src/main.rs", "fn main() {} #[test] fn t() { assert_eq!(itoa::Buffer::new().format(7), \"7\") }");
        rig.sh("cargo generate-lockfile --offline").ok();
        let pi = setting.start(rig, &[]);
        assert_holds(&pi.works("cargo test"), &["1 passed"]);
        pi.finish_quietly();
    });
}

#[test]
fn npm_tests_beside_a_hidden_npmrc() {
    in_each_setting(|setting, rig| {
        rig.put(rig.home.join(".npmrc"), "//localhost/:_authToken=dummy-secret\n");
        rig.put("package.json", json!({"scripts": {"test": "node test.js"}}).to_string());
        rig.put(
            "test.js",
            "const server = require('http').createServer((_, reply) => reply.end('served')).listen(0, async () => {
                console.log(await (await fetch(`http://localhost:${server.address().port}`)).text());
                process.exit();
            });",
        );
        let pi = setting.start(rig, &[]);
        assert_holds(&pi.works("npm test"), &["served"]);
        pi.finish_quietly();
    });
}

#[test]
fn pytest_talks_to_its_own_server() {
    let test = "
import http.server as h, threading, urllib.request
def test_it(tmp_path):
    server = h.HTTPServer(('127.0.0.1', 0), h.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (tmp_path / 'page').write_bytes(urllib.request.urlopen(f'http://localhost:{server.server_port}').read())
";
    in_each_setting(|setting, rig| {
        rig.put("test_server.py", test);
        let pi = setting.start(rig, &[]);
        assert_holds(&pi.works("pytest -q"), &["1 passed"]);
        pi.finish_quietly();
    });
}

#[test]
fn caches_are_private_and_last_and_the_users_own_stay_readable() {
    in_each_setting(|setting, rig| {
        rig.put(rig.home.join(".cache/ms-playwright/browser"), "installed");
        let each = "for cache in $XDG_CACHE_HOME $npm_config_cache $PIP_CACHE_DIR $UV_CACHE_DIR $GOCACHE; do";
        let pi = setting.start(rig, &[]);
        pi.works(&format!("{each} mkdir -p $cache && echo kept > $cache/entry; done"));
        pi.works("cat ~/.cache/ms-playwright/browser $XDG_CACHE_HOME/ms-playwright/browser");
        pi.fails("touch ~/.cache/entry || touch $XDG_CACHE_HOME/ms-playwright/entry");
        pi.finish();
        let pi = setting.start(rig, &["--allow-network"]);
        assert_eq!(pi.works(&format!("{each} cat $cache/entry; done")).matches("kept").count(), 5);
        pi.works("mkdir -p $CARGO_HOME/registry $GOMODCACHE/cache");
        pi.finish_quietly();
    });
}
