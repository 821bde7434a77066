//! A rig with a Node that is new enough, and short ways to give it extensions.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use serde_json::{Value, json};
pub(crate) use testkit::stage::write;
pub(crate) use testkit::{Reply, Rig, Run, Screen, until};

pub(crate) use crate::stage::{assert_fails, assert_holds, bash, is_alive};

pub(crate) const ESC: &str = "\x1b";
/// Longer than the time in which a new dialog ignores keys.
const READING: Duration = Duration::from_millis(600);

pub(crate) fn checkout(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
    path.canonicalize().unwrap_or_else(|_| panic!("{} is missing; run scripts/test", path.display()))
}

pub(crate) fn rig() -> Rig {
    let mut rig = crate::stage::rig();
    rig.env("PI_NODE", checkout("target/upstream/node"));
    rig
}

/// A rig whose settings name one of upstream's examples.
pub(crate) fn example(name: &str) -> Rig {
    let rig = rig();
    rig.settings(json!({"extensions": [example_path(name)]}));
    rig
}

pub(crate) fn example_path(name: &str) -> PathBuf {
    checkout(&format!("target/upstream/package/examples/extensions/{name}"))
}

pub(crate) trait Site {
    /// Adds an extension whose factory has this body.
    fn extend(&self, name: &str, body: &str);
    /// Puts a shell script ahead of all else on the binary's PATH.
    fn script(&mut self, name: &str, body: &str);
    /// Runs the prompts in turn, with a model that answers `ok` to anything.
    fn prompts(&self, prompts: &[&str]) -> Run;
    /// Has the model make these calls in turn, and returns their results.
    fn results(&self, flags: &[&str], calls: impl IntoIterator<Item = Reply>) -> Vec<String>;
    fn heard(&self) -> String;
    fn launch(&self) -> Screen;
}

impl Site for Rig {
    fn extend(&self, name: &str, body: &str) {
        let head = r#"import * as fs from "node:fs"; import { Type } from "typebox";
            const said = (text: string) => ({ content: [{ type: "text", text }] });"#;
        self.put_own(
            &format!("extensions/{name}.ts"),
            format!("{head}\nexport default function (pi: any) {{ {body} }}"),
        );
    }

    fn script(&mut self, name: &str, body: &str) {
        let path = self.put(self.home.join("programs").join(name), format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
        self.env("PATH", format!("{}/programs:{}", self.home.display(), std::env::var("PATH").unwrap()));
    }

    fn prompts(&self, prompts: &[&str]) -> Run {
        self.server.script(|_| Reply::text("ok"));
        self.run(&[&["-p"], prompts].concat()).ok()
    }

    fn results(&self, flags: &[&str], calls: impl IntoIterator<Item = Reply>) -> Vec<String> {
        self.server.says(calls.into_iter().chain([Reply::text("done")]));
        self.run(&[flags, &["-p", "go"]].concat()).ok();
        self.server.last().results()
    }

    fn heard(&self) -> String {
        self.server.last().user_texts().join("\n")
    }

    fn launch(&self) -> Screen {
        let mut screen = self.screen(&[], 160, 50);
        screen.shows("ctx ");
        screen
    }
}

pub(crate) trait Seat {
    /// Waits for a dialog with this text, and answers it with these keys.
    fn answer(&mut self, dialog: &str, keys: &str);
    /// Submits the line, and waits for the text and then for the session to settle.
    fn gets(&mut self, line: &str, text: &str);
}

impl Seat for Screen {
    #[track_caller]
    fn answer(&mut self, dialog: &str, keys: &str) {
        self.shows(dialog);
        self.watch(READING);
        self.write(keys);
    }

    #[track_caller]
    fn gets(&mut self, line: &str, text: &str) {
        self.submit(line);
        self.shows(text);
        self.hides("escape stops");
    }
}
