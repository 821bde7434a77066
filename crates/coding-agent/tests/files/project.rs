//! A throwaway working directory with the tools built on it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use agent::tool::{Call, Output, Tool, ToolError};
use pirs_coding_agent::config::{Config, Folders};
use pirs_coding_agent::grant::{Approvals, Grant, GrantOptions};
use pirs_coding_agent::tools::files::{FileTool, SeenFiles};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) struct Project {
    pub seen: Arc<SeenFiles>,
    grant: Arc<Grant>,
    _folder: TempDir,
}

impl Project {
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let config = Config::load(Folders::locate(Some(".agent".as_ref()), folder.path()).unwrap(), None).unwrap();
        let grant =
            Grant::compile(&config, &GrantOptions::default(), Approvals::default(), &mut Vec::new()).unwrap().into();
        Self { seen: Arc::default(), grant, _folder: folder }
    }

    pub(crate) fn with(name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let project = Self::new();
        project.put(name, bytes);
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.grant.cwd().join(name)
    }

    pub(crate) fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Pads a file with NULs that take no room on disk.
    pub(crate) fn extend(&self, name: &str, len: u64) {
        fs::File::options().write(true).open(self.path(name)).unwrap().set_len(len).unwrap();
    }

    pub(crate) fn shell(&self, script: &str) {
        assert!(Command::new("sh").args(["-ec", script]).current_dir(self.grant.cwd()).status().unwrap().success());
    }

    pub(crate) fn tool(&self, name: &str) -> Box<dyn Tool> {
        Box::new(FileTool::named(name, self.grant.clone(), self.seen.clone()).unwrap())
    }

    pub(crate) fn run(&self, name: &str, call: Call) -> Result<Output, ToolError> {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(self.tool(name).run(call))
    }

    pub(crate) fn output(&self, name: &str, arguments: Value) -> Output {
        self.run(name, Call::new(arguments)).unwrap()
    }

    /// The text that the model gets.
    pub(crate) fn call(&self, name: &str, arguments: Value) -> Result<String, String> {
        self.run(name, Call::new(arguments)).map(|output| text(&output)).map_err(|error| text(&error.0))
    }

    pub(crate) fn read(&self, path: &str) -> Result<String, String> {
        self.call("read", json!({ "path": path }))
    }

    pub(crate) fn write(&self, path: &str, content: &str) -> Result<String, String> {
        self.call("write", json!({ "path": path, "content": content }))
    }

    pub(crate) fn edit(&self, path: &str, pairs: &[(&str, &str)]) -> Result<String, String> {
        self.call("edit", edits(path, pairs))
    }
}

pub(crate) fn edits(path: &str, pairs: &[(&str, &str)]) -> Value {
    let edits: Vec<_> = pairs.iter().map(|(old, new)| json!({ "oldText": old, "newText": new })).collect();
    json!({ "path": path, "edits": edits })
}

pub(crate) fn text(output: &Output) -> String {
    ai::Content::joined(&output.content).into()
}

pub(crate) fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(order).collect()
}

pub(crate) fn numbered(lines: usize) -> String {
    (1..=lines).map(|number| format!("line {number}\n")).collect()
}

#[track_caller]
pub(crate) fn assert_refused(result: Result<String, String>, reason: &str) {
    assert!(result.as_ref().is_err_and(|text| text.contains(reason)), "expected {reason:?} in {result:?}");
}
