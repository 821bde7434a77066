//! What calls `pi schedule run` every so often. pi has no daemon, and itself decides what is due.

use std::path::{Path, PathBuf};

use coding_agent::Error;
use coding_agent::config::Folders;
use serde_json::json;

use crate::output;

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    target: Target,
    /// For systemd, folders here; for kubernetes, under /data
    #[arg(value_name = "REPO")]
    repos: Vec<PathBuf>,
    /// How often to look for slots that are due; a divisor of 60
    #[arg(long, value_name = "MINUTES", default_value_t = 15, value_parser = minutes)]
    every: u8,
    /// For kubernetes: an image with pi and git
    #[arg(long, default_value = concat!("pi:", env!("CARGO_PKG_VERSION")))]
    image: String,
    /// Write the files into this folder
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Target {
    Systemd,
    Kubernetes,
    Github,
}

pub(super) fn run(arguments: &Arguments, folders: &Folders) -> Result<(), Error> {
    let Arguments { target, repos, every, image, output } = arguments;
    let repos = if repos.is_empty() { &[PathBuf::from(".")] } else { repos.as_slice() };
    let repos: Vec<_> = repos.iter().map(|repo| PathBuf::from_iter(folders.cwd.join(repo).components())).collect();
    let cron = |first: u8| {
        json!(format!(
            "{} * * * *",
            Vec::from_iter((first..60).step_by((*every).into()).map(|at| at.to_string())).join(",")
        ))
    };
    let files = match target {
        Target::Systemd => {
            let program =
                std::env::current_exe().map_err(|error| Error::failed(error.to_string(), "start pi again"))?;
            let words = [&program, Path::new("--agent-dir"), &folders.agent, Path::new("schedule"), Path::new("run")];
            let words: Vec<_> = words.into_iter().chain(repos.iter().map(PathBuf::as_path)).map(unit_word).collect();
            // Without `:`, a `$` in a path would name a variable.
            let service =
                include_str!("templates/pi-schedule.service").replace("{command}", &format!(":{}", words.join(" ")));
            let times = if *every == 60 { "*:00".into() } else { format!("*:00/{every}") };
            vec![
                ("pi-schedule.service", service),
                ("pi-schedule.timer", include_str!("templates/pi-schedule.timer").replace("{times}", &times)),
            ]
        }
        Target::Kubernetes => {
            let mounted = |repo: &PathBuf| match repo.starts_with("/data") {
                true => repo.clone(),
                false => Path::new("/data").join(repo.file_name().unwrap_or_default()),
            };
            // There `$(NAME)` is a variable.
            let repos = repos.iter().map(|repo| mounted(repo).to_string_lossy().replace('$', "$$"));
            let words = Vec::from_iter(["pi", "schedule", "run"].map(String::from).into_iter().chain(repos));
            let job = include_str!("templates/cronjob.yaml").replace("{cron}", &cron(0).to_string());
            vec![(
                "pi-schedule.yaml",
                job.replace("{image}", &json!(image).to_string()).replace("{command}", &json!(words).to_string()),
            )]
        }
        Target::Github if *every < 5 => {
            return Err(Error::usage("GitHub runs a workflow at most every 5 minutes", "raise --every"));
        }
        Target::Github => {
            // Off the hour, when GitHub drops the most runs.
            vec![("pi-schedule.yml", include_str!("templates/workflow.yml").replace("{cron}", &cron(3).to_string()))]
        }
    };
    let Some(folder) = output else {
        return output::print(&Vec::from_iter(files.into_iter().map(|(_, text)| text)).join("\n"));
    };
    for (path, text) in files.into_iter().map(|(name, text)| (folder.join(name), text)) {
        let written = std::fs::create_dir_all(folder)
            .and_then(|()| std::io::Write::write_all(&mut std::fs::File::create_new(&path)?, text.as_bytes()));
        written.map_err(|error| {
            Error::failed(format!("cannot write {}: {error}", path.display()), "remove it, or name another folder")
        })?;
        output::print(&format!("Wrote {}", path.display()))?;
    }
    Ok(())
}

/// systemd reads the escapes of a JSON string, and `%` starts a specifier.
fn unit_word(path: &Path) -> String {
    json!(path.to_string_lossy()).to_string().replace('%', "%%")
}

fn minutes(text: &str) -> Result<u8, &'static str> {
    text.parse()
        .ok()
        .filter(|minutes| *minutes > 0 && 60 % minutes == 0)
        .ok_or("give 1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30 or 60")
}
