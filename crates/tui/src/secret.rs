//! Asks for a secret without showing it.

use std::io::{self, IsTerminal};

const MAX_PIPED_BYTES: u64 = 1 << 20;

/// Prompts on the terminal, or reads what is piped in.
pub fn read(prompt: &str) -> io::Result<String> {
    use coding_agent::config::files;
    if io::stdin().is_terminal() {
        return rpassword::prompt_password(prompt);
    }
    Ok(files::decode(&files::read_up_to(io::stdin(), MAX_PIPED_BYTES)?))
}
