//! `finish`: how a worker ends its task. The claim is the result's `details`, so the transcript alone can restore it.

use agent::excerpt;
use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub(crate) const NAME: &str = "finish";
pub(crate) const MAX_SUMMARY_BYTES: usize = 50 << 10;
const MAX_FINDINGS: usize = 64;
const MAX_FINDING_BYTES: usize = 1 << 10;

/// A worker's own word on its task. It is stored, and is never evidence.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Claim {
    pub summary: String,
    pub is_blocked: bool,
    pub findings: Vec<String>,
    /// Only a verifier's counts.
    pub verdict: Option<Verdict>,
    /// What its file tools changed, as the host saw it.
    pub files: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Accepted,
    Rejected,
}

#[derive(Deserialize)]
struct Arguments {
    summary: String,
    status: Option<Status>,
    #[serde(default)]
    findings: Vec<String>,
    verdict: Option<Verdict>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Completed,
    Blocked,
}

pub(crate) struct Finish(ToolSpec);

impl Finish {
    pub(crate) fn new(is_verifier: bool) -> Self {
        let mut parameters = json!({
            "type": "object",
            "properties": {
                "summary": {"type": "string", "description": "Your whole report: the reader sees nothing else"},
                "status": {"type": "string", "enum": ["completed", "blocked"]},
                "findings": {"type": "array", "items": {"type": "string"}},
            },
            "required": ["summary"],
        });
        if is_verifier {
            parameters["properties"]["verdict"] = json!({"type": "string", "enum": ["accepted", "rejected"]});
            parameters["required"] = json!(["summary", "verdict"]);
        }
        Self(ToolSpec { name: NAME.into(), description: "End your task, and report.".into(), parameters })
    }

    /// The error is for the model.
    pub(crate) fn claim(&self, arguments: Map<String, Value>) -> Result<Claim, String> {
        let (arguments, _) = agent::arguments::conform(&self.0.parameters, arguments)?;
        let Arguments { summary, status, findings, verdict } =
            Arguments::deserialize(arguments).map_err(|error| error.to_string())?;
        if summary.len() > MAX_SUMMARY_BYTES || findings.len() > MAX_FINDINGS {
            let kib = MAX_SUMMARY_BYTES >> 10;
            return Err(format!("Give at most {kib} KiB of summary and {MAX_FINDINGS} findings."));
        }
        Ok(Claim {
            summary,
            is_blocked: status == Some(Status::Blocked),
            findings: findings.iter().map(|finding| excerpt(finding, MAX_FINDING_BYTES).into()).collect(),
            verdict: verdict.filter(|_| self.0.parameters["properties"].get("verdict").is_some()),
            files: Vec::new(),
        })
    }
}

impl Tool for Finish {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let claim = self.claim(call.parse()?)?;
            Ok(Output::text("Your report is handed in.").with_details(json!(claim)))
        })
    }
}
