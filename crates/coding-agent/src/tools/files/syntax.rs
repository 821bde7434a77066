//! Tells when a change has broken a file's syntax. Files are only parsed; nothing in them is run.

use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use jsonc_parser::ParseOptions;
use serde::de::IgnoredAny;

use super::excerpt;
use super::target::Target;
use crate::config::{files, jsonc};
use crate::process::search_path;

const MAX_BYTES: usize = 1 << 20;

const PYTHON: &str = "import signal, sys
signal.alarm(5)
try: compile(sys.stdin.read().encode(), '', 'exec')
except SyntaxError as error: sys.exit(f'line {error.lineno}: {error.msg}')";
const TOML: &str = "import signal, sys, tomllib
signal.alarm(5)
try: tomllib.loads(sys.stdin.read())
except ValueError as error: sys.exit(str(error))";

/// Says what is wrong with a text.
type Check<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A sentence to follow the report of a change, if the file parsed before it and no longer does.
pub(super) fn note(target: &Target, before: &[u8], after: &[u8]) -> Option<String> {
    if before.len().max(after.len()) > MAX_BYTES {
        return None;
    }
    let python = |script, text: &str| ask(target, "python3", &["-I", "-S", "-Xutf8", "-Wignore", "-c", script], text);
    let checks: &[Check] = match target.path.extension()?.to_str()? {
        // A file that had comments is held to the looser rules.
        "json" | "jsonc" => &[&json, &commented_json],
        "yaml" | "yml" => &[&yaml],
        "sh" | "bash" => &[&|text| ask(target, "bash", &["--norc", "-n", "-O", "extglob"], text)],
        "py" => &[&|text| python(PYTHON, text)],
        "toml" => &[&|text| python(TOML, text)],
        _ => return None,
    };
    let [before, after] = [before, after].map(|bytes| files::decode(bytes).replace("\r\n", "\n"));
    let fault = checks.iter().find_map(|check| check(&after).filter(|_| check(&before).is_none()))?;
    Some(format!(" The change broke its syntax: {}. Fix that next.", excerpt::around(fault.trim_end_matches('.'), 0)))
}

fn json(text: &str) -> Option<String> {
    serde_json::from_str::<IgnoredAny>(text).err().map(|error| error.to_string())
}

fn commented_json(text: &str) -> Option<String> {
    // The programs that read such files take no more of JSON5 than comments and trailing commas.
    let options = ParseOptions {
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        ..jsonc::options()
    };
    let error = jsonc_parser::parse_to_ast(text, &Default::default(), &options).err()?;
    Some(format!("{} at line {} column {}", error.kind(), error.line_display(), error.column_display()))
}

fn yaml(text: &str) -> Option<String> {
    use serde_saphyr::Error::{BinaryNotUtf8, Budget, MergeValueNotMapOrSeqOfMaps};
    let error = serde_saphyr::from_multiple::<IgnoredAny>(text).err()?;
    // This parser's own limits, and values such as `<<: !include a.yaml`, which are for the file's reader to judge.
    let is_declined =
        matches!(error.original_error(), Budget { .. } | BinaryNotUtf8 { .. } | MergeValueNotMapOrSeqOfMaps { .. });
    (!is_declined).then(|| files::yaml_fault(&error))
}

/// The first line of a parser's complaint. It runs outside the sandbox, so it is never one that a model could have
/// written, and it sees neither the project nor the environment.
fn ask(target: &Target, name: &str, arguments: &[&str], text: &str) -> Option<String> {
    let program = search_path::find(name, |path| target.grant.is_open_to_models(path))?;
    let mut input = tempfile::tempfile().ok()?;
    input.write_all(text.as_bytes()).and_then(|()| input.rewind()).ok()?;
    let mut command = Command::new(&program);
    let ended =
        command.args(arguments).env_clear().current_dir("/").stdin(input).stdout(Stdio::null()).output().ok()?;
    let complaint = String::from_utf8_lossy(&ended.stderr);
    let line = complaint.lines().next().filter(|_| !ended.status.success())?;
    Some(line.trim_start_matches(&format!("{}: ", program.display())).into())
}
