//! Signing in through a browser, and keeping the login current.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use testkit::{Endpoint, Posted, Reply, Rig, Run, Wire, until};

use crate::setup::{assert_stops, form, provide, query, read_call, rig};

const RESOURCE: &str = "https://api.openai.com/v1";
const SCOPE: &str = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct";

type Fields = BTreeMap<String, String>;

fn rig_with(vendor: &Endpoint) -> Rig {
    let mut rig = rig(Wire::Responses);
    rig.env("PI_LOGIN_ORIGIN", vendor.url());
    rig.env("SSH_CONNECTION", "far away");
    provide(&rig, "openai", json!({"baseUrl": rig.server.base_url(Wire::Responses)}));
    rig.settings(json!({"defaultProvider": "openai", "defaultModel": "gpt-6.2-sol"}));
    rig
}

fn stored(rig: &Rig) -> Value {
    serde_json::from_slice(&rig.bytes(rig.agent_dir.join("auth.json"))).unwrap()
}

fn store_expired(rig: &Rig) {
    let login = json!({"type": "oauth", "access": "access-token-0", "refresh": "refresh-token-0", "expires": 1,
                       "clientId": "issued", "scopes": ["kept"]});
    rig.put(rig.agent_dir.join("auth.json"), json!({"openai": login}).to_string());
}

fn tokens(generation: u32) -> Value {
    json!({"access_token": format!("access-token-{generation}"), "refresh_token": format!("refresh-token-{generation}"),
           "expires_in": 3600, "token_type": "Bearer"})
}

fn challenge(verifier: &str) -> String {
    assert!((43..=128).contains(&verifier.len()));
    BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()))
}

fn token_request(request: &Posted, grant: &str) -> Fields {
    let fields = form(request);
    assert_eq!(request.target(), "/api/accounts/oauth/token");
    assert_eq!(["grant_type", "client_id", "resource"].map(|name| &fields[name]), [grant, "issued", RESOURCE]);
    fields
}

/// The code that [`approve`] issues carries all that the exchange must match.
fn chatgpt() -> Endpoint {
    Endpoint::start(|request| {
        let fields = token_request(request, "authorization_code");
        let asked: Fields = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(&fields["code"]).unwrap()).unwrap();
        assert_eq!(challenge(&fields["code_verifier"]), asked["code_challenge"]);
        assert_eq!(fields["redirect_uri"], asked["redirect_uri"]);
        let mut answer = tokens(1);
        let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({"nonce": asked["nonce"]}).to_string());
        (answer["id_token"], answer["scope"]) = (format!("e30.{claims}.x").into(), asked["scope"].as_str().into());
        (200, answer.to_string().into())
    })
}

/// Where OpenAI sends the browser.
fn approve(asked: &Fields) -> String {
    let fixed = ["client_id", "response_type", "resource", "code_challenge_method"].map(|name| &asked[name]);
    assert_eq!(fixed, ["dynamic_agent_client", "code", RESOURCE, "S256"]);
    assert!(asked["ext_agent_host_id"].starts_with("urn:uuid:") && !asked["agent_name_hint"].is_empty());
    let code = BASE64_URL_SAFE_NO_PAD.encode(json!(asked).to_string());
    format!("{}?code={code}&state={}&client_id=issued", asked["redirect_uri"], asked["state"])
}

/// Each refresh token works once. Each answer waits for `gate`, or for its sender to be dropped.
fn rotating(gate: mpsc::Receiver<()>) -> Endpoint {
    let mut generation = 0;
    Endpoint::start(move |request| {
        if token_request(request, "refresh_token")["refresh_token"] != format!("refresh-token-{generation}") {
            return (400, json!({"error": "refresh_token_reused"}).to_string().into());
        }
        generation += 1;
        _ = gate.recv();
        (200, tokens(generation).to_string().into())
    })
}

/// Also returns what the page's address asks for.
fn start(rig: &Rig, provider: &str) -> (Child, Fields) {
    let mut child = rig.command(&["auth", "login", provider, "--browser"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    let url = lines.find_map(|line| line.ok().filter(|line| line.starts_with("http"))).expect("an address");
    (child, query(&url))
}

fn visit(url: &str) -> String {
    let (host, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let (_unused, mut stream) = (TcpStream::connect(host).unwrap(), TcpStream::connect(host).unwrap());
    write!(stream, "GET /{path} HTTP/1.1\r\nhost: {host}\r\n\r\n").unwrap();
    let mut page = String::new();
    stream.read_to_string(&mut page).unwrap();
    page
}

#[test]
fn chatgpt_signs_in_past_a_wrong_state_and_then_sends_what_a_plan_takes() {
    let vendor = chatgpt();
    let rig = rig_with(&vendor);
    let (child, asked) = start(&rig, "openai");
    assert_eq!(asked["scope"], SCOPE);
    assert!(visit(&approve(&asked).replace("&state=", "&state=x")).starts_with("HTTP/1.1 400"));
    assert!(visit(&approve(&asked)).starts_with("HTTP/1.1 200"));
    Run::wait(child).ok();

    rig.put("a.txt", "access-token-1 refresh-token-1");
    rig.server.says([read_call().thinking("hm"), Reply::text("done")]);
    rig.run(&["-p", "go"]).ok();
    let request = rig.server.last();
    assert_eq!(request.header("authorization"), Some("Bearer access-token-1"));
    assert!(request.body["max_output_tokens"].is_null() && request.body["tools"].is_null());
    assert!(request.tools.contains(&"read".into()) && request.body["instructions"] == request.system);
    assert!(request.results()[0].contains("[masked] [masked]"));
    assert_eq!(vendor.received().len(), 1);
}

#[test]
fn a_sign_in_that_is_declined_foreign_or_without_the_plan_stores_nothing() {
    let vendor = chatgpt();
    let rig = rig_with(&vendor);
    let mut hosts = Vec::new();
    for (field, words) in
        [("", "not approved (access_denied)"), ("nonce", "another sign-in"), ("scope", "ChatGPT plan")]
    {
        let (child, mut asked) = start(&rig, "openai");
        asked.insert(field.into(), "openid".into());
        visit(&(approve(&asked) + if field.is_empty() { "&error=access_denied" } else { "" }));
        assert_stops(&Run::wait(child), &[words, "pi auth login openai"]);
        hosts.push(asked["ext_agent_host_id"].clone());
    }
    assert!(!rig.has(rig.agent_dir.join("auth.json")) && hosts[0] == hosts[2]);
}

#[test]
fn openrouter_takes_a_pasted_address_after_a_wrong_one() {
    let vendor = Endpoint::start(|request| {
        let body = request.json();
        assert_eq!((request.target(), &body["code_challenge_method"]), ("/api/v1/auth/keys", &json!("S256")));
        assert_eq!(challenge(body["code_verifier"].as_str().unwrap()), body["code"]);
        (200, json!({"key": Rig::KEY}).to_string().into())
    });
    let rig = rig_with(&vendor);
    let (mut child, asked) = start(&rig, "openrouter");
    let (address, code) = (&asked["callback_url"], &asked["code_challenge"]);
    write!(child.stdin.take().unwrap(), "{address}x?code=other\n {address}?code={code}\r\n").unwrap();
    assert!(Run::wait(child).ok().err.contains("not from this sign-in"));
    provide(&rig, "openrouter", json!({"baseUrl": rig.server.base_url(Wire::Completions)}));
    rig.run(&["-p", "--provider", "openrouter", "go"]).ok();
    assert_eq!(rig.server.last().header("authorization").unwrap(), format!("Bearer {}", Rig::KEY));
}

#[test]
fn the_screen_signs_in_by_either_way() {
    for pastes in [true, false] {
        let vendor = chatgpt();
        let rig = rig_with(&vendor);
        let mut screen = rig.screen(&[], 700, 24);
        // With no key, the screen starts at `/login`, on the default provider.
        screen.shows("enter choose");
        screen.write("\r");
        screen.shows("Sign in with ChatGPT");
        screen.write("\x1b[B\r");
        screen.shows("Waiting for the browser");
        let redirect = approve(&query(screen.text().split_whitespace().find(|word| word.starts_with("http")).unwrap()));
        match pastes {
            true => screen.write(&format!("\x1b[200~{redirect}\x1b[201~\r")),
            false => drop(visit(&redirect)),
        }
        screen.shows("Signed in to OpenAI");
        screen.submit("go");
        screen.shows("done");
        assert_eq!(rig.server.last().header("authorization"), Some("Bearer access-token-1"));
    }
}

#[test]
fn processes_that_find_a_login_expired_refresh_it_once() {
    let (open, gate) = mpsc::channel();
    let vendor = rotating(gate);
    let rig = rig_with(&vendor);
    store_expired(&rig);
    let spawn = |args: &[&str]| rig.command(args).spawn().unwrap();
    let first = spawn(&["-p", "go"]);
    until(|| !vendor.received().is_empty());
    let second = spawn(&["-p", "go"]);
    // The answer is held until the second has read the old token and gone to refresh it.
    until(|| {
        Command::new("pgrep")
            .args(["-P", &second.id().to_string(), "-f", "auth refresh"])
            .output()
            .unwrap()
            .status
            .success()
    });
    drop(open);
    for child in [first, second] {
        Run::wait(child).ok();
    }
    assert_eq!(vendor.received().len(), 1);
    assert!(
        rig.server.requests().iter().all(|request| request.header("authorization") == Some("Bearer access-token-1"))
    );
    assert_eq!(stored(&rig)["openai"]["scopes"], json!(["kept"]));
}

#[test]
fn a_rotated_token_is_saved_though_pi_is_killed_while_it_waits() {
    let (open, gate) = mpsc::channel();
    let vendor = rotating(gate);
    let rig = rig_with(&vendor);
    store_expired(&rig);
    let mut child = rig.command(&["-p", "go"]).spawn().unwrap();
    until(|| !vendor.received().is_empty());
    child.kill().and_then(|()| child.wait()).unwrap();
    drop(open);
    until(|| stored(&rig)["openai"]["refresh"] == "refresh-token-1");

    let mut screen = rig.screen(&["go"], 160, 24);
    screen.shows("done");
    store_expired(&rig);
    assert_stops(&rig.run(&["-p", "go"]), &["refresh_token_reused", "pi auth login openai"]);
    screen.submit("again");
    screen.shows("type `/login openai` to sign in again");
}

#[test]
fn a_logout_during_a_refresh_stands() {
    let (open, gate) = mpsc::channel();
    let vendor = rotating(gate);
    let rig = rig_with(&vendor);
    store_expired(&rig);
    let child = rig.command(&["-p", "go"]).spawn().unwrap();
    until(|| !vendor.received().is_empty());
    rig.run(&["auth", "logout", "openai"]).ok();
    drop(open);
    assert_stops(&Run::wait(child), &["was removed"]);
    assert_eq!(stored(&rig), json!({}));
}

#[test]
fn a_login_that_pi_may_not_use_is_explained_and_never_sent() {
    let mut rig = rig(Wire::Anthropic);
    provide(&rig, "anthropic", json!({"baseUrl": rig.server.url()}));
    let login = json!({"type": "oauth", "access": "access-token-0", "refresh": "refresh-token-0", "expires": 9e15});
    rig.put(rig.agent_dir.join("auth.json"), json!({"anthropic": login, "openai-codex": login}).to_string());
    let ask = |rig: &Rig, provider| rig.run(&["-p", "--provider", provider, "go"]);
    assert_stops(&ask(&rig, "anthropic"), &["may not use the account login", "its own programs", "ANTHROPIC_API_KEY"]);
    assert_stops(&ask(&rig, "openai-codex"), &["may not use the account login", "pi auth login openai"]);
    assert!(rig.server.requests().is_empty());
    rig.env("ANTHROPIC_API_KEY", Rig::KEY);
    ask(&rig, "anthropic").ok();
    assert_eq!(rig.server.last().header("x-api-key"), Some(Rig::KEY));
}
