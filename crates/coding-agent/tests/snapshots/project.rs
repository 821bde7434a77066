//! A throwaway workspace in which an agent and a user both change files.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use pirs_coding_agent::api::Restoration;
use pirs_coding_agent::config::{Config, Folders};
use pirs_coding_agent::grant::{Approvals, Grant, GrantOptions};
use pirs_coding_agent::snapshots::Snapshots;
use pirs_coding_agent::tools::files::FileTool;
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const SESSION: &str = "session";

pub(crate) type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub(crate) struct Project {
    pub snapshots: Arc<Snapshots>,
    pub root: PathBuf,
    pub state: PathBuf,
    grant: Arc<Grant>,
    _folder: Option<TempDir>,
}

struct Sh(ToolSpec, PathBuf);

impl Tool for Sh {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn is_read_only(&self) -> bool {
        false
    }

    fn run(&self, call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        let (folder, script) = (self.1.clone(), call.arguments["command"].as_str().unwrap().to_owned());
        Box::pin(
            async move { Ok(Output::text(tokio::task::spawn_blocking(move || sh(&folder, &script)).await.unwrap())) },
        )
    }
}

impl Project {
    /// Sets the workspace up with `script`, and begins the prompt "1".
    pub(crate) fn new(script: &str) -> Self {
        Self::with(&GrantOptions::default(), script)
    }

    pub(crate) fn with(options: &GrantOptions, script: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().join("work");
        fs::create_dir(&root).unwrap();
        sh(&root, script);
        let project = Self { _folder: Some(folder), ..Self::at(&root, options) };
        project.snapshots.begin(SESSION, "1");
        project
    }

    /// What another process has of the same workspace.
    pub(crate) fn at(root: &Path, options: &GrantOptions) -> Self {
        let folders = Folders::locate(Some(&root.with_file_name("agent")), root).unwrap();
        let (root, state, config) = (folders.cwd.clone(), folders.state(), Config::load(folders, None).unwrap());
        let grant = Arc::new(Grant::compile(&config, options, Approvals::default(), &mut Vec::new()).unwrap());
        Self { snapshots: Snapshots::new(grant.clone()), root, state, grant, _folder: None }
    }

    pub(crate) async fn call(&self, name: &str, call: Call) -> Result<Output, ToolError> {
        let tool: Box<dyn Tool> = match name {
            "write" | "edit" => Box::new(FileTool::named(name, self.grant.clone(), Arc::default()).unwrap()),
            _ => Box::new(Sh(
                ToolSpec { name: name.into(), description: String::new(), parameters: Value::Null },
                self.root.clone(),
            )),
        };
        self.snapshots.record(tool).run(call).await
    }

    pub(crate) async fn command(&self, script: &str) {
        self.call("sh", Call::new(json!({ "command": script }))).await.unwrap();
    }

    pub(crate) async fn write(&self, path: &str, content: &str) {
        self.call("write", Call::new(json!({ "path": path, "content": content }))).await.unwrap();
    }

    pub(crate) async fn edit(&self, path: &str, old: &str, new: &str) {
        let arguments = json!({ "path": path, "edits": [{ "oldText": old, "newText": new }] });
        self.call("edit", Call::new(arguments)).await.unwrap();
    }

    pub(crate) fn user(&self, script: &str) -> String {
        sh(&self.root, script)
    }

    /// The user acts in the middle of a wait for the model.
    pub(crate) async fn meanwhile(&self, script: &str) {
        let pause = || tokio::time::sleep(Duration::from_millis(150));
        pause().await;
        self.user(script);
        pause().await;
    }

    /// Ends the prompt, and undoes it as a later process would.
    pub(crate) async fn undo(&self) -> Restoration {
        self.snapshots.finish().await;
        let later = Snapshots::new(self.grant.clone());
        let before = self.tree();
        let preview = later.undo(SESSION, "1", true).await.unwrap();
        assert_eq!(self.tree(), before);
        assert_eq!(later.undo(SESSION, "1", false).await.unwrap(), preview);
        preview
    }

    pub(crate) async fn redo(&self) -> Restoration {
        Snapshots::new(self.grant.clone()).redo(SESSION, "1", false).await.unwrap()
    }

    pub(crate) fn text(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    pub(crate) fn tree(&self) -> Tree {
        tree(&self.root)
    }

    /// Whether any file of the store holds `text`, which must not be compressible.
    pub(crate) fn stores(&self, text: &str) -> bool {
        // Read by another process, since closing the database here would drop SQLite's locks.
        !sh(&self.state, &format!("grep -rlF {text} . || true")).is_empty()
    }

    pub(crate) fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.state.join("snapshots-1/store.db")).unwrap()
    }
}

pub(crate) fn left(report: &Restoration) -> Vec<&str> {
    report.left.iter().map(|(path, _)| path.as_str()).collect()
}

fn tree(root: &Path) -> Tree {
    let entries = ignore::WalkBuilder::new(root).standard_filters(false).build().skip(1).map(Result::unwrap);
    let describe = |entry: ignore::DirEntry| {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        let target = fs::read_link(path).map(|target| target.into_os_string().into_vec());
        let bytes = target.or_else(|_| fs::read(path)).unwrap_or_default();
        (path.strip_prefix(root).unwrap().into(), (metadata.mode(), bytes))
    };
    entries.map(describe).collect()
}

fn sh(folder: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}
