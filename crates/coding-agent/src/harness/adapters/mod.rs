//! One adapter for each agent that pi knows: how it is started, what it needs, and where it departs from the protocol.

mod claude;
mod codex;
mod hermes;
mod opencode;
mod own;
mod surroundings;
mod upstream;

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Capability;
use crate::error::Error;
pub(super) use surroundings::Surroundings;

pub(super) const BUILT_IN: [&Adapter; 6] =
    [&claude::CLAUDE, &codex::CODEX, &hermes::HERMES, &opencode::OPENCODE, &upstream::PI, &own::SELF];
const KEEPS_SESSIONS: &[Capability] = &[Capability::Discovery, Capability::Continuation];

/// For an agent that only the user knows.
const UNKNOWN: Adapter = Adapter {
    name: "",
    program: None,
    arguments: &[],
    pin: None,
    variables: "",
    takes_any_key: false,
    sandbox: Sandbox::Ours,
    mode: None,
    session_meta: None,
    in_source: &[],
    quirks: &[],
    drives: || None,
    settle: |_| Ok(()),
};
const SSH: Adapter = Adapter { name: "ssh", variables: "SSH_AUTH_SOCK", sandbox: Sandbox::Elsewhere, ..UNKNOWN };

pub(super) struct Adapter {
    pub name: &'static str,
    /// `None` stands for this binary.
    pub program: Option<&'static str>,
    pub arguments: &'static [&'static str],
    pub pin: Option<Pin>,
    /// What it gets of pi's environment besides what any program does. A last `*` stands for any ending.
    pub variables: &'static str,
    /// Whether it works with every provider, and so gets the variable of each one's key.
    pub takes_any_key: bool,
    pub sandbox: Sandbox,
    /// The one of its modes in which it edits its own folder without asking.
    pub mode: Option<&'static str>,
    /// JSON, for the `_meta` of each session.
    pub session_meta: Option<&'static str>,
    /// What the source of the pinned version implements.
    pub in_source: &'static [Capability],
    pub quirks: &'static [Quirk],
    /// The program that a bridge finds for itself, whose upgrade is also the harness's.
    pub drives: fn() -> Option<PathBuf>,
    pub settle: fn(&mut Surroundings) -> Result<(), Error>,
}

#[derive(Clone, Copy)]
pub(super) struct Pin {
    pub version: &'static str,
    /// pi never runs it.
    pub install: &'static str,
}

/// Who confines its writes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sandbox {
    Ours,
    /// Its adapter sets that to the grant's mode.
    Own,
    /// It writes on another machine.
    Elsewhere,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Quirk {
    pub fault: &'static str,
    pub seen_in: &'static str,
    pub workaround: Workaround,
    pub remove_when: &'static str,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Workaround {
    ProcessPerSession,
    LoadOnlyListed,
}

impl Adapter {
    pub(super) fn is_unknown(&self) -> bool {
        self.name.is_empty()
    }
}

pub(super) fn named(name: &str) -> Option<&'static Adapter> {
    BUILT_IN.into_iter().find(|adapter| adapter.name == name)
}

/// For the user's command, which may run a known agent under another name.
pub(super) fn of_program(command: &str) -> &'static Adapter {
    match Path::new(command).file_name().and_then(|name| name.to_str()) {
        Some("ssh") => &SSH,
        None => &UNKNOWN,
        program => BUILT_IN.into_iter().find(|adapter| adapter.program == program).unwrap_or(&UNKNOWN),
    }
}
