//! A worker in a process of its own: this same binary under another name, with its line carried over two pipes.
//!
//! Each message is one line of JSON. In go a [`Briefing`] and then directives, and out come [`Report`]s. The end of its
//! input tells the worker to stop, so it also stops when its parent is killed.

mod child;
mod parent;

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::api::Header;
use crate::grant::Charter;
use crate::workers::line::{Assignment, Handoff, Signal};

pub use child::serve_parent;
pub(super) use parent::supervise;

/// Its `argv[0]`.
pub const WORKER_PROCESS: &str = "pi-worker";
/// The time that it gets to save its transcript and end its commands.
const WIND_UP: Duration = Duration::from_secs(5);

/// It holds keys, which other processes could read in the arguments or the environment.
#[derive(Serialize, Deserialize)]
struct Briefing {
    agent_folder: OsString,
    cwd: OsString,
    home: Option<OsString>,
    is_trusted: bool,
    charter: Charter,
    /// A provider, and the key given for it on the command line.
    flag_key: Option<(String, String)>,
    /// What the root's extensions have added to models.json.
    providers: Vec<(String, serde_json::Value)>,
    has_extensions: bool,
    header: Header,
    skip_instructions: bool,
    assignment: Assignment,
}

#[derive(Serialize, Deserialize)]
enum Report {
    Signal(Signal),
    /// The last.
    Handoff(Handoff),
}

fn to_line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
