//! Pushes one verified commit to the branch of the same name. It never forces.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::process::Command;

use super::{Baseline, Checkout, DOMAIN};
use crate::config::Folders;
use crate::error::Error;
use crate::git::REDIRECTIONS;
use crate::grant::Secrets;
use crate::unattended::program;

const TIMEOUT: Duration = Duration::from_secs(600);
const KEY: &str = "PI_PUSH_CREDENTIAL";
/// The key goes from memory into an agent of this push's own, and no other key is offered.
const WITH_SSH_KEY: &str = r#"eval "$(ssh-agent -s)" >/dev/null && printf '%s\n' "$PI_PUSH_CREDENTIAL" | ssh-add -q - &&
unset PI_PUSH_CREDENTIAL &&
GIT_SSH_COMMAND='ssh -o BatchMode=yes -o IdentitiesOnly=no -o IdentityFile=none -o IdentityAgent=SSH_AUTH_SOCK' "$@""#;
/// The empty value drops the helpers that would store it.
const WITH_TOKEN: [&str; 4] = [
    "-c",
    "credential.helper=",
    "-c",
    r#"credential.helper=!f() { printf 'username=x-access-token\npassword=%s\n' "$PI_PUSH_CREDENTIAL"; }; f"#,
];

pub(in crate::unattended) enum Pushed {
    Arrived,
    /// The remote has commits that this checkout lacks.
    Overtaken,
}

impl Checkout {
    pub(super) fn remote_of(&self, branch: Option<&str>) -> Result<(String, String), Error> {
        let branch =
            branch.ok_or_else(|| Error::failed("HEAD is detached, so there is no branch to push", "check one out"))?;
        let name = self.run(&["for-each-ref", "--format=%(push:remotename)", branch])?;
        let name = if name.is_empty() { "origin".into() } else { name };
        let address = self.address_of(&name).map_err(|_| {
            Error::failed(
                format!("there is no remote {name} to push to"),
                "add it with `git remote add`, or leave out `push`",
            )
        })?;
        Ok((name, address))
    }

    /// Fails if a push of HEAD would publish anything but `verified` commits. The first push to a remote may also
    /// have those that people made.
    pub(in crate::unattended) fn check_unpushed(
        &self,
        baseline: &Baseline,
        verified: &BTreeSet<String>,
        secrets: &Secrets,
    ) -> Result<(), Error> {
        let Some((remote, _)) = &baseline.remote else { return Ok(()) };
        let known = format!("--remotes={remote}");
        let (is_first, range) =
            (self.run(&["rev-list", "--max-count=1", &known])?.is_empty(), ["HEAD", "--not", &known]);
        let unpushed = self.committers(&range)?;
        let is_unverified =
            |(id, email): &&(String, String)| !verified.contains(id) && (!is_first || email.ends_with(DOMAIN));
        if let Some((commit, _)) = unpushed.iter().find(is_unverified) {
            let message = format!("a push would also publish {commit}, which no run has verified");
            return Err(Error::failed(message, "push that yourself, or take it off the branch"));
        } else if !unpushed.is_empty() && self.holds_a_secret(&range, secrets)? {
            return Err(Error::failed(
                "a push would publish a credential",
                "take it out of the commits that are not pushed",
            ));
        }
        Ok(())
    }

    /// With no `credential`, git has whatever the operator's has.
    pub(in crate::unattended) async fn push(
        &self,
        baseline: &Baseline,
        commit: &str,
        credential: Option<&str>,
        folders: &Folders,
    ) -> Result<Pushed, Error> {
        let (remote, address) =
            baseline.remote.clone().map_or_else(|| self.remote_of(baseline.branch.as_deref()), Ok)?;
        if self.address_of(&remote)? != address {
            return Err(Error::failed(
                format!("the address of {remote} changed during the run"),
                "look at `git remote -v`",
            ));
        }
        let branch = baseline.branch.as_deref().unwrap_or_default();
        let reach = async |args: &[&str], target: &str| {
            let mut command = self.reaching(credential, folders);
            command.args(args).args(["--quiet", "--recurse-submodules=no", "--", &remote, target]);
            program::output(command, TIMEOUT).await
        };
        let how = match reach(&["push", "--no-follow-tags", "--no-signed"], &format!("{commit}:{branch}")).await {
            Ok(_) => return Ok(Pushed::Arrived),
            Err(how) => how,
        };
        // It may have arrived before a kill, and been built on since.
        if how.contains("[rejected]") && reach(&["fetch", "--no-tags"], branch).await.is_ok() {
            let has_arrived = self.run(&["merge-base", "--is-ancestor", commit, "FETCH_HEAD"]).is_ok();
            return Ok(if has_arrived { Pushed::Arrived } else { Pushed::Overtaken });
        }
        let hint = "the commits are verified and stay on the branch; put that right and run again, which only pushes";
        Err(Error::failed(format!("the push to {remote} {how}"), hint))
    }

    /// A git that can log in to the remote.
    fn reaching(&self, credential: Option<&str>, folders: &Folders) -> Command {
        let ssh_key = credential.filter(|value| value.contains("PRIVATE KEY"));
        let mut command = program::shell(folders, if ssh_key.is_some() { WITH_SSH_KEY } else { r#""$@""# });
        if credential.is_none() {
            command.envs(std::env::vars_os().filter(|(name, _)| REDIRECTIONS.iter().all(|each| name != each)));
        }
        let git = self.git.at(&self.git_dir, &self.root);
        command.arg(git.get_program()).args(git.get_args()).current_dir(&self.root);
        command.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C").envs(credential.map(|value| (KEY, value.trim())));
        command.args(WITH_TOKEN.iter().filter(|_| credential.is_some() && ssh_key.is_none()));
        command
    }

    /// As a digest, since an address may hold a token.
    fn address_of(&self, remote: &str) -> Result<String, Error> {
        let addresses = self.run(&["remote", "get-url", "--push", "--all", "--", remote])?;
        Ok(format!("{:032x}", xxhash_rust::xxh3::xxh3_128(addresses.as_bytes())))
    }
}
