//! Azure OpenAI and Vertex AI, which serve known wires at addresses and with credentials of their own.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use testkit::{Endpoint, Reply, Rig, Run, Wire};

use crate::setup::{assert_stops, events, form, provide, read_call, rig};

const TOKEN: &str = "ya29.access-0123456789";
const MODEL_PATH: &str = "publishers/google/models/gemini-4-argon:streamGenerateContent?alt=sse";

fn vertex() -> Rig {
    let rig = rig(Wire::Gemini);
    provide(&rig, "google-vertex", json!({"baseUrl": rig.server.url()}));
    rig.server.says([read_call().thinking("hm"), Reply::text("done")]);
    rig
}

fn azure() -> Rig {
    let mut rig = rig(Wire::Responses);
    rig.env("AZURE_OPENAI_API_KEY", Rig::KEY);
    rig.env("AZURE_OPENAI_BASE_URL", rig.server.url() + "/openai/v1");
    rig
}

fn ask(rig: &Rig, provider: &str) -> Run {
    rig.run(&["-p", "--provider", provider, "go"])
}

fn granted() -> (u16, Vec<u8>) {
    (200, json!({"access_token": TOKEN, "expires_in": 3599, "token_type": "Bearer"}).to_string().into())
}

#[test]
fn azure_gets_the_key_in_its_header_and_the_deployment_as_the_model() {
    let mut rig = rig(Wire::Responses);
    rig.env("AZURE_OPENAI_API_KEY", Rig::KEY);
    assert_stops(&rig.run(&["auth", "check", "azure"]), &["no address", "AZURE_OPENAI_RESOURCE_NAME"]);
    rig.env("AZURE_OPENAI_BASE_URL", rig.server.url() + "/openai/v1/");
    rig.env("AZURE_OPENAI_DEPLOYMENT_NAME_MAP", "gpt-6.2-sol=ours, deepseek-v4-pro = theirs");
    for (model, path, deployment) in
        [("gpt-6.2-sol", "responses", "ours"), ("deepseek-v4-pro", "chat/completions", "theirs")]
    {
        rig.server.says([read_call().thinking("hm"), Reply::text("done")]);
        rig.run(&["-p", "--model", &format!("azure/{model}"), "go"]).ok();
        let request = rig.server.last();
        assert_eq!((request.header("api-key"), request.header("authorization")), (Some(Rig::KEY), None));
        assert_eq!((request.target, &*request.model), (format!("/openai/v1/{path}"), deployment));
    }
}

#[test]
fn azure_takes_the_variables_that_were_set_for_openais_sdk() {
    let mut rig = rig(Wire::Responses);
    rig.env("AZURE_OPENAI_API_KEY", Rig::KEY);
    rig.env("AZURE_OPENAI_ENDPOINT", rig.server.url() + "/openai/v1");
    rig.env("AZURE_OPENAI_API_VERSION", "2025-04-01-preview");
    for (entry, target) in [
        (json!({"modelOverrides": {"gpt-6.2-sol": {"maxTokens": 9000}}}), "/openai/v1/responses"),
        (json!({"baseUrl": rig.server.url() + "/gateway"}), "/gateway/responses?api-version=2025-04-01-preview"),
    ] {
        rig.provider("azure", entry);
        ask(&rig, "azure").ok();
        assert_eq!(rig.server.last().target, target);
    }
    rig.env("AZURE_OPENAI_DEPLOYMENT_NAME_MAP", "a=b, gpt-6.2-sol=");
    assert_stops(&ask(&rig, "azure"), &["`gpt-6.2-sol=` in", "model=deployment"]);
}

#[test]
fn azure_gives_the_cause_of_a_failure_in_the_event_after_it() {
    let rig = azure();
    let failed = json!({"type": "response.failed", "response": {"error": null}});
    let cause = json!({"type": "error", "error": {"code": "content_policy_violation", "message": "Flagged"}});
    rig.server.says([events(&[failed.clone(), cause])]);
    assert_stops(&ask(&rig, "azure"), &["declined to answer (Flagged)"]);
    assert_eq!(rig.server.requests().len(), 1);
    rig.server.says([events(&[failed]).hang(), Reply::text("done")]);
    assert_eq!(ask(&rig, "azure").ok().out, "done\n");
}

#[test]
fn azures_filter_is_named_when_it_ends_a_reply() {
    let rig = azure();
    let results = json!({"hate": {"filtered": false}, "protected_material_code": {"filtered": true}});
    let response = json!({"incomplete_details": {"reason": "content_filter"},
                          "content_filters": [{"blocked": false}, {"blocked": true, "content_filter_results": results}]});
    let chunks = [
        json!({"choices": [], "prompt_filter_results": [{"prompt_index": 0}], "usage": null}),
        json!({"choices": [{"delta": {"content": "Some"}, "finish_reason": null}]}),
        json!({"choices": [{"finish_reason": "content_filter", "content_filter_results": results}]}),
    ];
    let incomplete = [json!({"type": "response.incomplete", "response": response})];
    for (model, stream) in [("azure/gpt-6.2-sol", &incomplete[..]), ("azure/deepseek-v4-pro", &chunks)] {
        rig.server.says([events(stream)]);
        assert_stops(&rig.run(&["-p", "--model", model, "go"]), &["(content_filter: protected_material_code)"]);
    }
}

#[test]
fn azures_firewall_is_not_blamed_on_the_key() {
    let rig = azure();
    rig.server.says([Reply::error(403, "Access denied due to Virtual Network/Firewall rules.")]);
    assert_stops(&ask(&rig, "azure"), &["denies access to the resource", "Networking"]);
    rig.server.says([Reply::error(401, "Access denied due to invalid subscription key.")]);
    assert_stops(&ask(&rig, "azure"), &["refused the key in AZURE_OPENAI_API_KEY"]);
}

#[test]
fn settings_in_auth_json_beat_the_environment_and_outlast_a_new_key() {
    let mut rig = rig(Wire::Responses);
    rig.env("AZURE_OPENAI_API_VERSION", "other");
    let env = json!({"AZURE_OPENAI_BASE_URL": rig.server.url(), "AZURE_OPENAI_API_VERSION": "preview"});
    rig.put(
        rig.agent_dir.join("auth.json"),
        json!({"azure": {"type": "api_key", "key": "old", "env": env}}).to_string(),
    );
    rig.run_with_stdin(&["auth", "login", "azure"], b"new").ok();
    ask(&rig, "azure").ok();
    let request = rig.server.last();
    assert_eq!((&*request.target, request.header("api-key")), ("/responses?api-version=preview", Some("new")));
}

#[test]
fn a_vertex_api_key_needs_no_project() {
    let mut rig = vertex();
    assert_stops(&ask(&rig, "google-vertex"), &["GOOGLE_CLOUD_API_KEY", "gcloud auth application-default login"]);
    rig.env("GOOGLE_CLOUD_API_KEY", Rig::KEY);
    ask(&rig, "google-vertex").ok();
    let request = rig.server.last();
    assert_eq!((request.header("x-goog-api-key"), &request.target), (Some(Rig::KEY), &format!("/v1/{MODEL_PATH}")));
}

#[test]
fn a_service_account_signs_for_one_token_that_is_then_masked() {
    let key = RsaKeyPair::generate(KeySize::Rsa2048).unwrap();
    let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public_key().as_ref().to_vec());
    let google = Endpoint::start(move |request| {
        let (fields, decode) = (form(request), |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap());
        assert_eq!(fields["grant_type"], "urn:ietf:params:oauth:grant-type:jwt-bearer");
        let (message, signature) = fields["assertion"].rsplit_once('.').unwrap();
        public.verify(message.as_bytes(), &decode(signature)).unwrap();
        let parts: Vec<Value> = message.split('.').map(|part| serde_json::from_slice(&decode(part)).unwrap()).collect();
        assert_eq!(parts[0], json!({"alg": "RS256", "typ": "JWT", "kid": "k1"}));
        let (issued, audience) =
            (parts[1]["iat"].as_u64().unwrap(), format!("http://{}/token", request.header("host").unwrap()));
        let scope = "https://www.googleapis.com/auth/cloud-platform";
        assert_eq!(
            parts[1],
            json!({"iss": "bot@p.example", "scope": scope, "aud": audience, "iat": issued, "exp": issued + 3600})
        );
        granted()
    });
    let mut rig = vertex();
    let pem = BASE64_STANDARD.encode(key.as_der().unwrap().as_ref());
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{}\n{}\n-----END PRIVATE KEY-----\n", &pem[..64], &pem[64..]);
    let file = json!({"type": "service_account", "project_id": "p", "client_email": "bot@p.example",
                      "private_key_id": "k1", "private_key": pem, "token_uri": google.url() + "/token"});
    let path = rig.put(rig.home.join("key.json"), format!("\u{feff}{file}"));
    rig.env("GOOGLE_APPLICATION_CREDENTIALS", path);
    rig.env("GOOGLE_CLOUD_LOCATION", "us-east5");
    rig.put("a.txt", TOKEN);
    ask(&rig, "google-vertex").ok();
    let request = rig.server.last();
    assert_eq!(request.target, format!("/v1/projects/p/locations/us-east5/{MODEL_PATH}"));
    assert_eq!(request.header("authorization").unwrap(), format!("Bearer {TOKEN}"));
    assert!(request.results()[0].contains("[masked]"));
    assert_eq!(google.received().len(), 1);
}

#[test]
fn a_gcloud_login_is_refreshed_and_bills_its_quota_project() {
    let google = Endpoint::start(|request| {
        let fields = form(request);
        assert_eq!(["grant_type", "client_id", "client_secret"].map(|name| &fields[name]), ["refresh_token", "c", "s"]);
        let refusal =
            json!({"error": "invalid_grant", "error_description": format!("{} is revoked", fields["refresh_token"])});
        if fields["refresh_token"] == "1//good+token" { granted() } else { (400, refusal.to_string().into()) }
    });
    let mut rig = vertex();
    rig.env("GOOGLE_CLOUD_PROJECT", "p");
    let ask_with = |kind: &str, token: &str| {
        let file = json!({"type": kind, "client_id": "c", "client_secret": "s", "refresh_token": token,
                          "quota_project_id": "billed", "token_uri": google.url()});
        rig.put(rig.home.join(".config/gcloud/application_default_credentials.json"), file.to_string());
        ask(&rig, "google-vertex")
    };
    ask_with("authorized_user", "1//good+token").ok();
    let request = rig.server.last();
    assert_eq!(request.target, format!("/v1/projects/p/locations/global/{MODEL_PATH}"));
    assert_eq!(request.header("x-goog-user-project"), Some("billed"));
    assert_stops(&ask_with("authorized_user", "1//stale-0123456789"), &["[masked] is revoked", "gcloud auth"]);
    assert_stops(&ask_with("external_account", ""), &["has the type `external_account`"]);
    ask_with("authorized_user", "1//good+token").ok();
    rig.env("GOOGLE_CLOUD_QUOTA_PROJECT", "other");
    ask(&rig, "google-vertex").ok();
    assert_eq!(rig.server.last().header("x-goog-user-project"), Some("other"));
}

#[test]
fn credentials_kept_for_other_work_never_beat_a_local_model() {
    let mut rig = rig(Wire::Completions);
    rig.env("AWS_ACCESS_KEY_ID", "AKID");
    rig.env("AWS_SECRET_ACCESS_KEY", Rig::KEY);
    rig.env("OLLAMA_HOST", rig.server.url());
    rig.server.serve("/api/tags", json!({"models": [{"name": "local"}]}));
    for name in ["models.json", "settings.json"] {
        rig.put(rig.agent_dir.join(name), "{}");
    }
    let chosen = || rig.run(&["auth", "check", "--json"]).ok().events()[0]["provider"].clone();
    assert_eq!(chosen(), "ollama");
    let mut screen = rig.screen(&["auth", "login", "amazon-bedrock"], 120, 10);
    screen.shows("or just Enter to use your AWS profile");
    screen.write("\r");
    assert!(screen.exit().success());
    assert_eq!(chosen(), "amazon-bedrock");
}
