//! Unattended runs against a real vault, and what they generate against the validators of its own kind.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use testkit::{Endpoint, Reply, Rig, Run, until};

use crate::installed;
use crate::stage::{self, assert_holds, bash};

const ROOT_TOKEN: &str = "root-token-0123456789";

/// In dev mode, which keeps all in memory.
struct Vault(Child, String);

impl Vault {
    fn start(rig: &Rig) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let flags = [
            "server",
            "-dev",
            "-dev-no-store-token",
            "-dev-root-token-id",
            ROOT_TOKEN,
            "-dev-listen-address",
            &address,
        ];
        let child =
            rig.program(&installed("conda/bin/vault"), &flags).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let vault = Self(child.unwrap(), format!("http://{address}"));
        until(|| TcpStream::connect(&address).is_ok() && vault.run(rig, "secrets list").out.contains("secret/"));
        vault
    }

    fn run(&self, rig: &Rig, line: &str) -> Run {
        let mut command = rig.program("sh", &["-c", &format!("'{}' {line}", installed("conda/bin/vault"))]);
        Run::of(command.env("VAULT_ADDR", &self.1).env("VAULT_TOKEN", ROOT_TOKEN))
    }
}

impl Drop for Vault {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn secrets_from_a_vault_reach_only_what_needs_them_and_its_token_is_revoked() {
    let (mut rig, hub) = (stage::rig(), Endpoint::start(|_| (201, Vec::new())));
    let vault = Vault::start(&rig);
    let (password, key) = ("imap-password-0123456789", "model-key-0123456789");
    for line in [
        "auth enable approle",
        r#"policy write pi - <<EOF
path "secret/data/pi" { capabilities = ["read"] }
EOF"#,
        "write auth/approle/role/pi token_policies=pi",
    ] {
        vault.run(&rig, line).ok();
    }
    until(|| vault.run(&rig, &format!("kv put secret/pi password={password} key={key}")).code == 0);
    let role_id = vault.run(&rig, "read -field=role_id auth/approle/role/pi/role-id").ok().out;
    let secret_id = vault.run(&rig, "write -f -field=secret_id auth/approle/role/pi/secret-id").ok().out;
    rig.env("SECRET_ID", &secret_id);
    let configure = |path: &str| {
        let secret = |field| json!({"path": path, "field": field});
        let operator = json!({
            "vault": {"address": vault.1, "role_id": role_id, "secret_id": "$SECRET_ID"},
            "hub": {"url": hub.url()},
            "credentials": {"imap": {"vault": secret("password")}, "model": {"vault": secret("key"), "provider": "test"}},
            "pre_steps": {"scan": {"command": "echo ${#IMAP} letters: $IMAP", "env": {"IMAP": "imap"}}},
            "repos": {"site": {"path": rig.repo, "credentials": ["imap", "model"], "pre_steps": ["scan"]}},
        });
        rig.put_own("unattended.json", operator.to_string());
    };
    let task = json!({"id": "a", "repo": rig.repo, "prompt": "Go.", "tool_profile": "blue", "pre_steps": ["scan"]});
    let task = rig.put(rig.home.join("task.json"), task.to_string());
    rig.server
        .says([bash("env > a; cat /proc/*/environ >> a; git add a; git commit -qm A; cat a"), Reply::text("done")]);

    configure("other");
    assert_holds(&rig.run(&["run", task.to_str().unwrap()]).out, &["secret/data/other gave 403", "permission denied"]);
    configure("pi");
    let run = rig.run(&["run", task.to_str().unwrap(), "--json"]).ok();
    assert_holds(&rig.server.last().user_texts()[0], &["> 24 letters: [masked]"]);
    assert_eq!(rig.server.last().header("authorization"), Some(format!("Bearer {key}").as_str()));
    // Every token of this server starts so.
    for secret in [password, key, &secret_id, "hvs.CAES"] {
        rig.assert_unseen(secret, &run);
        assert!(hub.received().iter().all(|request| !format!("{request:?}{}", request.json()).contains(secret)));
    }
    let tokens: Value = vault.run(&rig, "list -format=json auth/token/accessors").ok().out.parse().unwrap();
    assert_eq!(tokens.as_array().unwrap().len(), 1, "only the root's is left");
}

#[test]
fn the_generated_files_pass_their_validators() {
    let rig = stage::rig();
    let generate = |args: &[&str]| rig.run(&[&["schedule", "generate"], args].concat()).ok();
    generate(&["systemd", "a b/100% $HOME \"x\"", "--output", "units"]);
    let verified = rig.sh("systemd-analyze verify units/pi-schedule.service units/pi-schedule.timer").ok();
    assert_eq!((verified.out.as_str(), verified.err.as_str()), ("", ""));
    generate(&["github", "--every", "60", "--output", ".github/workflows"]);
    Run::of(rig.program(&installed("conda/bin/actionlint"), &[])).ok();

    rig.put("job.yaml", generate(&["kubernetes", "/data/a: b", "--image", "example/pi:1"]).out);
    let read = "import json, yaml; print(json.dumps(yaml.safe_load(open('job.yaml'))))";
    let job: Value = Run::of(rig.program(&installed("hermes/bin/python"), &["-c", read])).ok().out.parse().unwrap();
    let container = &job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(
        (&job["spec"]["schedule"], &container["command"][3]),
        (&json!("0,15,30,45 * * * *"), &json!("/data/a: b"))
    );
}
