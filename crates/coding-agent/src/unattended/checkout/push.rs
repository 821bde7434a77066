//! Pushes one verified commit to the branch of the same name. It never forces.

use std::time::Duration;

use super::{Baseline, Checkout};
use crate::config::Folders;
use crate::error::Error;
use crate::git::REDIRECTIONS;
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

    /// With no `credential`, git has whatever the operator's has.
    pub(in crate::unattended) async fn push(
        &self,
        baseline: &Baseline,
        commit: &str,
        credential: Option<&str>,
        folders: &Folders,
    ) -> Result<(), Error> {
        let (remote, address) =
            baseline.remote.clone().map_or_else(|| self.remote_of(baseline.branch.as_deref()), Ok)?;
        if self.address_of(&remote)? != address {
            return Err(Error::failed(
                format!("the address of {remote} changed during the run"),
                "look at `git remote -v`",
            ));
        }
        let ssh_key = credential.filter(|value| value.contains("PRIVATE KEY"));
        let mut command = program::shell(folders, if ssh_key.is_some() { WITH_SSH_KEY } else { r#""$@""# });
        if credential.is_none() {
            command.envs(std::env::vars_os().filter(|(name, _)| REDIRECTIONS.iter().all(|each| name != each)));
        }
        let git = self.git.at(&self.git_dir, &self.root);
        command.arg(git.get_program()).args(git.get_args()).current_dir(&self.root).env("GIT_TERMINAL_PROMPT", "0");
        command.envs(credential.map(|value| (KEY, value.trim())));
        command.args(WITH_TOKEN.iter().filter(|_| credential.is_some() && ssh_key.is_none()));
        let target = format!("{commit}:{}", baseline.branch.as_deref().unwrap_or_default());
        command.args([
            "push",
            "--quiet",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
            "--",
            &remote,
            &target,
        ]);
        program::output(command, TIMEOUT).await.map(drop).map_err(|how| {
            let hint =
                "the commits are verified and stay on the branch; put that right and run again, which only pushes";
            Error::failed(format!("the push to {remote} {how}"), hint)
        })
    }

    /// As a digest, since an address may hold a token.
    fn address_of(&self, remote: &str) -> Result<String, Error> {
        let addresses = self.run(&["remote", "get-url", "--push", "--all", "--", remote])?;
        Ok(format!("{:032x}", xxhash_rust::xxh3::xxh3_128(addresses.as_bytes())))
    }
}
