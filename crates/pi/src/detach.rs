//! Lets a run go on after the screen has closed, in a `pi -p` that belongs to no terminal.

use std::ffi::OsString;
use std::io::{self, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use coding_agent::Error;
use coding_agent::disk;
use coding_agent::session::SessionChoice;
use tui::app::Unfinished;
use tui::desk::Launch;
use tui::text::inert;

use crate::flags::{Flags, Given};
use crate::output;

const GO_ON: &str = "I have left, and moved this session to the background. That alone stopped any command or job that \
    was running, so run again what you still need. Go on with the task. Nobody can answer a question or approve anything.";

/// Flags that only concern the start, and those that [`current_flags`] gives afresh.
const NOT_PASSED_ON: &str = "continue resume session session-id fork name output-schema no-stdin wait-stdin until \
    provider model thinking sandbox approve no-approve resource-profile resource-profile-json append-system-prompt";

pub(crate) fn go_on(flags: &Flags, Unfinished { launch, queued }: Unfinished) -> Result<(), Error> {
    let texts = [GO_ON].into_iter().chain(queued.iter().map(|prompt| prompt.text.as_str()));
    let (pid, log) = start(flags, &launch, &texts.collect::<Vec<_>>().join("\n\n")).map_err(|error| {
        queued.iter().for_each(|prompt| tui::report::notice(&format!("Not sent: {}", prompt.text)));
        Error::failed(format!("cannot go on in the background: {error}"), "the session is stored; resume it")
    })?;
    output::print(&format!(
        "\nThe task goes on in the background, as process {pid}. Whatever needs approval is denied there.\n\
         Its output goes to {}\nResume once it has finished, or stop it first: kill {pid}",
        inert(&log.to_string_lossy())
    ))
}

#[expect(unsafe_code, reason = "a session can be started only between fork and exec")]
fn start(flags: &Flags, launch: &Launch, prompt: &str) -> io::Result<(u32, PathBuf)> {
    // The oldest files here are cleared away, unless they are locked.
    let folder = launch.folders.state().join("output");
    disk::create_private(&folder)?;
    let (log, path) = tempfile::Builder::new().prefix("background-").suffix(".log").tempfile_in(&folder)?.keep()?;
    log.lock_shared()?;
    // Other users can read a command line.
    let mut input = tempfile::tempfile_in(&folder)?;
    input.write_all(prompt.as_bytes()).and_then(|()| input.rewind())?;

    let mut command = Command::new(std::env::current_exe()?);
    command.arg("--print").args(given_flags(flags, launch)).args(current_flags(launch));
    command.stdin(input).stdout(log.try_clone()?).stderr(log);
    // SAFETY: this is a plain system call, which takes no lock and allocates nothing.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    Ok((command.spawn()?.id(), path))
}

/// This process's own flags. A key is among them only if the user put it there, and it is still the one in use.
fn given_flags(flags: &Flags, launch: &Launch) -> Vec<OsString> {
    let mut words = Vec::new();
    for Given { name, values, .. } in flags.given() {
        let is_stale_key = name == "api-key" && launch.options.model.api_key != flags.session_options().model.api_key;
        if is_stale_key || NOT_PASSED_ON.split(' ').any(|dropped| dropped == name) {
            continue;
        } else if values.is_empty() {
            words.push(format!("--{name}").into());
        }
        words.extend(values.into_iter().map(|value| OsString::from_iter([format!("--{name}=").into(), value])));
    }
    words
}

/// For all that commands on the screen can have changed.
fn current_flags(launch: &Launch) -> Vec<String> {
    let options = launch.session_options();
    let (model, grant) = (&options.model, &options.grant);
    let session = if let SessionChoice::Id(id) = &options.session { Some(id.as_str()) } else { None };
    let single = [
        ("session", session),
        ("provider", model.provider.as_deref().filter(|_| !model.is_implied)),
        ("model", model.pattern.as_deref().filter(|_| !model.is_implied)),
        ("thinking", model.thinking.map(|level| level.name())),
        ("sandbox", grant.sandbox.mode.map(|mode| mode.name())),
        ("resource-profile-json", grant.profile_json.as_deref()),
    ];
    let single = single.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
    let profiles = grant.profiles.iter().map(|name| format!("--resource-profile={name}"));
    let additions = options.prompt.append.iter().map(|text| format!("--append-system-prompt={text}"));
    let trust = launch.trust.map(|is_trusted| if is_trusted { "--approve" } else { "--no-approve" }.into());
    single.chain(profiles).chain(additions).chain(trust).collect()
}
