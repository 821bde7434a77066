//! Prompt templates: `review.md` is the prompt that `/review` stands for.

use std::path::PathBuf;

use crate::config::profile::{Gate, Kind};
use crate::config::{Config, files};
use crate::error::Error;
use crate::resources::discovery::{self, Found, Sources};
use crate::resources::{arguments, front_matter};

const MAX_DESCRIPTION: usize = 200;

#[derive(Debug, Clone)]
pub struct Template {
    pub name: String,
    /// From the front matter, or else the first line.
    pub description: String,
    pub argument_hint: Option<String>,
    pub path: PathBuf,
    body: String,
}

/// In order of rank: the flags', the project's, the user's. A broken template costs only itself and a notice.
pub fn load(
    config: &Config,
    sources: &Sources,
    gate: &dyn Gate,
    notices: &mut Vec<String>,
) -> Result<Vec<Template>, Error> {
    let mut templates: Vec<Template> = Vec::new();
    for file in discovery::find(Kind::Prompts, config, sources, gate, notices)? {
        if let Some(kept) = templates.iter().find(|kept| kept.name == file.name) {
            notices.push(discovery::clash(&file.name, &kept.path, &file.path));
            continue;
        }
        match Template::read(&file) {
            Ok(template) => templates.push(template),
            Err(cause) => notices.push(format!("the template {} is left out: {cause}", file.path.display())),
        }
    }
    Ok(templates)
}

impl Template {
    fn read(file: &Found) -> Result<Self, String> {
        let text = files::read_exactly(&file.path).map_err(|error| error.message)?.unwrap_or_default();
        let (matter, body) = front_matter::parse(&text)?;
        let first_line = body.lines().next().ok_or("it holds no prompt")?;
        Ok(Self {
            name: file.name.clone(),
            description: front_matter::one_line(matter.description.as_deref().unwrap_or(first_line), MAX_DESCRIPTION),
            argument_hint: matter.argument_hint,
            path: file.path.clone(),
            body,
        })
    }

    pub(super) fn fill(&self, typed: &str) -> String {
        arguments::substitute(&self.body, &arguments::split(typed))
    }
}
