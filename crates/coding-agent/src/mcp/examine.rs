//! `pi doctor`'s checks of mcp.json. No server is started or contacted: `pi mcp list` does that.

use ai::auth;

use crate::config::{Config, Folders};
use crate::diagnosis::{Diagnosis, Health};
use crate::error::Error;
use crate::grant::Grant;
use crate::mcp::{Definition, client, file};
use crate::process::search_path;

const TOPIC: &str = "mcp";

pub(crate) fn examine(config: &Config, grant: &Grant) -> Vec<Diagnosis> {
    let mut faults = Vec::new();
    let definitions = match file::load(config, &mut faults) {
        Ok(definitions) => definitions,
        Err(error) => return vec![Diagnosis::broken(TOPIC, error)],
    };
    let mut found: Vec<_> = faults.iter().map(|fault| Diagnosis::noticed(TOPIC, Health::Broken, fault)).collect();
    for definition in definitions.iter().filter(|definition| definition.is_enabled()) {
        definition.report_secrets(&grant.secrets);
        let name = &definition.name;
        found.push(match could_start(definition, grant) {
            Ok(()) => Diagnosis::sound(TOPIC, format!("{name} is set up; `pi mcp list` tries it")),
            Err(error) => Diagnosis::broken(TOPIC, Error { message: format!("{name} cannot start: {error}"), ..error }),
        });
    }
    if found.is_empty() {
        found.push(Diagnosis::sound(TOPIC, "no server is enabled"));
    }
    found
}

fn could_start(definition: &Definition, grant: &Grant) -> Result<(), Error> {
    let values = definition.env.values().chain(definition.headers.values());
    for value in values.filter(|value| !value.starts_with('!')) {
        auth::interpolate(value).map_err(|reason| Error::usage(reason, "set it, or correct mcp.json"))?;
    }
    let Some(program) = &definition.command else { return Ok(()) };
    let folder = definition.folder(grant.cwd());
    if !folder.is_dir() {
        return Err(Error::usage(format!("there is no folder {}", folder.display()), "correct its `cwd` in mcp.json"));
    }
    let has_own_path = definition.env.contains_key("PATH");
    if grant.is_confined() && !has_own_path {
        client::safe_path(program, grant)?;
    }
    let is_there = match program.contains('/') {
        true => folder.join(Folders::expand_home(program)).is_file(),
        false => has_own_path || search_path::find(program, |_| false).is_some(),
    };
    // A whole command line, put there by mistake, may hold a key.
    let (shown, hint) = match program.split_once(|c: char| c.is_whitespace() || c == '=') {
        Some((first, _)) => (format!("{first} …"), "give only the program as `command`, and the rest as `args`"),
        None => (program.clone(), "install it, or correct its `command` in mcp.json"),
    };
    if is_there { Ok(()) } else { Err(Error::usage(format!("there is no program `{shown}`"), hint)) }
}
