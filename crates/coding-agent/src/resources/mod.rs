//! Text that the owner and the project put in front of the model.

pub(crate) mod instructions;
pub(crate) mod system_prompt;
