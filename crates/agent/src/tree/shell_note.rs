//! What a model is told of a command that the user ran. Only its text is stored, so that is also how it is read back.

use ai::Message;

pub struct ShellNote<'a> {
    pub command: &'a str,
    pub status: &'a str,
    pub output: &'a str,
}

impl<'a> ShellNote<'a> {
    pub const TYPE: &'static str = "shell";

    pub fn message(self) -> Message {
        let Self { command, status, output } = self;
        Message::custom(Self::TYPE, format!("The user ran `{command}` (exit status {status}):\n{output}"))
    }

    pub fn read(text: &'a str) -> Option<Self> {
        let (command, rest) = text.strip_prefix("The user ran `")?.split_once("` (exit status ")?;
        let (status, output) = rest.split_once("):\n")?;
        Some(Self { command, status, output })
    }
}
