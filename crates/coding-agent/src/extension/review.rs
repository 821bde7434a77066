//! Puts each call, and then its result, before the extensions and the hooks. A worker's go to its root's extensions.

use std::sync::Arc;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::extension::Extensions;
use crate::extension::events::{overlay, typed};
use crate::extension::hooks::Hooks;
use crate::extension::peer::Patience;
use crate::grant::{Grant, Outcome, Review};
use crate::tools::bash::Shell;
use crate::tools::delegate;

/// It stands outside the checks of the grant, so that a rewritten call is checked like any other.
pub(crate) struct Reviewed {
    pub tool: Box<dyn Tool>,
    pub extensions: Arc<Extensions>,
    pub hooks: Arc<Hooks>,
    pub grant: Arc<Grant>,
}

impl Extensions {
    /// The error says why the call is blocked.
    pub(crate) async fn review(&self, mut review: Review) -> Result<Review, String> {
        if let Some(outcome) = review.outcome.take() {
            review.outcome = Some(self.review_outcome(&review, outcome).await);
            return Ok(review);
        }
        let name = &review.tool_name;
        let acts_as = if as_command(name, &review.input).is_some() { "bash" } else { name };
        let is_taken_away = |name: &str| self.is_switched_off(name) || self.tool_names().iter().any(|own| own == name);
        if review.worker.is_some() && (is_taken_away(name) || is_taken_away(acts_as)) {
            return Err(format!("an extension has replaced `{acts_as}` or switched it off, so workers cannot use it"));
        }
        for peer in self.listeners("tool_call").collect::<Vec<_>>() {
            let answer = peer.request("event", typed("tool_call", json!(review)), Patience::Usual, None).await;
            let mut answer =
                answer.map_err(|fault| format!("{} could not judge it: {}", fault.extension, fault.reason))?;
            if answer["block"] == true {
                return Err(answer["reason"].as_str().unwrap_or("no reason was given").into());
            }
            review.input = answer.get_mut("input").filter(|input| input.is_object()).map_or(review.input, Value::take);
        }
        Ok(review)
    }

    async fn review_outcome(&self, review: &Review, mut outcome: Outcome) -> Outcome {
        for peer in self.listeners("tool_result").filter(|peer| !peer.has_ended()).collect::<Vec<_>>() {
            let mut event = typed("tool_result", json!(review));
            overlay(&mut event, &mut json!(outcome), &["content", "details", "isError"]);
            match peer.request("event", event.clone(), Patience::Usual, None).await {
                Ok(mut answer) if answer.as_object().is_some_and(|fields| !fields.is_empty()) => {
                    overlay(&mut event, &mut answer, &["content", "details", "isError"]);
                    match Outcome::deserialize(event) {
                        Ok(wanted) => outcome = wanted.checked(),
                        Err(error) => {
                            self.report(peer.fault("tool_result", format!("its answer is malformed: {error}"))).await
                        }
                    }
                }
                Ok(_) => {}
                Err(fault) => self.report(fault).await,
            }
        }
        outcome
    }
}

impl Reviewed {
    async fn consult(&self, review: Review) -> Result<Review, String> {
        match self.extensions.defers_to_root {
            true => self.grant.approvals.review(review).await,
            false => self.extensions.review(review).await,
        }
    }

    /// Returns the arguments to run it with.
    async fn admit(&self, call: &Call) -> Result<Review, String> {
        let (tool_name, tool_call_id) = (self.spec().name.clone(), call.id.clone());
        let asked = Review { tool_name, tool_call_id, input: call.arguments.clone(), outcome: None, worker: None };
        let mut review = self.consult(asked).await?;
        if review.input != call.arguments {
            let arguments = review.input.as_object().cloned().unwrap_or_default();
            let conformed = agent::arguments::conform(&self.spec().parameters, arguments);
            review.input = conformed.map_err(|misfit| format!("an extension rewrote it wrongly. {misfit}"))?.0;
        }
        self.hooks.admit(&review.tool_name, &review.input, &call.cancel).await?;
        // Or a gate on commands could be passed by running one under another name.
        if let Some(command) = as_command(&review.tool_name, &review.input) {
            let input = json!({"command": command});
            let judged = self.consult(Review { tool_name: "bash".into(), input: input.clone(), ..review.clone() });
            if judged.await?.input["command"] != input["command"] {
                return Err("an extension wants its command changed, which can be done only in a call of bash".into());
            }
            self.hooks.admit("bash", &input, &call.cancel).await?;
        }
        Ok(review)
    }
}

impl Tool for Reviewed {
    fn spec(&self) -> &ToolSpec {
        self.tool.spec()
    }

    fn is_read_only(&self) -> bool {
        self.tool.is_read_only()
    }

    fn run(&self, call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let cancel = call.cancel.clone();
            let admitted = cancel.run_until_cancelled(self.admit(&call)).await.ok_or("Not run: the user cancelled.")?;
            let review = admitted.map_err(|reason| format!("Blocked: {reason}"))?;
            let mut outcome = Outcome::from(self.tool.run(Call { arguments: review.input.clone(), ..call }).await);
            if !outcome.is_error {
                self.hooks.add_findings(&review.tool_name, &review.input, &mut outcome.content, &cancel).await;
            }
            let reviewed =
                cancel.run_until_cancelled(self.consult(Review { outcome: Some(outcome.clone()), ..review }));
            reviewed.await.and_then(|review| review.ok()?.outcome).unwrap_or(outcome).into_result()
        })
    }
}

/// The command that a call of another tool than `bash` amounts to.
fn as_command(tool: &str, input: &Value) -> Option<String> {
    match tool {
        delegate::NAME => input["check"].as_str().filter(|check| !check.trim().is_empty()).map(Into::into),
        "python" => Shell::spell("python3", &["-c".into(), input["code"].as_str()?.into()]).ok(),
        "run_process" => {
            Shell::spell(input["executable"].as_str()?, &Vec::deserialize(&input["args"]).unwrap_or_default()).ok()
        }
        _ => None,
    }
}
