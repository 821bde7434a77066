//! `pi mcp`: changes mcp.json, tries its servers, and signs in to them.

use std::process::ExitCode;

use clap::builder::PossibleValue;
use coding_agent::Error;
use coding_agent::config::Config;
use coding_agent::grant::GrantOptions;
use coding_agent::mcp::oauth::{self, SignIn};
use coding_agent::mcp::{ServerReport, Servers, file};
use serde_json::{Value, json};

use crate::{auth, output};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum McpCommand {
    /// Add a server to mcp.json, or replace it
    Add(Box<Addition>),
    /// Remove a server from mcp.json
    Remove {
        server: String,
        /// From this project's .pi/mcp.json
        #[arg(short, long)]
        local: bool,
    },
    /// Connect to every server and list what it offers. The exit status is 1 if any fails
    List {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Sign in to a server through a browser
    Login { server: String },
    /// Remove a server's login
    Logout { server: String },
    /// Refresh a login that is due. pi runs this by itself
    #[command(hide = true)]
    Refresh { server: String, key: String, stale: String },
}

#[derive(Debug, clap::Args)]
pub(crate) struct Addition {
    server: String,
    /// The program and its arguments, after --
    #[arg(trailing_var_arg = true, required_unless_present = "url", conflicts_with = "url")]
    command: Vec<String>,
    /// The address of a server that speaks streamable HTTP
    #[arg(long)]
    url: Option<String>,
    /// Write to this project's .pi/mcp.json
    #[arg(short, long)]
    local: bool,
    /// A variable for the program. The value may be ${VAR} or !command
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair, conflicts_with = "url")]
    env: Vec<(String, String)>,
    /// The program's working directory
    #[arg(long, value_name = "DIR", conflicts_with = "url")]
    cwd: Option<String>,
    /// A header for each request. The value may be ${VAR} or !command
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair, conflicts_with = "command")]
    header: Vec<(String, String)>,
    /// Send this variable as a bearer token
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    bearer_token_env_var: Option<String>,
    /// A client that was registered by hand
    #[arg(long, value_name = "ID", conflicts_with = "command")]
    oauth_client_id: Option<String>,
    /// That client's secret, which may be ${VAR} or !command
    #[arg(long, value_name = "SECRET", requires = "oauth_client_id")]
    oauth_client_secret: Option<String>,
    /// The port to which the browser returns
    #[arg(long, value_name = "PORT", conflicts_with = "command")]
    oauth_callback_port: Option<u16>,
    /// The name to register under
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    oauth_client_name: Option<String>,
    /// How the model gets the server's tools [default: deferred]
    #[arg(long, value_name = "MODE")]
    #[arg(value_parser = [PossibleValue::new("deferred").aliases(["codemode", "codemode-deferred"]), "direct".into(), "hidden".into()])]
    exposure: Option<String>,
    /// What the server is for, which the model is told
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

pub(crate) async fn run(command: &McpCommand, config: &Config, grant: &GrantOptions) -> Result<ExitCode, Error> {
    let outcome = match command {
        McpCommand::List { json } => return list(config, grant, *json).await,
        McpCommand::Add(addition) => {
            let (path, name) = (file::path(config, addition.local), &addition.server);
            file::add(&path, name, addition.entry())?;
            crate::packages::mention_trust(config, addition.local);
            format!("Added {name} to {}. `pi mcp list` tries it.", path.display())
        }
        McpCommand::Remove { server, local } => {
            file::remove(&file::path(config, *local), server).map(|()| format!("Removed {server}."))?
        }
        McpCommand::Login { server } => {
            let attempt = SignIn::begin(config, &file::find(config, server)?).await?;
            let approval = auth::visit(&attempt.visit).await?;
            attempt.finish(approval).await.map(|()| format!("Signed in to {server}."))?
        }
        McpCommand::Logout { server } => match oauth::sign_out(&config.folders, &file::find(config, server)?)? {
            true => format!("Signed out of {server}."),
            false => format!("No login was stored for {server}."),
        },
        McpCommand::Refresh { server, key, stale } => oauth::refresh(config, server, key, stale).await.to_string(),
    };
    output::print(&outcome).map(|()| ExitCode::SUCCESS)
}

async fn list(config: &Config, grant: &GrantOptions, as_json: bool) -> Result<ExitCode, Error> {
    let mut faults = Vec::new();
    let reports = Servers::try_all(config, grant, &mut faults).await?;
    config.notices.iter().chain(&faults).for_each(|notice| tui::report::notice(notice));
    output::print(&match &reports[..] {
        _ if as_json => json!({"servers": reports, "errors": faults}).to_string(),
        [] if !faults.is_empty() => String::new(),
        _ => ServerReport::summary(&reports),
    })?;
    let is_sound = faults.is_empty() && reports.iter().all(|report| report.error.is_none());
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Addition {
    fn entry(&self) -> Value {
        let bearer =
            self.bearer_token_env_var.iter().map(|name| ("Authorization".into(), format!("Bearer ${{{name}}}")));
        let oauth = json!({
            "clientId": self.oauth_client_id,
            "clientSecret": self.oauth_client_secret,
            "callbackPort": self.oauth_callback_port,
            "clientName": self.oauth_client_name,
        });
        without_blanks(json!({
            "command": self.command.first(),
            "args": self.command.get(1..),
            "env": Value::from_iter(self.env.iter().cloned()),
            "cwd": self.cwd,
            "url": self.url,
            "headers": Value::from_iter(self.header.iter().cloned().chain(bearer)),
            "oauth": without_blanks(oauth),
            "exposure": self.exposure,
            "description": self.description,
        }))
    }
}

fn without_blanks(mut object: Value) -> Value {
    let blanks = [Value::Null, json!([]), json!({})];
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !blanks.contains(value)));
    object
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("give NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
