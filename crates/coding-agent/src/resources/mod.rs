//! Text that the user and the project put in front of the model.

pub(crate) mod arguments;
mod discovery;
mod entry_files;
pub(crate) mod front_matter;
pub mod instructions;
mod packaged;
mod path_list;
pub mod skills;
pub(crate) mod system_prompt;
pub mod templates;
mod themes;

pub use discovery::Sources;
pub(crate) use discovery::find;
pub(crate) use entry_files::is_program;
pub use themes::ThemeFiles;

use crate::error::Error;
use crate::resources::packaged::packaged;
use crate::resources::skills::Skill;
use crate::resources::templates::Template;
use crate::slash;

/// The prompt that `/skill:name args` or `/template args` stands for. `None` for any other text.
pub fn expand(text: &str, skills: &[Skill], templates: &[Template]) -> Result<Option<String>, Error> {
    let Some((name, arguments)) = slash::split(text) else { return Ok(None) };
    match name.strip_prefix("skill:") {
        Some(name) => skills::invoke(skills, name, arguments).map(Some),
        None => Ok(templates.iter().find(|template| template.name == name).map(|template| template.fill(arguments))),
    }
}
