//! Sets the stage for a test: ways to start, signal and inspect the binary in a rig.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{Reply, Rig, Run};

/// Declares a test target's `stage` module: all of this one, with rigs around the binary that cargo built for it.
#[macro_export]
macro_rules! stage {
    () => {
        mod stage {
            pub(crate) use $crate::stage::*;

            pub(crate) const PI: &str = env!("CARGO_BIN_EXE_pi");

            pub(crate) fn rig() -> $crate::Rig {
                rig_on($crate::Wire::Completions)
            }

            pub(crate) fn rig_on(wire: $crate::Wire) -> $crate::Rig {
                $crate::Rig::new(PI, wire).without_local_servers()
            }
        }
    };
}

pub fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

pub fn write(path: &str, content: &str) -> Reply {
    Reply::call("write", json!({"path": path, "content": content}))
}

pub fn stall() -> Reply {
    Reply::text("never finished").cut_after(1).hang()
}

/// Signals the child alone, not its group, and waits for it.
pub fn stop(child: Child, signal: Signal) -> Run {
    kill_process(Pid::from_child(&child), signal).unwrap();
    Run::wait(child)
}

/// A zombie has ended, whether or not anything collects it.
pub fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {:?}", &text[..text.floor_char_boundary(2000)]);
    }
}

#[track_caller]
pub fn assert_fails(run: &Run, code: i32, parts: &[&str]) {
    assert_eq!(run.code, code, "{run:?}");
    assert_holds(&run.err, parts);
}

impl Rig {
    /// pi does not look for a local server whose models are listed, so none on this machine is ever contacted.
    pub fn without_local_servers(self) -> Self {
        for server in ["ollama", "llama.cpp", "lmstudio", "vllm"] {
            self.provider(server, json!({"models": [{"id": "none", "type": "embedding"}]}));
        }
        self
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).spawn().unwrap()
    }

    /// Another program in the binary's environment, where `$PI` names the binary.
    pub fn program(&self, program: &str, args: &[&str]) -> Command {
        let (pi, mut command) = (self.command(&[]), Command::new(program));
        command
            .env_clear()
            .envs(pi.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .env("PI", pi.get_program());
        command.args(args).current_dir(&self.repo).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn sh(&self, script: &str) -> Run {
        Run::of(self.program("bash", &["-c", script]))
    }

    /// Empty if there is no such file.
    pub fn text(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.repo.join(path)).unwrap_or_default()).into()
    }

    pub fn put_own(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.put(self.agent_dir.join(name), content)
    }

    /// Sets an entry of models.json. `null` removes it.
    pub fn provider(&self, name: &str, entry: Value) {
        let mut file: Value = serde_json::from_slice(&self.bytes(self.agent_dir.join("models.json"))).unwrap();
        file["providers"][name] = entry;
        file["providers"].as_object_mut().unwrap().retain(|_, entry| !entry.is_null());
        self.put_own("models.json", file.to_string());
    }

    pub fn store(&self) -> PathBuf {
        files_under(&self.agent_dir).into_iter().find(|path| path.ends_with("sessions.db")).expect("a store")
    }
}

impl Rig {
    /// In what was printed, in any request's body, and in any file under the home, the repository or `TMPDIR`.
    #[track_caller]
    pub fn assert_unseen(&self, secret: &str, run: &Run) {
        let holds = |bytes: &[u8]| bytes.windows(secret.len()).any(|window| window == secret.as_bytes());
        assert!(!run.out.contains(secret) && !run.err.contains(secret), "{run:?}");
        assert!(self.server.requests().iter().all(|request| !holds(&request.raw)), "the model was sent it");
        let files = [&self.home, &self.repo, &self.tmp].into_iter().flat_map(|folder| files_under(folder));
        files.filter(|path| path.is_file()).for_each(|path| assert!(!holds(&self.bytes(&path)), "{path:?} holds it"));
        assert!(!self.git(&["cat-file", "--batch", "--batch-all-objects"]).contains(secret), "git has it");
    }
}
