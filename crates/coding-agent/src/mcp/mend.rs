//! Mends a server's messages. `rmcp` drops one that it cannot read, and its call would then wait out the timeout.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::process::ChildStdout;

/// `rmcp` refuses a longer line, and tells its caller so.
const MAX_LINE_BYTES: u64 = rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH as u64;
const PIPE_BYTES: usize = 64 << 10;
const INTERNAL_ERROR: i32 = -32603;

/// The same lines, mended. The task behind them ends with the server's output.
pub(super) fn lines(output: ChildStdout) -> DuplexStream {
    let (mut writer, reader) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(async move {
        let mut output = BufReader::new(output);
        loop {
            let mut line = Vec::new();
            (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await.ok().filter(|read| *read > 0)?;
            let mended = line.ends_with(b"\n").then(|| messages(&String::from_utf8_lossy(&line))).flatten();
            let written = writer.write_all(&mended.map_or(line, |texts| (texts.join("\n") + "\n").into())).await;
            if written.is_err() {
                return Some(());
            }
        }
    });
    reader
}

/// One message, or those of a batch, which the version 2025-03-26 allows. None has half of a surrogate pair. `None` if
/// the text is neither.
pub(super) fn messages(text: &str) -> Option<Vec<String>> {
    let all = match ai::json::parse(text).ok()? {
        Value::Array(batch) if !batch.is_empty() => batch,
        single => vec![single],
    };
    all.into_iter().map(|each| if let Value::Object(fields) = each { Some(message(fields)) } else { None }).collect()
}

/// As a response, it has either a result or a well-formed error.
fn message(mut fields: Map<String, Value>) -> String {
    if fields.contains_key("jsonrpc") && fields.contains_key("id") && !fields.contains_key("method") {
        let vague = |message: String| json!({"code": INTERNAL_ERROR, "message": message});
        let (key, outcome) = match (fields.shift_remove("result"), fields.shift_remove("error").unwrap_or_default()) {
            (Some(result), Value::Null) => ("result", result),
            (None, Value::Null) => ("error", vague("its answer has no result".into())),
            (_, error) if i32::deserialize(&error["code"]).is_ok() && error["message"].is_string() => ("error", error),
            (_, error) => ("error", vague(error.as_str().map_or_else(|| error.to_string(), Into::into))),
        };
        fields.insert(key.into(), outcome);
    }
    Value::from(fields).to_string()
}
