//! A repository with tasks to run, and what became of them.

use std::path::PathBuf;

pub(crate) use serde_json::{Value, json};
pub(crate) use testkit::{Reply, Request, Rig, Run, until};

pub(crate) use crate::stage::*;

pub(crate) const DAILY: &str = "agents:\n  brief:\n    prompt: Write the brief.\n    cadence: daily\n";

pub(crate) fn git(line: &str) -> Reply {
    Reply::call("run_process", json!({"executable": "git", "args": Vec::from_iter(line.split(' '))}))
}

pub(crate) fn commits() -> Vec<Reply> {
    vec![write("brief.md", "x"), git("add brief.md"), git("commit -m Brief")]
}

/// The next of these that the conversation has no result of, and after them an answer.
pub(crate) fn step(calls: &[Reply], request: &Request) -> Reply {
    calls.get(request.results().len()).cloned().unwrap_or_else(|| Reply::text("done"))
}

pub(crate) trait Site {
    fn plays(&self, calls: Vec<Reply>);
    fn task_file(&self, fields: Value) -> String;
    fn task(&self, fields: Value) -> (Run, Value);
    /// `site` is this repository's entry.
    fn operator(&self, configuration: Value, site: Value);
    fn commit(&self, path: &str, content: &str);
    fn remote(&self) -> PathBuf;
    fn subjects(&self, name: &str) -> String;
    fn metrics(&self) -> Vec<Value>;
}

impl Site for Rig {
    fn plays(&self, calls: Vec<Reply>) {
        self.server.script(move |request| step(&calls, request));
    }

    fn task_file(&self, fields: Value) -> String {
        let mut spec =
            json!({"id": "t1", "repo": "../repo", "prompt": "Write the brief.", "tool_profile": "green-commit-only"});
        spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.put(self.home.join("task.json"), spec.to_string()).to_string_lossy().into()
    }

    fn task(&self, fields: Value) -> (Run, Value) {
        let run = self.run(&["run", &self.task_file(fields), "--json"]);
        let report = run.events().pop().unwrap_or_else(|| panic!("{run:?}"));
        assert_eq!(run.code == 0, report["completed"] == true, "{run:?}");
        (run, report)
    }

    fn operator(&self, mut configuration: Value, mut site: Value) {
        site["path"] = json!(self.repo);
        configuration["repos"] = json!({"site": site});
        self.put_own("unattended.json", configuration.to_string());
    }

    fn commit(&self, path: &str, content: &str) {
        self.put(path, content);
        self.git(&["add", path]);
        self.git(&["commit", "-qm", "Set up"]);
    }

    fn remote(&self) -> PathBuf {
        let remote = self.home.join("remote.git");
        self.git(&["init", "-q", "--bare", remote.to_str().unwrap()]);
        self.git(&["remote", "add", "origin", remote.to_str().unwrap()]);
        remote
    }

    /// Of the commits that runs made, newest first.
    fn subjects(&self, name: &str) -> String {
        self.git(&["log", "--format=%s", "--committer=agt-", name]).replace('\n', ", ")
    }

    fn metrics(&self) -> Vec<Value> {
        let files =
            files_under(&self.repo.join(".kaizen/metrics")).into_iter().filter(|path| !path.ends_with(".gitignore"));
        files.map(|path| self.text(path)).collect::<String>().lines().map(|line| line.parse().unwrap()).collect()
    }
}

#[track_caller]
pub(crate) fn assert_ends(report: &Value, status: &str, reason: &str) {
    assert_eq!(report["status"], status, "{report:#}");
    assert_holds(report["reason"].as_str().unwrap_or_default(), &[reason]);
}
