//! Gathers a one-shot run's prompts from the arguments, attached files and standard input.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use coding_agent::Error;
use coding_agent::api::{Attachment, Prompt};
use coding_agent::config::{Folders, files, jsonc};
use coding_agent::session::{MAX_ATTACHMENT_BYTES, check_output_schema};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::Value;

use crate::flags::Flags;

/// Many programs start a child with a pipe that they never write to or close. Others are just slow.
const STDIN_NOTICE_AFTER: Duration = Duration::from_secs(2);
const STDIN_GIVE_UP_AFTER: Duration = Duration::from_secs(300);

/// Never empty. Attachments go with the first prompt, and the output schema with the last.
pub(crate) fn prompts(flags: &Flags) -> Result<Vec<Prompt>, Error> {
    let (paths, texts): (Vec<_>, Vec<_>) = flags.words.iter().partition(|word| names_file(word));
    let mut prompts: Vec<Prompt> = texts.into_iter().map(|text| text.as_str().into()).collect();
    prompts.resize_with(prompts.len().max(1), Prompt::default);
    let files =
        paths.into_iter().map(|word| attach(&Folders::expand_home(&word[1..]))).collect::<Result<Vec<_>, _>>()?;
    if let (Some(path), Some(last)) = (&flags.output_schema, prompts.last_mut()) {
        last.output_schema = Some(schema(path)?);
    }
    if !flags.no_stdin && !io::stdin().is_terminal() {
        prompts[0].attachments.push(Attachment { path: None, bytes: read_stdin(flags.wait_stdin)? });
    }
    prompts[0].attachments.extend(files);
    Ok(prompts)
}

/// A sentence that happens to start with `@` is a prompt, unless there is such a file.
fn names_file(word: &str) -> bool {
    word.strip_prefix('@')
        .is_some_and(|path| !path.contains(char::is_whitespace) || Folders::expand_home(path).exists())
}

fn attach(path: &Path) -> Result<Attachment, Error> {
    match File::open(path).and_then(|file| files::read_up_to(file, MAX_ATTACHMENT_BYTES)) {
        Ok(bytes) => Ok(Attachment { path: Some(path.into()), bytes }),
        Err(error) => Err(refusal(&path.display().to_string(), &error)),
    }
}

fn schema(path: &Path) -> Result<Value, Error> {
    let missing = || {
        Error::usage(
            format!("there is no JSON Schema in {}", path.display()),
            "check the path given to --output-schema",
        )
    };
    let schema = jsonc::parse(path, &files::read_exactly(path)?.ok_or_else(missing)?)?.ok_or_else(missing)?;
    check_output_schema(&schema).map(|()| schema)
}

fn read_stdin(wait_for_ever: bool) -> Result<Vec<u8>, Error> {
    files::read_up_to(PatientStdin { wait_for_ever, has_told: false }, MAX_ATTACHMENT_BYTES)
        .map_err(|error| refusal("stdin", &error))
}

fn refusal(name: &str, error: &io::Error) -> Error {
    let hint = match error.kind() {
        io::ErrorKind::TimedOut => "pass --no-stdin to do without it, or --wait-stdin to wait for as long as it takes",
        io::ErrorKind::FileTooLarge | io::ErrorKind::IsADirectory => {
            "name a path in the prompt instead, and the model will search it"
        }
        _ => "check the path and its permissions",
    };
    Error::usage(format!("cannot read {name}: {error}"), hint)
}

/// Standard input that says when it keeps the run waiting, and does not do so for ever.
struct PatientStdin {
    wait_for_ever: bool,
    has_told: bool,
}

impl io::Read for PatientStdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stdin = io::stdin();
        let stays_silent = |wait: Option<Duration>| {
            let wait = wait.and_then(|wait| Timespec::try_from(wait).ok());
            poll(&mut [PollFd::new(&stdin, PollFlags::IN)], wait.as_ref()).map(|ready| ready == 0)
        };
        if !self.wait_for_ever && !self.has_told && stays_silent(Some(STDIN_NOTICE_AFTER))? {
            self.has_told = true;
            tui::report::notice("waiting for stdin to close; pass --no-stdin if nothing is coming");
        }
        if stays_silent((!self.wait_for_ever).then_some(STDIN_GIVE_UP_AFTER))? {
            let silence = format!("it was silent for {} s", STDIN_GIVE_UP_AFTER.as_secs());
            return Err(io::Error::new(io::ErrorKind::TimedOut, silence));
        }
        // Unbuffered, or `poll` would not know of what was read ahead.
        match rustix::io::read(&stdin, buffer) {
            // `nohup` replaces a terminal with a file that is open only for writing.
            Err(rustix::io::Errno::BADF) => Ok(0),
            length => Ok(length?),
        }
    }
}
