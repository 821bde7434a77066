//! What a run tells the hub. A key depends only on what is told, so telling it again after a kill adds nothing.

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::Hub;
use super::outbox::Dispatch;
use crate::error::Error;
use crate::unattended::Report;
use crate::unattended::record::Record;

impl Hub {
    pub(in crate::unattended) fn progress(&self, record: &Record, summary: &str) -> Result<(), Error> {
        self.event(record, "progress", "run_progress", summary, json!([record.attempt, summary]), json!({}))
    }

    pub(in crate::unattended) fn decision(&self, record: &Record, is_accepted: bool) -> Result<(), Error> {
        let summary = if is_accepted { "the commits are accepted" } else { "the work is withdrawn" };
        let detail = json!({"accepted": is_accepted, "commits": record.report.commits, "reason": record.report.reason});
        self.event(record, "decision", "run_decision", summary, json!(record.attempt), detail)
    }

    pub(in crate::unattended) fn outcome(&self, record: &Record) -> Result<(), Error> {
        let (report, attempt) = (&record.report, json!(record.attempt));
        if report.completed {
            // Whichever attempt or machine completes it.
            let name = record.completion_event.as_deref().unwrap_or("run_completed");
            self.event(record, "completion", name, "the task is complete", Value::Null, json!(report))?;
        } else {
            self.event(record, "failure", "run_failed", "the run failed", attempt, json!(report))?;
        }
        if record.is_from_hub { self.close(report, &record.attempt) } else { Ok(()) }
    }

    pub(in crate::unattended) fn close(&self, report: &Report, attempt: &str) -> Result<(), Error> {
        let body = json!({"idempotency_key": key(json!(["close", report.id, attempt])), "holder": self.holder(), "report": report});
        self.queue(Dispatch { closes: Some(report.id.clone()), body })
    }

    fn event(
        &self,
        record: &Record,
        kind: &str,
        name: &str,
        summary: &str,
        occasion: Value,
        mut detail: Value,
    ) -> Result<(), Error> {
        let Report { id, repo, agent, .. } = &record.report;
        ai::json::merge(
            &mut detail,
            json!({"repo": repo, "agent": agent, "slot": record.slot, "attempt": record.attempt}),
        );
        let body = json!({
            "idempotency_key": key(json!([kind, repo, id, record.digest, occasion])),
            "kind": kind,
            "type": name,
            "task_id": id,
            "identity": record.identity(),
            "holder": self.holder(),
            "at": agent::tree::now(),
            "summary": summary,
            "detail": detail,
        });
        self.queue(Dispatch { closes: None, body })
    }
}

fn key(parts: Value) -> String {
    format!("{:032x}", xxh3_128(parts.to_string().as_bytes()))
}
