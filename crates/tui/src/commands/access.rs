//! What the model may do: planning, the sandbox, profiles, trust in the project, and background jobs.

use coding_agent::api::Command;
use coding_agent::config::profile::Profile;
use coding_agent::config::{self, SandboxMode};

use crate::commands::arguments::{Values, bare};
use crate::commands::flow::{Flow, unknown_argument};
use crate::commands::keywords::Keywords;
use crate::desk::Desk;
use crate::dialogs::{ChoiceDialog, Item};

const MODES: [(SandboxMode, &str); 3] = [
    (SandboxMode::ReadOnly, "changes nothing unasked"),
    (SandboxMode::Workspace, "writes only here"),
    (SandboxMode::Off, "no limits, never asks"),
];
const NO_PROFILE: &str = "default";
pub(super) const TRUST_WORDS: Keywords<bool> = Keywords(&[("yes", true), ("no", false)]);

/// With a prompt it plans for that; with none it turns planning on or off.
pub(super) async fn plan(desk: &Desk, prompt: &str) -> Flow {
    let is_planning = !prompt.is_empty() || !desk.launch.is_planning;
    let mut session = desk.live()?.clone();
    if is_planning != desk.launch.is_planning {
        let mut launch = desk.leave().await?;
        launch.is_planning = is_planning;
        session = desk.reopen(launch).await?;
        desk.say(if is_planning { "Planning: read-only until you accept a plan" } else { "Planning is off" })?;
    }
    if !prompt.is_empty() {
        session.send(Command::FollowUp(prompt.into())).await?;
    }
    Ok(())
}

pub(super) fn modes() -> Values {
    MODES.map(|(mode, about)| (mode.name().into(), about.into())).into()
}

pub(super) async fn profiles(desk: &Desk) -> Flow<Values> {
    let names = desk.on_disk(|config| Ok(Profile::names(&config))).await?;
    Ok(bare([NO_PROFILE.to_owned()].into_iter().chain(names.into_iter().filter(|name| name != NO_PROFILE))))
}

pub(super) async fn sandbox(desk: &Desk, argument: &str) -> Flow {
    desk.require_idle().await?;
    let current = desk.status().await.ok().map(|status| status.sandbox);
    let items =
        MODES.map(|(mode, about)| Item::new(mode.name().into(), mode.name(), about).marked(Some(mode) == current));
    let name = desk.given_or_picked(argument, "Sandbox", items.into()).await?;
    let mode = name.parse().map_err(|hint| unknown_argument(&name, hint))?;
    let mut launch = desk.leave().await?;
    (launch.options.grant.sandbox.mode, launch.is_planning) = (Some(mode), false);
    desk.reopen(launch).await?;
    desk.say(format!("Sandbox: {name}"))
}

pub(super) async fn profile(desk: &Desk, argument: &str) -> Flow {
    desk.require_idle().await?;
    let names = desk.on_disk(|config| Ok(Profile::names(&config))).await?;
    let active = &desk.launch.options.grant.profiles;
    let default = Item::new(NO_PROFILE.into(), NO_PROFILE, "as the settings say").marked(active.is_empty());
    let named = names.iter().map(|name| Item::new(name.clone(), name, "").marked(active.contains(name)));
    let items = [default].into_iter().chain(named).collect();
    let name = desk.given_or_picked(argument, "Profile", items).await?;
    let mut launch = desk.leave().await?;
    let grant = &mut launch.options.grant;
    grant.profiles = if name == NO_PROFILE && !names.contains(&name) { Vec::new() } else { vec![name.clone()] };
    grant.profile_json = None;
    // The profile may name a model or tiers, which only the user's own choice overrules.
    if launch.options.model.is_implied && launch.options.model.api_key.is_none() {
        launch.options.model = Default::default();
    }
    desk.reopen(launch).await?;
    desk.say(format!("Profile: {name}"))
}

pub(super) async fn trust(desk: &Desk, argument: &str) -> Flow {
    let (is_trusted, lasts) = match TRUST_WORDS.parse(argument)? {
        Some(is_trusted) => (is_trusted, true),
        None => {
            let folder = desk.launch.folders.cwd.display();
            let detail = format!("{folder}\nIts settings, skills and prompts can run commands as you.");
            let answers = [("y yes", (true, true)), ("o only this time", (true, false)), ("d don't", (false, true))];
            desk.ask(|reply| ChoiceDialog::between("Trust this project?", &detail, answers, reply)).await?
        }
    };
    let was_trusted = desk.on_disk(|config| Ok(config.project_is_trusted)).await?;
    let launch = if is_trusted == was_trusted { None } else { Some(desk.leave().await?) };
    if lasts {
        desk.on_disk(move |config| config::save_trust(&config.folders, is_trusted)).await?;
    }
    if let Some(mut launch) = launch {
        launch.trust = Some(is_trusted);
        desk.reopen(launch).await?;
    }
    desk.say(if is_trusted { "This project is trusted" } else { "This project's own configuration is ignored" })
}

/// Stops the job with this id, or the one that is picked.
pub(super) async fn jobs(desk: &Desk, argument: &str) -> Flow {
    let jobs = desk.status().await?.jobs;
    if jobs.is_empty() {
        return desk.say("Nothing runs in the background");
    }
    let items = jobs.iter().map(|job| Item {
        preview: format!("Its output is in {}", job.log.display()),
        ..Item::new(job.id.to_string(), &job.command, job.id.to_string())
    });
    let items = items.collect();
    let id = desk.given_or_picked(argument, "Background jobs", items).await?;
    let job = jobs.iter().find(|job| job.id.to_string() == id);
    let job = job.ok_or_else(|| unknown_argument(&id, "/jobs lists them"))?;
    if argument.is_empty() {
        desk.confirm("Stop this job?", &job.command).await?;
    }
    desk.send(Command::StopJob(job.id)).await?;
    desk.say(format!("Stopped {}", job.command))
}
