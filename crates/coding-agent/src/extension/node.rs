//! Starts the host for TypeScript and JavaScript on the user's Node. Its sources go over the pipe, never to disk.

use std::path::PathBuf;

use serde_json::Value;

use crate::extension::describe;
use crate::extension::discovery::on_path;
use crate::extension::peer::Program;
use crate::grant::Grant;

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("host/", $name)))),*] };
}

const BOOT: &str = include_str!("host/boot.cjs");
const SOURCES: &[(&str, &str)] = &sources![
    "main.ts",
    "api.ts",
    "built-in-tools.ts",
    "channel.ts",
    "components.ts",
    "context.ts",
    "entries.ts",
    "events.ts",
    "exec.ts",
    "gaps.ts",
    "library.ts",
    "loader.ts",
    "look.ts",
    "lowering.ts",
    "prompt.ts",
    "registry.ts",
    "text.ts",
    "typebox.ts",
    "types.ts",
    "typescript.ts",
    "ui.ts"
];

pub(crate) const GET_NODE: &str = "install Node 22.15 or later, or name it in PI_NODE";

pub(crate) fn find_node(grant: &Grant) -> Result<PathBuf, String> {
    ai::auth::variable("PI_NODE").map_or_else(|| on_path("node", grant), |chosen| Ok(chosen.into()))
}

pub(super) fn program(grant: &Grant, scripts: &[PathBuf]) -> Result<Program, String> {
    let file = find_node(grant).map_err(|missing| format!("{missing}; {GET_NODE}"))?;
    let first_input = Value::from_iter(SOURCES.iter().copied()).to_string().into_bytes();
    let arguments = ["--input-type=commonjs", "--no-warnings", "--eval", BOOT, &first_input.len().to_string()];
    let (name, cwd) = (describe(scripts), grant.cwd().into());
    Ok(Program { name, file, arguments: arguments.map(Into::into).into(), cwd, first_input, minds_itself: true })
}
