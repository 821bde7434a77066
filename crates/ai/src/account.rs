//! What a cloud account or a login adds to a key: an address, a signature, or limits on a request.

use std::collections::BTreeMap;

use reqwest::Url;

use crate::model::Model;

/// Where the catalog's addresses for Azure and Bedrock have a gap.
const RESOURCE_GAP: &str = "{resource}";
const REGION_GAP: &str = "{region}";
const AZURE_PATH: &str = "/openai/v1";

#[derive(Clone, Default, PartialEq)]
pub enum Account {
    #[default]
    Plain,
    /// The key is a token that draws on a ChatGPT plan.
    ChatGpt,
    Azure {
        /// Replaces the model's.
        base_url: Option<String>,
        /// By model id, for those that are not named after their model.
        deployments: BTreeMap<String, String>,
        api_version: Option<String>,
    },
    /// An API key has no project, since it belongs to one.
    Vertex(Option<Project>),
    Aws {
        region: Option<String>,
        /// Replaces the catalog's address, though not the user's.
        endpoint: Option<String>,
        /// Without these, the key is a bearer token.
        keys: Option<AwsKeys>,
    },
}

#[derive(Clone, PartialEq)]
pub struct Project {
    pub id: String,
    pub location: String,
}

#[derive(Clone, PartialEq)]
pub struct AwsKeys {
    pub id: String,
    pub secret: String,
    pub session_token: Option<String>,
}

impl Account {
    pub fn secrets(&self) -> Vec<&str> {
        let Self::Aws { keys: Some(keys), .. } = self else { return Vec::new() };
        keys.session_token.as_deref().into_iter().chain([keys.secret.as_str()]).collect()
    }

    /// What a request calls the model.
    pub(crate) fn model_name<'a>(&'a self, model: &'a Model) -> &'a str {
        match self {
            Self::Azure { deployments, .. } => deployments.get(&model.id).unwrap_or(&model.id),
            _ => &model.id,
        }
    }

    /// `None` for a model on Azure whose resource has not been named.
    pub(crate) fn base_url(&self, model: &Model) -> Option<String> {
        let url = match self {
            Self::Plain | Self::ChatGpt => model.base_url.clone(),
            Self::Azure { base_url, api_version, .. } => {
                azure_url(base_url.as_ref().unwrap_or(&model.base_url), api_version.as_deref())
            }
            Self::Vertex(project) => vertex_url(&model.base_url, project.as_ref()),
            Self::Aws { endpoint: Some(endpoint), .. } if model.base_url.contains(REGION_GAP) => endpoint.clone(),
            Self::Aws { .. } => model.base_url.replace(REGION_GAP, self.aws_region(model)),
        };
        (!url.contains(RESOURCE_GAP)).then_some(url)
    }

    /// A region that the address or the model's ARN names is the only one that can work.
    pub(crate) fn aws_region<'a>(&'a self, model: &'a Model) -> &'a str {
        let in_address = model.base_url.split('.').skip_while(|label| !label.contains("bedrock-runtime")).nth(1);
        let in_address = in_address.filter(|_| model.base_url.contains(".amazonaws.com"));
        let in_arn = model.id.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2));
        let chosen = if let Self::Aws { region, .. } = self { region.as_deref() } else { None };
        let usual = match model.id.split('.').next() {
            Some("eu") => "eu-central-1",
            Some("apac" | "jp") => "ap-northeast-1",
            Some("au") => "ap-southeast-2",
            Some("ca") => "ca-central-1",
            Some("in") => "ap-south-1",
            Some("us-gov") => "us-gov-west-1",
            _ => "us-east-1",
        };
        [in_address, in_arn, chosen].into_iter().flatten().find(|region| is_label(region)).unwrap_or(usual)
    }
}

/// Whether text can go into a host's name without making it another host.
pub fn is_label(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// Azure's portal and SDKs give the address of a resource, or of a Foundry project in it, in several forms, which all
/// mean its v1 API here. A gateway's is taken as it is.
fn azure_url(given: &str, api_version: Option<&str>) -> String {
    let Ok(mut url) = Url::parse(given) else { return given.into() };
    let clouds = [".azure.com", ".azure.us", ".azure.cn"];
    let is_azure = url.host_str().is_some_and(|host| clouds.iter().any(|cloud| host.ends_with(cloud)));
    let segments: Vec<_> = url.path().split('/').filter(|segment| !segment.is_empty()).collect();
    let (root, rest) = match &segments[..] {
        ["api", "projects", project, rest @ ..] => (format!("/api/projects/{project}"), rest),
        all => (String::new(), all),
    };
    let is_resource =
        matches!(rest, [] | ["openai"] | ["openai", "deployments", ..] | ["openai", .., "responses" | "completions"]);
    if is_azure && is_resource {
        url.set_path(&(root + AZURE_PATH));
        url.set_query(None);
    }
    // Dated versions belong to the older paths, and v1 refuses them. Other tools often leave one in the variable.
    let is_v1 = url.path().trim_end_matches('/').ends_with(AZURE_PATH);
    let is_dated = |version: &str| version.starts_with(|first: char| first.is_ascii_digit());
    let has_version = url.query_pairs().any(|(name, _)| name == "api-version");
    if let Some(version) = api_version.filter(|version| !(has_version || is_v1 && is_dated(version))) {
        url.query_pairs_mut().append_pair("api-version", version);
    }
    url.into()
}

fn vertex_url(given: &str, project: Option<&Project>) -> String {
    let host = match project.map_or("global", |project| &project.location) {
        "global" => "aiplatform".into(),
        several @ ("us" | "eu") => format!("aiplatform.{several}.rep"),
        region => format!("{region}-aiplatform"),
    };
    let mut url = given.trim_end_matches('/').replace("{location}-aiplatform", &host);
    if !url.split('/').any(|segment| matches!(segment, "v1" | "v1beta1")) {
        url += "/v1";
    }
    if let Some(Project { id, location }) = project.filter(|_| !url.contains("/projects/")) {
        url += &format!("/projects/{id}/locations/{location}");
    }
    url + "/publishers/google"
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shipped_model(provider: &str, id: &str) -> Model {
        let shipped = crate::catalog::find(provider).unwrap().definition();
        let model = json!({"id": id, "provider": provider, "api": shipped["api"], "baseUrl": shipped["baseUrl"]});
        serde_json::from_value(model).unwrap()
    }

    fn address(account: &Account, provider: &str, id: &str) -> String {
        account.base_url(&shipped_model(provider, id)).unwrap()
    }

    #[test]
    fn a_resource_is_reached_from_each_form_of_its_address() {
        for path in [
            "",
            "/",
            "/openai",
            "/openai/v1",
            "/openai/v1/responses",
            "/openai/responses?api-version=2025-04-01-preview",
            "/openai/deployments/d",
            "/openai/deployments/d/chat/completions?api-version=2025-01-01-preview",
        ] {
            let url = azure_url(&format!("https://r.openai.azure.us{path}"), None);
            assert_eq!(url, "https://r.openai.azure.us/openai/v1");
        }
        assert_eq!(azure_url("https://gateway.example/openai", None), "https://gateway.example/openai");
        let unnamed = Account::Azure { base_url: None, deployments: BTreeMap::new(), api_version: None };
        assert_eq!(unnamed.base_url(&shipped_model("azure", "m")), None);
    }

    #[test]
    fn a_foundry_project_has_the_api_under_its_own_path() {
        let project = "https://r.services.ai.azure.com/api/projects/p";
        for path in ["", "/", "/openai/v1", "/openai/v1/responses"] {
            assert_eq!(azure_url(&format!("{project}{path}"), Some("2025-05-01")), format!("{project}/openai/v1"));
        }
    }

    #[test]
    fn an_api_version_goes_only_where_it_is_taken() {
        for (given, version, wanted) in [
            ("https://r.openai.azure.com", "preview", "https://r.openai.azure.com/openai/v1?api-version=preview"),
            ("https://r.openai.azure.com", "2025-04-01-preview", "https://r.openai.azure.com/openai/v1"),
            ("https://g.example/openai", "2024-10-21", "https://g.example/openai?api-version=2024-10-21"),
            ("https://g.example/openai?api-version=1", "preview", "https://g.example/openai?api-version=1"),
        ] {
            assert_eq!(azure_url(given, Some(version)), wanted);
        }
    }

    #[test]
    fn a_location_picks_the_host() {
        let keyed = address(&Account::Vertex(None), "google-vertex", "m");
        assert_eq!(keyed, "https://aiplatform.googleapis.com/v1/publishers/google");
        for (location, host) in
            [("global", "aiplatform"), ("eu", "aiplatform.eu.rep"), ("us-east5", "us-east5-aiplatform")]
        {
            let account = Account::Vertex(Some(Project { id: "p".into(), location: location.into() }));
            let wanted = format!("https://{host}.googleapis.com/v1/projects/p/locations/{location}/publishers/google");
            assert_eq!(address(&account, "google-vertex", "m"), wanted);
        }
    }

    #[test]
    fn a_region_comes_from_the_arn_then_the_account_then_the_model() {
        for (chosen, id, region) in [
            (Some("us-west-2"), "arn:aws:bedrock:eu-west-3:1:application-inference-profile/x", "eu-west-3"),
            (Some("us-west-2"), "us.anthropic.claude-opus-5-5", "us-west-2"),
            (None, "eu.anthropic.claude-opus-5-5", "eu-central-1"),
            (None, "amazon.nova-pro-v1:0", "us-east-1"),
        ] {
            let account = Account::Aws { region: chosen.map(Into::into), endpoint: None, keys: None };
            assert_eq!(
                address(&account, "amazon-bedrock", id),
                format!("https://bedrock-runtime.{region}.amazonaws.com")
            );
        }
    }
}
