//! Sets the stage for a test: a rig, and ways to start, signal and inspect the binary in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use testkit::{Reply, Rig, Run, Wire};

pub(crate) const PI: &str = env!("CARGO_BIN_EXE_pi");

pub(crate) fn rig() -> Rig {
    rig_on(Wire::Completions)
}

pub(crate) fn rig_on(wire: Wire) -> Rig {
    let rig = Rig::new(PI, wire);
    // pi does not look for a local server whose models are listed, so none on this machine is ever contacted.
    for server in ["ollama", "llama.cpp", "lmstudio"] {
        rig.provider(server, json!({"models": [{"id": "none", "type": "embedding"}]}));
    }
    rig
}

pub(crate) fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

pub(crate) fn stall() -> Reply {
    Reply::text("never finished").cut_after(1).hang()
}

/// Signals the child alone, not its group, and waits for it.
pub(crate) fn stop(child: Child, signal: Signal) -> Run {
    kill_process(Pid::from_child(&child), signal).unwrap();
    Run::wait(child)
}

/// A zombie has ended, whether or not anything collects it.
pub(crate) fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub(crate) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

#[track_caller]
pub(crate) fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {:?}", &text[..text.floor_char_boundary(2000)]);
    }
}

#[track_caller]
pub(crate) fn assert_fails(run: &Run, code: i32, parts: &[&str]) {
    assert_eq!(run.code, code, "{run:?}");
    assert_holds(&run.err, parts);
}

pub(crate) trait Stage {
    fn spawn(&self, args: &[&str]) -> Child;
    /// Another program in the binary's environment, where `$PI` names the binary.
    fn program(&self, program: &str, args: &[&str]) -> Command;
    fn sh(&self, script: &str) -> Run;
    /// Empty if there is no such file.
    fn text(&self, path: impl AsRef<Path>) -> String;
    fn put_own(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf;
    /// Sets an entry of models.json. `null` removes it.
    fn provider(&self, name: &str, entry: Value);
    fn store(&self) -> PathBuf;
}

impl Stage for Rig {
    fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).spawn().unwrap()
    }

    fn program(&self, program: &str, args: &[&str]) -> Command {
        let (pi, mut command) = (self.command(&[]), Command::new(program));
        command.env_clear().envs(pi.get_envs().filter_map(|(name, value)| Some((name, value?)))).env("PI", PI);
        command.args(args).current_dir(&self.repo).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn sh(&self, script: &str) -> Run {
        Run::of(self.program("bash", &["-c", script]))
    }

    fn text(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.repo.join(path)).unwrap_or_default()).into()
    }

    fn put_own(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.put(self.agent_dir.join(name), content)
    }

    fn provider(&self, name: &str, entry: Value) {
        let mut file: Value = serde_json::from_slice(&self.bytes(self.agent_dir.join("models.json"))).unwrap();
        file["providers"][name] = entry;
        file["providers"].as_object_mut().unwrap().retain(|_, entry| !entry.is_null());
        self.put_own("models.json", file.to_string());
    }

    fn store(&self) -> PathBuf {
        files_under(&self.agent_dir).into_iter().find(|path| path.ends_with("sessions.db")).expect("a store")
    }
}
