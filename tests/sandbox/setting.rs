//! Runs a test on each kind of machine, in a network namespace of its own, and lets it play the model call by call.

use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;
use std::{env, thread};

use serde_json::{Value, json};
use testkit::{Reply, Request, Rig, Run};

use crate::stage::{PI, assert_holds, rig};

/// A documentation address, given to the namespace's loopback device.
pub(crate) const OTHER_HOST: &str = "192.0.2.7";
const IN_NAMESPACE: &str = "PI_TEST_IN_NAMESPACE";
const DENY_NAMESPACES: &str = "echo 0 | tee /proc/sys/user/max_{user,mnt}_namespaces >/dev/null && exec \"$@\"";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Setting {
    Root,
    Unprivileged,
    NoNamespaces,
}

/// A running pi whose model is the test.
pub(crate) struct Session {
    child: Child,
    replies: Sender<Reply>,
    requests: Receiver<Request>,
}

/// Starts the test again in a new network namespace, where it is root, and there gives it a fresh rig for each setting.
pub(crate) fn in_each_setting(test: impl Fn(Setting, &mut Rig)) {
    if env::var_os(IN_NAMESPACE).is_some() {
        for setting in [Setting::Root, Setting::Unprivileged, Setting::NoNamespaces] {
            println!("setting: {setting:?}");
            let mut rig = rig();
            rig.env("PATH", format!("/usr/bin:{}", env::var("PATH").unwrap()));
            test(setting, &mut rig);
        }
        return;
    }
    let script =
        format!("PATH=$PATH:/usr/sbin; ip link set lo up && ip addr add {OTHER_HOST}/32 dev lo && exec \"$@\"");
    let mut command = Command::new("unshare");
    command.arg(if rustix::process::geteuid().is_root() { "-n" } else { "-Urn" }).args(["sh", "-c", &script, "sh"]);
    command.arg(env::current_exe().unwrap()).args(["--exact", thread::current().name().unwrap()]);
    let kept = ["PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME", "CARGO_HOME"];
    command.env_clear().envs(env::vars().filter(|(name, _)| kept.contains(&name.as_str()))).env(IN_NAMESPACE, "1");
    assert_holds(&Run::of(command.stdout(Stdio::piped()).stderr(Stdio::piped())).ok().out, &["1 passed"]);
}

impl Setting {
    pub(crate) fn has_mounts(self) -> bool {
        self != Self::NoNamespaces
    }

    /// `words` are a program and its arguments.
    pub(crate) fn command(self, rig: &Rig, words: &[&str]) -> Command {
        let wrapper: &[&str] = match self {
            Self::Root => &["env"],
            Self::Unprivileged => &["unshare", "--map-user=1000", "--map-group=1000"],
            Self::NoNamespaces => {
                &["unshare", "-Ur", "bash", "-c", DENY_NAMESPACES, "bash", "setpriv", "--bounding-set=-all"]
            }
        };
        rig.program(wrapper[0], &[&wrapper[1..], words].concat())
    }

    pub(crate) fn start(self, rig: &Rig, flags: &[&str]) -> Session {
        let tools = "read,write,edit,bash,grep,find,ls";
        Session::start(rig, self.command(rig, &[&[PI, "--tools", tools, "-p", "go"], flags].concat()))
    }
}

impl Session {
    pub(crate) fn start(rig: &Rig, mut command: Command) -> Self {
        let ((replies, next_reply), (arrived, requests)) = (mpsc::channel(), mpsc::channel());
        rig.server.script(move |request| {
            _ = arrived.send(request.clone());
            next_reply.recv().unwrap_or_else(|_| Reply::text("done"))
        });
        let session = Self { child: command.spawn().unwrap(), replies, requests };
        session.next_request();
        session
    }

    pub(crate) fn call(&self, tool: &str, arguments: Value) -> String {
        self.replies.send(Reply::call(tool, arguments)).unwrap();
        self.next_request().results().pop().unwrap()
    }

    pub(crate) fn bash(&self, command: &str) -> String {
        self.call("bash", json!({"command": command}))
    }

    pub(crate) fn job(&self, command: &str) -> String {
        self.call("bash", json!({"command": command, "background": true}))
    }

    pub(crate) fn write(&self, path: &str) -> String {
        self.call("write", json!({"path": path, "content": "planted"}))
    }

    pub(crate) fn read(&self, path: &str) -> String {
        self.call("read", json!({"path": path}))
    }

    /// Every step must succeed, with no note from the sandbox after it.
    #[track_caller]
    pub(crate) fn works(&self, script: &str) -> String {
        let result = self.bash(&format!("set -eo pipefail\n{}\necho worked", script.replace(" && ", "; ")));
        assert!(result.ends_with("worked\n"), "{script}\n{result}");
        result
    }

    #[track_caller]
    pub(crate) fn fails(&self, script: &str) -> String {
        let result = self.bash(script);
        assert!(result.contains("The command exited with status"), "{script}\n{result}");
        result
    }

    #[track_caller]
    pub(crate) fn finish(self) -> Run {
        drop(self.replies);
        Run::wait(self.child).ok()
    }

    /// The user was told nothing either.
    #[track_caller]
    pub(crate) fn finish_quietly(self) {
        assert_eq!(self.finish().err, "");
    }

    fn next_request(&self) -> Request {
        self.requests.recv_timeout(Duration::from_secs(30)).expect("a request from pi")
    }
}

/// A shell loop that waits for a file.
pub(crate) fn await_file(name: &str) -> String {
    format!("until [ -e {name} ]; do sleep 0.01; done")
}
