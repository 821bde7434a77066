//! Asks for a secret without showing it.

use std::io::{self, IsTerminal};

use coding_agent::config::files;

const MAX_PIPED_BYTES: u64 = 1 << 20;

/// Prompts on the terminal, or reads what is piped in.
pub fn read(prompt: &str) -> io::Result<String> {
    if io::stdin().is_terminal() {
        return rpassword::prompt_password(prompt);
    }
    Ok(files::decode(&files::read_up_to(io::stdin(), MAX_PIPED_BYTES)?))
}
