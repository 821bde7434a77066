//! Skills, in the Agent Skills format. The model is told what each is for, and reads one when it needs it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::config::profile::{Gate, Kind};
use crate::config::{Config, files, spelling};
use crate::error::Error;
use crate::resources::discovery::{self, Found, Sources};
use crate::resources::front_matter;

/// How much of a file is read to find its front matter.
const HEAD_BYTES: u64 = 16 << 10;
// The format's own limits, in characters.
const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;

const INTRODUCTION: &str = "When a task fits one of these skills, read its file first and follow it. \
    Paths in a skill are relative to its folder.";

#[derive(Debug, Clone)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub path: PathBuf,
    /// Whether `/skill:name` invokes it.
    pub is_command: bool,
    is_offered_to_model: bool,
    /// Where `path` led when it was admitted.
    real_path: PathBuf,
}

/// In order of rank: the flags', the project's, the user's. A broken skill costs only itself and a notice.
pub fn load(
    config: &Config,
    sources: &Sources,
    gate: &dyn Gate,
    notices: &mut Vec<String>,
) -> Result<Vec<Skill>, Error> {
    let mut skills: Vec<Skill> = Vec::new();
    for file in discovery::find(Kind::Skills, config, sources, gate, notices)? {
        match Skill::read(&file, config, gate) {
            Ok(Some(skill)) => match skills.iter().find(|kept| kept.name == skill.name) {
                Some(kept) => notices.push(discovery::clash(&skill.name, &kept.path, &skill.path)),
                None => skills.push(skill),
            },
            Ok(None) => {}
            Err(cause) => notices.push(format!("the skill {} is left out: {cause}", file.path.display())),
        }
    }
    Ok(skills)
}

/// The part of the system prompt that offers the skills.
pub fn section(skills: &[Skill]) -> Option<String> {
    let offered = skills.iter().filter(|skill| skill.is_offered_to_model);
    let list: String =
        offered.map(|skill| format!("\n{}{}</skill>", skill.tag(), escape(&skill.description))).collect();
    (!list.is_empty()).then(|| format!("{INTRODUCTION}{list}"))
}

/// The named skill's instructions as they are now, followed by the user's request.
pub(super) fn invoke(skills: &[Skill], name: &str, request: &str) -> Result<String, Error> {
    let Some(skill) = skills.iter().find(|skill| skill.name == name) else {
        let hint = spelling::suggest(name, skills.iter().map(|skill| skill.name.as_str()));
        let hint = hint.unwrap_or_else(|| "no skills are loaded; add one with --skill".into());
        return Err(Error::usage(format!("there is no skill named `{name}`"), hint));
    };
    if !skill.is_command {
        return Err(Error::usage("skill commands are turned off", "set enableSkillCommands to true"));
    }
    let (tag, body) = (skill.tag(), skill.body()?);
    let folder = skill.path.parent().unwrap_or(&skill.path).display();
    Ok(format!("{tag}\nPaths below are relative to {folder}.\n\n{body}\n</skill>\n\n{request}").trim_end().into())
}

/// The command that a prompt was expanded from, if it invokes a skill. Upstream's prompts have the same frame.
pub fn as_typed(prompt: &str) -> Option<String> {
    let (name, rest) = prompt.strip_prefix("<skill name=\"")?.split_once("\" location=\"")?;
    let (_, request) = rest.split_once("\n</skill>")?;
    Some(format!("/skill:{name} {}", request.trim()).trim_end().into())
}

impl Skill {
    /// `None` for a Markdown file that does not claim to be a skill, such as a README.
    fn read(file: &Found, config: &Config, gate: &dyn Gate) -> Result<Option<Self>, String> {
        let real_path = file.path.canonicalize().map_err(|error| error.to_string())?;
        let (matter, _) = front_matter::parse(&head(&real_path).map_err(|error| error.to_string())?)?;
        let description = front_matter::one_line(&matter.description.unwrap_or_default(), MAX_DESCRIPTION);
        if description.is_empty() {
            return if file.is_skill_file() { Err("its front matter has no `description`".into()) } else { Ok(None) };
        }
        if description.contains(char::REPLACEMENT_CHARACTER) {
            return Err("it is not UTF-8 text; save it as UTF-8".into());
        }
        let can_be_typed =
            |name: &String| (1..=MAX_NAME).contains(&name.chars().count()) && !name.contains(char::is_whitespace);
        let name = matter.name.filter(can_be_typed).unwrap_or_else(|| file.name.clone());
        if name != file.name && !gate.admits(Kind::Skills, &name, &file.path) {
            return Err(format!("it calls itself `{name}`, which the profile does not admit"));
        }
        Ok(Some(Self {
            name,
            description,
            path: file.path.clone(),
            is_command: config.settings.enable_skill_commands.unwrap_or(true),
            is_offered_to_model: !matter.disable_model_invocation,
            real_path,
        }))
    }

    fn body(&self) -> Result<String, Error> {
        let changed = |cause: &str| {
            Error::usage(
                format!("the skill {} cannot be used: {cause}", self.path.display()),
                "check the file, then start pi again",
            )
        };
        // A link put in its place since could lead to a file that the gate would refuse.
        if !self.path.canonicalize().is_ok_and(|real| real == self.real_path && real.is_file()) {
            return Err(changed("it was moved or replaced"));
        }
        let text = files::read_exactly(&self.real_path)?.unwrap_or_default();
        front_matter::parse(&text).map(|(_, body)| body).map_err(|cause| changed(&cause))
    }

    fn tag(&self) -> String {
        format!("<skill name=\"{}\" location=\"{}\">", escape(&self.name), escape(&self.path.to_string_lossy()))
    }
}

fn head(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut bytes)?;
    Ok(files::decode(&bytes))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
