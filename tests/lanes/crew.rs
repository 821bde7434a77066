//! A root in a throwaway repository, and what it can give its workers.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use agent::tool::{Call, Tool, ToolError};
use coding_agent::config::{Config, Folders};
use coding_agent::grant::{Approvals, Grant, GrantOptions, WorkerGrant};
use coding_agent::lanes::{Landing, Lane};
use coding_agent::tools::bash::{Checked, Shell};
use serde_json::Value;
use testkit::{Rig, Wire};

const PI: &str = env!("CARGO_BIN_EXE_pi");

pub(crate) struct Crew {
    pub rig: Rig,
    pub root: Arc<Grant>,
    config: Config,
}

impl Crew {
    pub(crate) fn new() -> Self {
        Self::with(&GrantOptions::default(), "")
    }

    /// The root works in `below`.
    pub(crate) fn with(options: &GrantOptions, below: &str) -> Self {
        let rig = Rig::new(PI, Wire::ALL[0]);
        rig.put("a", "1\n2\n3\n4\n5\n");
        rig.put("src/b", "b\n");
        rig.put(".gitignore", "*.log\n");
        let folders = Folders::locate(Some(&rig.agent_dir), &rig.repo.join(below)).unwrap();
        let config = Config::load(Folders { program: PI.into(), ..folders }, None).unwrap();
        let root = Grant::compile(&config, options, Approvals::default(), &mut Vec::new()).unwrap().into();
        let crew = Self { rig, root, config };
        crew.commit("true");
        crew
    }

    pub(crate) fn worker(&self, stored: &WorkerGrant, lane: Option<&Lane>) -> Arc<Grant> {
        self.root.for_worker(stored, lane.map(Lane::path), Approvals::default()).into()
    }

    pub(crate) fn shell(&self, grant: &Arc<Grant>) -> Arc<Shell> {
        Shell::standalone(&self.config, grant.clone(), true)
    }

    /// Opens a lane, and runs `script` in it.
    pub(crate) async fn lane(&self, worker: &str, script: &str) -> Lane {
        let lane = Lane::new(&self.root, "0199-session1", worker).unwrap();
        lane.open().await.unwrap();
        sh(lane.path(), script);
        lane
    }

    pub(crate) fn user(&self, script: &str) -> String {
        sh(&self.rig.repo, script)
    }

    pub(crate) fn commit(&self, script: &str) {
        self.user(&format!("{script}; git add -A; git commit -qm 'By the user'"));
    }
}

pub(crate) async fn land(lane: &Lane) -> Landing {
    lane.land("Do the task", None, async { Ok(()) }).await.unwrap()
}

/// The files that landed.
pub(crate) async fn landed(lane: &Lane) -> Vec<String> {
    match land(lane).await {
        Landing::Landed { files, .. } => files,
        other => panic!("{other:?}"),
    }
}

pub(crate) async fn held(lane: &Lane) -> String {
    match land(lane).await {
        Landing::Held(reason) => reason,
        other => panic!("{other:?}"),
    }
}

pub(crate) async fn check(shell: &Arc<Shell>, command: &str) -> Checked {
    shell.check(command, true, Duration::from_secs(30), &Default::default()).await
}

pub(crate) async fn call(tool: &dyn Tool, arguments: Value) -> Result<String, String> {
    let text = |output: agent::tool::Output| {
        serde_json::to_value(output).unwrap()["content"][0]["text"].as_str().unwrap().to_owned()
    };
    tool.run(Call::new(arguments)).await.map(text).map_err(|ToolError(output)| text(output))
}

#[track_caller]
pub(crate) fn sh(folder: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    command.envs(
        ["AUTHOR", "COMMITTER"]
            .iter()
            .flat_map(|who| ["NAME", "EMAIL"].map(|what| (format!("GIT_{who}_{what}"), "user"))),
    );
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().into()
}

pub(crate) fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}
