//! Tools that note when they start and end, and do in between whatever their arguments say.

use std::sync::{Arc, Mutex};

use ai::ToolSpec;
use pirs_agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use serde_json::json;
use tokio::sync::Barrier;

/// What has happened, in order.
pub(crate) type Log = Arc<Mutex<Vec<String>>>;

struct Toy {
    spec: ToolSpec,
    log: Log,
    pair: Barrier,
}

/// `look` only reads, and `change` does not.
pub(crate) fn toys(log: &Log) -> Arc<[Box<dyn Tool>]> {
    let parameters = json!({"type": "object", "properties": {"tag": {"type": "string"}}, "required": ["tag"]});
    let toy = |name: &str| -> Box<dyn Tool> {
        let spec = ToolSpec { name: name.into(), description: "A toy".into(), parameters: parameters.clone() };
        Box::new(Toy { spec, log: log.clone(), pair: Barrier::new(2) })
    };
    [toy("look"), toy("change")].into()
}

impl Tool for Toy {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        self.spec.name == "look"
    }

    fn run(&self, call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let tag = call.arguments["tag"].as_str().unwrap();
            self.log.lock().unwrap().push(format!("start {tag}"));
            match call.arguments["then"].as_str() {
                Some("meet") => _ = self.pair.wait().await,
                Some("await cancel") => {
                    call.progress.try_send(Output::text("waiting")).unwrap();
                    call.cancel.cancelled().await;
                }
                Some("ignore cancel") => {
                    call.progress.try_send(Output::text("waiting")).unwrap();
                    std::future::pending().await
                }
                // Gives any call that runs alongside its chance to start.
                _ => tokio::task::yield_now().await,
            }
            self.log.lock().unwrap().push(format!("end {tag}"));
            Ok(Output::text(tag))
        })
    }
}
