//! Tool calls as an editor shows them: with a kind, the places that they touch, and diffs.

use std::path::{Path, PathBuf};

use agent_client_protocol_schema::v1 as acp;
use ai::Content;
use coding_agent::call_title;
use coding_agent::config::Folders;
use serde_json::{Map, Value};

use crate::acp::content;

const MAX_TITLE_CHARS: usize = 200;

/// A call that has begun.
pub(super) struct Call {
    pub id: String,
    title: String,
    path: Option<PathBuf>,
    /// What `write` is putting in the file.
    written: Option<String>,
}

impl Call {
    pub(super) fn begin(id: &str, name: &str, arguments: &Map<String, Value>, cwd: &Path) -> (Self, acp::ToolCall) {
        let kind = match name {
            "read" => acp::ToolKind::Read,
            "edit" | "write" => acp::ToolKind::Edit,
            "grep" | "find" | "ls" | "recall" => acp::ToolKind::Search,
            "bash" | "python" | "run_process" => acp::ToolKind::Execute,
            "fetch" => acp::ToolKind::Fetch,
            "steps" => acp::ToolKind::Think,
            _ => acp::ToolKind::Other,
        };
        let title = call_title::title(name, arguments);
        let title: String =
            title.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MAX_TITLE_CHARS).collect();
        let text = |name| arguments.get(name).and_then(Value::as_str);
        let path = text("path").map(|path| cwd.join(Folders::expand_home(path)).components().collect::<PathBuf>());
        let path = path.filter(|path| kind != acp::ToolKind::Other && path.to_str().is_some());
        let shown = acp::ToolCall::new(id.to_owned(), &title)
            .kind(kind)
            .status(acp::ToolCallStatus::InProgress)
            .locations(locations(path.as_deref(), arguments.get("offset")))
            .raw_input(Value::from(arguments.clone()));
        let written = text("content").filter(|_| name == "write").map(Into::into);
        (Self { id: id.into(), title, path, written }, shown)
    }

    pub(super) fn progress(&self, so_far: &[Content]) -> acp::ToolCallUpdate {
        self.update(acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::InProgress).content(output(so_far)))
    }

    pub(super) fn end(&self, result: &[Content], details: Option<&Value>, is_error: bool) -> acp::ToolCallUpdate {
        let details = details.filter(|_| !is_error).unwrap_or(&Value::Null);
        let diffs = match (&self.path, &self.written, details["patch"].as_str()) {
            (Some(path), _, Some(patch)) => hunks(path, patch),
            (Some(path), Some(text), _) if !is_error => vec![acp::Diff::new(path, text).into()],
            _ => Vec::from_iter(details["diff"].as_str().map(content::verbatim)),
        };
        let status = if is_error { acp::ToolCallStatus::Failed } else { acp::ToolCallStatus::Completed };
        let moved = details.get("firstChangedLine").map(|line| locations(self.path.as_deref(), Some(line)));
        let content = [diffs, output(result)].concat();
        self.update(acp::ToolCallUpdateFields::new().status(status).locations(moved).content(content))
    }

    /// The title comes along because a permission request may have replaced it.
    fn update(&self, fields: acp::ToolCallUpdateFields) -> acp::ToolCallUpdate {
        acp::ToolCallUpdate::new(self.id.clone(), fields.title(self.title.clone()))
    }
}

fn locations(path: Option<&Path>, line: Option<&Value>) -> Vec<acp::ToolCallLocation> {
    let line = line.and_then(|line| u32::try_from(line.as_u64()?).ok());
    Vec::from_iter(path.map(|path| acp::ToolCallLocation::new(path).line(line)))
}

fn output(parts: &[Content]) -> Vec<acp::ToolCallContent> {
    parts.iter().map(|part| part.as_text().map_or_else(|| content::block(part).into(), content::verbatim)).collect()
}

/// Each hunk of a unified diff, as the text before and after.
fn hunks(path: &Path, patch: &str) -> Vec<acp::ToolCallContent> {
    let side = |hunk: &str, sign: char| -> String {
        hunk.split_inclusive('\n').skip(1).filter_map(|line| line.strip_prefix([' ', sign])).collect()
    };
    let hunks = patch.split("\n@@ ").skip(1).map(|hunk| format!("{}\n", hunk.strip_suffix('\n').unwrap_or(hunk)));
    hunks.map(|hunk| acp::Diff::new(path, side(&hunk, '+')).old_text(side(&hunk, '-')).into()).collect()
}
