//! Proxies, certificates and redirects.

use serde_json::json;
use testkit::{Reply, Rig, Server, Wire};

use crate::setup::{provide, rig};

const WIRE: Wire = Wire::Completions;

fn rig_for(base_url: &str) -> Rig {
    let rig = rig(WIRE);
    provide(&rig, "test", json!({"api": WIRE.api(), "baseUrl": base_url, "apiKey": Rig::KEY, "models": [{"id": "m"}]}));
    rig
}

#[test]
fn a_proxy_variable_carries_the_request_and_outranks_the_setting() {
    for variable in ["HTTP_PROXY", "http_proxy", "ALL_PROXY"] {
        let (mut rig, passed_over) = (rig_for("http://models.invalid/v1"), Server::start());
        rig.env(variable, rig.server.url());
        rig.settings(json!({"httpProxy": passed_over.url()}));
        rig.run(&["-p", "go"]).ok();
        assert_eq!(rig.server.last().target, "http://models.invalid/v1/chat/completions");
    }
}

#[test]
fn the_setting_applies_where_no_variable_covers_the_scheme() {
    let (mut rig, passed_over) = (rig_for("http://models.invalid/v1"), Server::start());
    rig.env("HTTPS_PROXY", passed_over.url());
    rig.settings(json!({"httpProxy": rig.server.url(), "retry": {"enabled": false}}));
    rig.run(&["-p", "go"]).ok();
    assert_eq!(rig.server.last().target, "http://models.invalid/v1/chat/completions");
}

#[test]
fn an_empty_variable_does_not_hide_its_twin() {
    let mut rig = rig_for("http://models.invalid/v1");
    rig.env("HTTP_PROXY", "");
    rig.env("http_proxy", rig.server.url());
    rig.settings(json!({"retry": {"enabled": false}}));
    rig.run(&["-p", "go"]).ok();
    assert_eq!(rig.server.last().target, "http://models.invalid/v1/chat/completions");
}

#[test]
fn a_host_in_no_proxy_is_not_proxied() {
    let mut rig = rig_for("http://models.invalid/v1");
    rig.env("HTTP_PROXY", rig.server.url());
    rig.env("NO_PROXY", "");
    rig.env("no_proxy", "other.invalid,models.invalid");
    rig.settings(json!({"retry": {"enabled": false}}));
    assert_eq!((rig.run(&["-p", "go"]).code, rig.server.connections()), (1, 0));
}

#[test]
fn a_proxy_variable_that_cannot_be_used_is_named_and_not_passed_over() {
    for proxy in ["http://ann:hunter2@localhost:port", "htp://ann:hunter2@localhost:1"] {
        let mut rig = rig_for("http://models.invalid/v1");
        rig.env("http_proxy", proxy);
        rig.settings(json!({"retry": {"enabled": false}}));
        let run = rig.run(&["-p", "go"]);
        assert!(run.code != 0 && run.err.contains("http_proxy is not") && !run.err.contains("hunter2"), "{run:?}");
        rig.env("NO_PROXY", ".invalid");
        let run = rig.run(&["-p", "go"]);
        assert!(run.err.contains("models.invalid") && !run.err.contains("http_proxy is not"), "{run:?}");
    }
}

#[test]
fn a_secure_request_asks_the_proxy_for_a_tunnel() {
    let mut rig = rig_for("https://models.invalid/v1");
    rig.env("HTTPS_PROXY", rig.server.url());
    rig.settings(json!({"retry": {"enabled": false}}));
    let run = rig.run(&["-p", "go"]);
    assert_eq!(rig.server.take_violations(), ["no wire is served at CONNECT models.invalid:443"]);
    assert!(run.code == 1 && run.err.contains("cannot be reached at https://models.invalid"), "{run:?}");
}

#[test]
fn loopback_is_never_proxied() {
    let (mut rig, proxy) = (rig(WIRE), Server::start());
    rig.env("HTTP_PROXY", proxy.url());
    rig.settings(json!({"httpProxy": proxy.url()}));
    rig.run(&["-p", "go"]).ok();
    assert_eq!((proxy.connections(), rig.server.requests().len()), (0, 1));
}

#[test]
fn a_private_root_is_trusted_through_either_variable() {
    for variable in ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"] {
        let server = Server::start_tls();
        let mut rig = rig_for(&server.base_url(WIRE));
        rig.env(variable, rig.put("root.pem", server.ca_pem()));
        assert_eq!(rig.run(&["-p", "go"]).ok().out, "done\n");
    }
}

#[test]
fn an_untrusted_root_fails_at_once_and_says_what_to_set() {
    let server = Server::start_tls();
    let run = rig_for(&server.base_url(WIRE)).run(&["-p", "go"]);
    assert!(run.code == 1 && run.err.contains("certificate") && run.err.contains("SSL_CERT_FILE"), "{run:?}");
    assert_eq!((server.connections(), server.requests().len()), (1, 0));
}

#[test]
fn a_missing_root_file_is_named() {
    let server = Server::start_tls();
    let mut rig = rig_for(&server.base_url(WIRE));
    rig.env("NODE_EXTRA_CA_CERTS", "absent.pem");
    let run = rig.run(&["-p", "go"]);
    assert!(run.code == 1 && run.err.contains("NODE_EXTRA_CA_CERTS names absent.pem"), "{run:?}");
}

#[test]
fn a_redirect_is_not_followed() {
    let (rig, elsewhere) = (rig(WIRE), Server::start());
    rig.server.says([Reply::body(307, "").header("location", &(elsewhere.base_url(WIRE) + "/chat/completions"))]);
    let run = rig.run(&["-p", "go"]);
    assert!(run.code == 1 && run.err.contains("(307)") && run.err.contains("baseUrl"), "{run:?}");
    assert_eq!(elsewhere.connections(), 0);
}
