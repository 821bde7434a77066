//! A throwaway home and git repository in which the binary talks to a scripted model.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fs,
    io::Write,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Mutex,
    thread,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Reply, Run, Screen, Server, Wire};

pub struct Rig {
    pub server: Server,
    pub home: PathBuf,
    pub repo: PathBuf,
    pub agent_dir: PathBuf,
    /// The binary's `TMPDIR`.
    pub tmp: PathBuf,
    binary: String,
    env: BTreeMap<OsString, OsString>,
    settings: Mutex<Settings>,
    _folders: [TempDir; 2],
}

/// What settings.json is made from.
#[derive(Default)]
struct Settings {
    model: Value,
    overrides: Value,
}

impl Rig {
    pub const KEY: &str = "test-key-0123456789";

    /// The default model is `test/m`, served on `wire`. The repository has one empty commit on `main`.
    pub fn new(binary: &str, wire: Wire) -> Self {
        let folders = [folder_in(&outside_temp()), folder_in(&env::temp_dir())];
        let [root, tmp] = folders.each_ref().map(|folder| folder.path().canonicalize().expect("resolve a new folder"));
        let (home, repo) = (root.join("home"), root.join("repo"));
        let env = [
            ("HOME", home.clone().into()),
            ("PATH", env::var_os("PATH").unwrap_or_default()),
            ("TMPDIR", tmp.clone().into()),
            ("LANG", "C.UTF-8".into()),
            ("TERM", "xterm-256color".into()),
        ];
        let rig = Self {
            server: Server::start(),
            agent_dir: home.join(".pi/agent"),
            home,
            repo,
            tmp,
            binary: binary.into(),
            env: env.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            settings: Mutex::default(),
            _folders: folders,
        };
        fs::create_dir(&rig.repo).expect("create the repository");
        rig.put(rig.home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
        rig.git(&["init", "--quiet", "--initial-branch=main"]);
        rig.git(&["commit", "--quiet", "--allow-empty", "--message=Start"]);
        rig.configure(wire, json!({}));
        rig
    }

    /// Rewrites models.json. If the overrides give the model another `id`, the default model follows it.
    pub fn configure(&self, wire: Wire, model_overrides: Value) {
        let model = merged(json!({"id": "m", "contextWindow": 1_000_000}), &model_overrides);
        let base_url = self.server.base_url(wire);
        let provider = json!({"api": wire.api(), "baseUrl": base_url, "apiKey": Self::KEY, "models": [model]});
        self.put(self.agent_dir.join("models.json"), json!({"providers": {"test": provider}}).to_string());
        self.save_settings(|settings| settings.model = model["id"].clone());
    }

    /// Rewrites settings.json as these keys over `defaultProvider` and `defaultModel`.
    pub fn settings(&self, overrides: Value) {
        self.save_settings(|settings| settings.overrides = overrides);
    }

    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.env.insert(name.as_ref().into(), value.as_ref().into());
    }

    /// Writes a file and its folders. Here and below, a relative path starts at the repository.
    pub fn put(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().expect("a path to a file"))
            .and_then(|()| fs::write(&path, content))
            .unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
        path
    }

    pub fn bytes(&self, path: impl AsRef<Path>) -> Vec<u8> {
        let path = self.repo.join(path);
        fs::read(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.repo.join(path).exists()
    }

    /// Runs git in the repository, and returns its output without the final newline.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        Run::of(self.isolated("git", args)).ok().out.trim_end().into()
    }

    /// The binary with no input and piped output, in a process group of its own.
    pub fn command(&self, args: &[&str]) -> Command {
        self.isolated(&self.binary, args)
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(self.command(args))
    }

    #[track_caller]
    pub fn run_with_stdin(&self, args: &[&str], input: &[u8]) -> Run {
        let mut child = self.command(args).stdin(Stdio::piped()).spawn().expect("start the binary");
        let (mut stdin, input) = (child.stdin.take().expect("a piped stdin"), input.to_vec());
        // The child may refuse its input without reading all of it.
        thread::spawn(move || stdin.write_all(&input).ok());
        Run::wait(child)
    }

    /// The binary in a terminal of its own.
    pub fn screen(&self, args: &[&str], columns: u16, rows: u16) -> Screen {
        self.screen_of(&self.binary, args, columns, rows)
    }

    pub fn screen_of(&self, program: &str, args: &[&str], columns: u16, rows: u16) -> Screen {
        Screen::start(self.in_repo(program, args), columns, rows).expect("start a program in a terminal")
    }

    /// Has the model make one call, and returns the result that it was sent.
    #[track_caller]
    pub fn call(&self, name: &str, args: Value) -> String {
        self.server.says([Reply::call(name, args), Reply::text("done")]);
        self.run(&["-p", "go"]).ok();
        self.server.last().results().pop().expect("a result in the last request")
    }

    #[track_caller]
    pub fn shell(&self, command: &str) -> String {
        self.call("bash", json!({"command": command}))
    }

    fn in_repo(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.repo).env_clear().envs(&self.env);
        command
    }

    fn isolated(&self, program: &str, args: &[&str]) -> Command {
        let mut command = self.in_repo(program, args);
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn save_settings(&self, change: impl FnOnce(&mut Settings)) {
        let mut settings = self.settings.lock().expect("no earlier save failed");
        change(&mut settings);
        let file = merged(json!({"defaultProvider": "test", "defaultModel": settings.model}), &settings.overrides);
        self.put(self.agent_dir.join("settings.json"), file.to_string());
    }
}

fn merged(mut base: Value, overrides: &Value) -> Value {
    for (key, value) in overrides.as_object().into_iter().flatten() {
        base[key] = value.clone();
    }
    base
}

/// A sandbox leaves temporary folders writable, and a folder in the checkout would inherit its context files.
fn outside_temp() -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    cache.unwrap_or_else(|| env::home_dir().expect("a home folder").join(".cache")).join("pi-tests")
}

fn folder_in(parent: &Path) -> TempDir {
    fs::create_dir_all(parent)
        .and_then(|()| TempDir::with_prefix_in("rig-", parent))
        .unwrap_or_else(|error| panic!("cannot create a folder in {}: {error}", parent.display()))
}
