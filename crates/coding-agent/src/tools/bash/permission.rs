//! Whether a command may run, and how far out of the sandbox.

use tokio_util::sync::CancellationToken;

use crate::api::{ApprovalRequest, Reach, Rule};
use crate::commands;
use crate::grant::Grant;
use crate::grant::approvals::flag;

/// Returns the reach at which to run it. `wanted` is what it needs, and `reason` the model's word on why.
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
    let is_covered = |reach| {
        let rules = grant.approvals.commands(reach);
        !rules.is_empty() && commands::is_covered(script, &rules.iter().map(String::as_str).collect::<Vec<_>>())
    };
    let allowed = grant.approvals.commands(Reach::Sandbox);
    let risk = commands::unapproved_risk(script, &allowed.iter().map(String::as_str).collect::<Vec<_>>());
    if risk.is_none() && (reach == grant.reach() || is_covered(reach)) {
        return Ok(reach);
    }

    let patterns = commands::suggest(script).unwrap_or_default();
    let by_rule = patterns.iter().map(|pattern| flag("--allow-command", pattern)).collect::<Vec<_>>().join(" ");
    let (action, flag) = match reach {
        _ if reach == grant.reach() && !by_rule.is_empty() => ("run a command", by_rule),
        _ if reach == grant.reach() => ("run a command", "--sandbox off".into()),
        Reach::Network if risk.is_none() => ("run a command with the network open", "--allow-network".into()),
        Reach::Network => ("run a command with the network open", by_rule),
        _ => ("run a command outside the sandbox", "--sandbox off".into()),
    };
    let reasons = [risk.map(|risk| format!("This command {risk}.")), reason.map(Into::into)];
    let request = ApprovalRequest {
        action: action.into(),
        detail: script.into(),
        reason: reasons.into_iter().flatten().collect::<Vec<String>>().join(" "),
        flag,
        rules: patterns.into_iter().map(|pattern| Rule::Command { pattern, reach }).collect(),
    };
    grant.approvals.ask(request, cancel).await.map(|()| reach)
}
