//! Text that the owner and the project put in front of the model.

pub(crate) mod arguments;
mod discovery;
pub(crate) mod front_matter;
pub mod instructions;
mod packaged;
mod path_list;
pub mod skills;
pub(crate) mod system_prompt;
pub mod templates;
mod themes;

pub(crate) use discovery::Found;
pub use discovery::Sources;
pub use packaged::packaged;
pub(crate) use path_list::PathList;
pub use themes::theme_files;

use crate::error::Error;
use crate::resources::skills::Skill;
use crate::resources::templates::Template;

/// The prompt that `/skill:name args` or `/template args` stands for. `None` for any other text.
pub fn expand(text: &str, skills: &[Skill], templates: &[Template]) -> Result<Option<String>, Error> {
    let Some(command) = text.strip_prefix('/') else { return Ok(None) };
    let (name, arguments) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    match name.strip_prefix("skill:") {
        Some(name) => skills::invoke(skills, name, arguments.trim()).map(Some),
        None => Ok(templates.iter().find(|template| template.name == name).map(|template| template.fill(arguments))),
    }
}
