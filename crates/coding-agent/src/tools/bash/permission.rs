//! Whether a command may run, and how far out of the sandbox.

use tokio_util::sync::CancellationToken;

use crate::api::{ApprovalRequest, Reach, Rule};
use crate::commands;
use crate::grant::Grant;
use crate::grant::approvals::flag;

/// More rules than this would not be read before they were agreed to.
const MAX_RULES: usize = 8;
/// Parsing a longer script on the session's thread would hold up its events.
const MAX_QUICK_BYTES: usize = 16 << 10;

/// A script, and what the user has allowed so far.
struct Case {
    script: String,
    reach: Reach,
    /// Whether `reach` is more than the grant gives.
    goes_beyond: bool,
    rules: Vec<String>,
    rules_of_reach: Vec<String>,
}

/// Returns the reach at which to run it. `wanted` is what it needs, and `reason` the caller's word on why.
pub(super) async fn obtain(
    grant: &Grant,
    script: &str,
    wanted: Reach,
    reason: Option<&str>,
    cancel: &CancellationToken,
) -> Result<Reach, String> {
    let reach = wanted.max(grant.reach());
    if !grant.is_confined() {
        return Ok(reach);
    }
    let case = Case {
        script: script.into(),
        reach,
        goes_beyond: reach > grant.reach(),
        rules: grant.approvals.commands(Reach::Sandbox),
        rules_of_reach: grant.approvals.commands(reach),
    };
    let request = if script.len() <= MAX_QUICK_BYTES {
        case.request()
    } else {
        let judged = tokio::task::spawn_blocking(|| case.request()).await;
        judged.map_err(|error| format!("Cannot read the command: {error}."))?
    };
    if let Some(mut request) = request {
        request.reason.extend(reason.map(|reason| format!(" The reason given: {reason}")));
        grant.approvals.ask(request, cancel).await?;
    }
    Ok(reach)
}

impl Case {
    /// `None` if there is nothing to ask.
    fn request(self) -> Option<ApprovalRequest> {
        let risk = commands::unapproved_risk(&self.script, &self.rules);
        let is_covered = || !self.rules_of_reach.is_empty() && commands::is_covered(&self.script, &self.rules_of_reach);
        if risk.is_none() && (!self.goes_beyond || is_covered()) {
            return None;
        }
        // Agreeing to a risk must not leave behind a rule that opens what only a flag had opened.
        let reach = if self.goes_beyond { self.reach } else { Reach::Sandbox };
        let (action, reason) = match reach {
            Reach::Sandbox => ("run a command", None),
            Reach::Network => ("run a command with the network open", Some("The network is closed.")),
            Reach::Full => ("run a command outside the sandbox", Some("It would have your full authority.")),
        };
        let reasons = [reason.map(Into::into), risk.map(|risk| format!("This command {risk}."))];

        let all = commands::suggest(&self.script).filter(|all| all.len() <= MAX_RULES).unwrap_or_default();
        let risky = self.needed_for_risks(&all);
        let by_rule = |patterns: &[String]| {
            let flags: Vec<_> = patterns.iter().map(|pattern| flag("--allow-command", pattern)).collect();
            Some(flags.join(" ")).filter(|flags| !flags.is_empty())
        };
        let flag = match reach {
            Reach::Sandbox => by_rule(&risky),
            Reach::Network if risk.is_none() => Some("--allow-network".into()),
            Reach::Network => by_rule(&risky).map(|flags| format!("--allow-network {flags}")),
            Reach::Full => by_rule(&all),
        };
        let patterns = if self.goes_beyond { all } else { risky };
        Some(ApprovalRequest {
            action: action.into(),
            detail: self.script,
            reason: reasons.into_iter().flatten().collect::<Vec<String>>().join(" "),
            flag: flag.unwrap_or_else(|| "--sandbox off".into()),
            rules: patterns.into_iter().map(|pattern| Rule::Command { pattern, reach }).collect(),
        })
    }

    /// Those of the patterns without which a risk would stay unapproved.
    fn needed_for_risks(&self, patterns: &[String]) -> Vec<String> {
        let mut needed = patterns.to_vec();
        for pattern in patterns {
            let others: Vec<_> = needed.iter().filter(|other| *other != pattern).cloned().collect();
            if commands::unapproved_risk(&self.script, &[&self.rules[..], &others].concat()).is_none() {
                needed = others;
            }
        }
        needed
    }
}
