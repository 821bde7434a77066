//! Turns an order and a profile into a contract and terms, and a contract into a grant. The model supplies neither.

use std::path::PathBuf;
use std::sync::Arc;

use ai::ThinkingLevel;

use super::profile::{ModelMode, REVIEW, WorkerProfile};
use super::rules::{Budget, Command, Contract, Criterion, Need, Request, State, TaskId, Terms, WorkerId};
use super::{Common, Root, birth};
use crate::config::SandboxMode;
use crate::error::Error;
use crate::grant::{Authority, ToolSelection, WorkerGrant};
use crate::models::Choice;
use crate::tools::delegate::WorkOrder;
use crate::tools::finish;

/// A worker has these only if its order or its profile names them.
const ONLY_BY_NAME: [&str; 3] = ["run_process", "python", "ls"];
const MAX_GOAL_ROUNDS: usize = 100;

pub(super) struct Commission {
    pub command: Command,
    /// Tools that were asked for, and that the root cannot hand on.
    pub withheld: Vec<String>,
}

impl Common {
    pub(super) async fn commission(
        &self,
        order: WorkOrder,
        depends_on: Vec<TaskId>,
        root: &Root<'_>,
    ) -> Result<Commission, Error> {
        let name = order.profile.as_ref().or(self.config.settings.worker_delegation.orchestration_profile.as_ref());
        let profile = name.map(|name| WorkerProfile::load(&self.config, name)).transpose()?.unwrap_or_default();
        let mut contract = self.contract(name.cloned(), &profile, &order, root.choice).await?;
        let asked = order.tool_names.iter().flatten();
        let withheld =
            asked.filter(|tool| *tool != finish::NAME && !contract.wants.tools.contains(tool)).cloned().collect();

        let refused = |reason| Error::usage(reason, "leave out forkTurns, and put what it needs in the instructions");
        let turns = order.fork_turns.as_deref().map_or(Ok(0), birth::count).map_err(refused)?;
        if turns > 0 && (&contract.provider, &contract.model) != (&root.choice.model.provider, &root.choice.model.id) {
            return Err(refused("this conversation is not shown to another model".into()));
        }
        let birth = (turns > 0).then(|| birth::select(&root.tree.context(), turns)).transpose().map_err(refused)?;
        contract.birth = birth.as_ref().map(|birth| birth.digest.clone());

        if order.check.is_some() && !self.grant.tools().iter().any(|tool| tool == "bash") {
            return Err(Error::usage("a check is a command, and this session runs none", "leave out `check`"));
        }
        let mut criteria: Vec<_> = users_checks(profile.checks.clone()).collect();
        criteria.extend(profile.criteria.iter().cloned().map(Criterion::Statement));
        criteria.extend(order.check.map(|command| Criterion::Check { command, by_user: false }));
        let verifier = match profile.verifier() {
            Some(verifier) => Some(self.verifier(verifier, contract.wants.folder.clone(), root.choice).await?),
            None => None,
        };
        let (contract, terms) = (Arc::new(contract), Arc::new(Terms { criteria, verifier, budget: profile.budget }));
        let command = Command::Start { instructions: order.instructions, depends_on, contract, terms, birth };
        Ok(Commission { command, withheld })
    }

    pub(super) async fn goal_terms(&self, checks: Vec<String>, root: &Choice) -> Result<Arc<Terms>, Error> {
        let verifier = if checks.is_empty() { Some(self.verifier(REVIEW, None, root).await?) } else { None };
        let budget = Budget { max_attempts: MAX_GOAL_ROUNDS, ..Budget::default() };
        Ok(Arc::new(Terms { criteria: users_checks(checks).collect(), verifier, budget }))
    }

    /// The gate before any lease: a grant within the root's and what the user has approved, or a request for more.
    pub(super) fn compile(&self, state: &State, id: WorkerId) -> Command {
        let worker = state.worker(id);
        let (wants, approved, own) = (&worker.contract.wants, &worker.approved, self.grant.tools_for_workers());
        let is_beyond = |folder: &PathBuf| {
            !wants.read_only
                && self.grant.worker_folder(&folder.to_string_lossy()).is_ok_and(|(_, is_beyond)| is_beyond)
        };
        let needed = Authority {
            tools: wants.tools.iter().filter(|tool| !own.contains(tool)).cloned().collect(),
            folder: wants.folder.clone().filter(is_beyond),
        };
        let has_folder = needed.folder.is_none() || needed.folder == approved.folder;
        if has_folder && needed.tools.iter().all(|tool| approved.tools.contains(tool)) {
            return Command::Bind(id, Arc::new(WorkerGrant { approved: approved.clone(), ..wants.clone() }));
        }
        Command::Ask(Request { task: Some(worker.task), need: Need::Authority(needed) })
    }

    /// Nothing in the root's order reaches it, and it cannot change what it judges.
    async fn verifier(&self, name: &str, folder: Option<PathBuf>, root: &Choice) -> Result<(Contract, Budget), Error> {
        let mut profile = WorkerProfile::load(&self.config, name)?;
        profile.read_only = true;
        let mut contract = self.contract(Some(name.into()), &profile, &WorkOrder::default(), root).await?;
        contract.wants.folder = folder;
        Ok((contract, profile.budget))
    }

    async fn contract(
        &self,
        name: Option<String>,
        profile: &WorkerProfile,
        order: &WorkOrder,
        root: &Choice,
    ) -> Result<Contract, Error> {
        if profile.process && !self.is_stored {
            let message = "this profile runs its worker in a process of its own, which needs a stored session";
            return Err(Error::usage(message, "choose another profile, or start pi without --no-session"));
        }
        if let Some(harness) = &profile.harness {
            return self.foreign_contract(name, harness, profile, order);
        }
        let own = self.grant.tools_for_workers();
        let known: Vec<_> = own.iter().map(String::as_str).chain(ONLY_BY_NAME).chain([finish::NAME]).collect();
        for tool in profile.tool_names.iter().flatten() {
            ToolSelection::require_known(tool, &known).map_err(|hint| {
                let name = name.as_deref().unwrap_or_default();
                Error::usage(format!("the profile {name} has `{tool}` in `toolNames`, which is no tool"), hint)
            })?;
        }
        let (model, thinking) = self.model(profile, order, root).await?;
        let mut read_only = profile.read_only || self.grant.mode() == SandboxMode::ReadOnly;
        // The user's profile may go beyond the root's tools, with approval. An order only narrows.
        let mut tools = profile.tool_names.clone().unwrap_or(own);
        match &order.tool_names {
            Some(named) => tools.retain(|tool| named.contains(tool)),
            None if profile.tool_names.is_none() => tools.retain(|tool| !ONLY_BY_NAME.contains(&tool.as_str())),
            None => {}
        }
        tools.retain(|tool| match tool.as_str() {
            "write" | "edit" => !read_only,
            "run_process" => !profile.execution_policy.allowed_executables.is_empty(),
            other => !matches!(other, "delegate" | "steps" | "ask" | "finish"),
        });
        read_only |=
            tools.iter().all(|tool| matches!(tool.as_str(), "read" | "grep" | "find" | "ls" | "recall" | "memory"));

        // Two processes cannot guard one repository's configuration together, so one that writes works apart.
        let worktree = (profile.worktree || profile.process || order.worktree) && !read_only;
        let (folder, execution) = (self.folder(profile, order, worktree)?, profile.execution_policy.clone());
        Ok(Contract {
            provider: model.provider.clone(),
            model: model.id.clone(),
            thinking,
            profile: name,
            brief: profile.instructions.clone(),
            wants: WorkerGrant { tools, read_only, folder, execution, approved: Authority::default() },
            worktree,
            process: profile.process,
            ..Contract::default()
        })
    }

    fn foreign_contract(
        &self,
        name: Option<String>,
        harness: &str,
        profile: &WorkerProfile,
        order: &WorkOrder,
    ) -> Result<Contract, Error> {
        if order.model.is_some() || order.thinking_level.is_some() || order.tool_names.is_some() {
            let message = format!("this profile's work is done by {harness}, with a model and tools of its own");
            return Err(Error::usage(message, "leave out `model`, `thinkingLevel` and `toolNames`"));
        }
        let found = self.harnesses.get(&self.config, harness)?;
        let read_only = profile.read_only || self.grant.mode() == SandboxMode::ReadOnly;
        if read_only && !found.can_be_read_only() {
            let message = format!("{harness} runs outside pi's sandbox, so it cannot be kept from writing");
            return Err(Error::usage(message, "name another harness for a verifier or a read-only profile"));
        }
        found.program(&self.grant)?;
        if found.is_remote() && (profile.worktree || order.worktree) {
            return Err(Error::usage(format!("{harness} works on another machine"), "leave out `worktree`"));
        }
        // No snapshot sees its edits, so they reach the user's files only as a commit that can be reverted.
        let worktree = !read_only && !found.is_remote();
        let folder = self.folder(profile, order, worktree).map_err(|error| match worktree {
            true => Error::usage(
                format!("{harness} writes only in a worktree of the whole repository: {error}"),
                "start pi in a git repository and leave out `path` and `workspacePath`, or make the profile `readOnly`",
            ),
            false => error,
        })?;
        // It runs commands, which takes the user's approval if the root may not.
        let wants = WorkerGrant { tools: vec!["bash".into()], read_only: !worktree, folder, ..WorkerGrant::default() };
        let (harness, brief) = (Some(harness.into()), profile.instructions.clone());
        Ok(Contract { profile: name, harness, brief, wants, worktree, ..Contract::default() })
    }

    fn folder(&self, profile: &WorkerProfile, order: &WorkOrder, worktree: bool) -> Result<Option<PathBuf>, Error> {
        // Checks run in the worker's folder, so the choice of another could make them pass.
        if order.path.is_some() && (profile.workspace_path.is_some() || !profile.checks.is_empty()) {
            return Err(Error::usage(
                "this profile fixes the folder that it works and is checked in",
                "leave out `path`",
            ));
        }
        let path = profile.workspace_path.as_ref().or(order.path.as_ref());
        let folder = path.map(|path| self.grant.worker_folder(path)).transpose();
        let folder = folder.map_err(|reason| Error::usage(reason, "give another path, or none"))?;
        if worktree && folder.is_some() {
            return Err(Error::usage("a worktree holds the whole repository", "give either `path` or `worktree`"));
        } else if worktree {
            self.lane(WorkerId(0))?;
        }
        Ok(folder.map(|(folder, _)| folder))
    }

    async fn model(
        &self,
        profile: &WorkerProfile,
        order: &WorkOrder,
        root: &Choice,
    ) -> Result<(Arc<ai::Model>, Option<ThinkingLevel>), Error> {
        let usable = async |provider: Option<&str>, pattern: &str, level: Option<ThinkingLevel>| {
            let (model, suffix) = self.registry.find(provider, pattern, Some(&root.model.provider)).await?;
            self.registry.credentials(&model.provider, Some(&model.id)).await?;
            Ok::<_, Error>(Choice { model, wanted_thinking: level.or(suffix).or(root.wanted_thinking) })
        };
        let policy = &profile.model_policy;
        let mut found = Ok(root.clone());
        match &order.model {
            Some(_) if policy.mode == Some(ModelMode::Fixed) => {
                return Err(Error::usage("this profile fixes its model", "leave out `model`"));
            }
            Some(pattern) => found = usable(None, pattern, None).await,
            None => {
                for each in &policy.candidates {
                    found = usable(each.provider.as_deref(), &each.model_id, each.thinking_level).await;
                    if found.is_ok() {
                        break;
                    }
                }
            }
        }
        let choice =
            found.map(|found| Choice { wanted_thinking: order.thinking_level.or(found.wanted_thinking), ..found })?;
        Ok((choice.model.clone(), Some(choice.thinking(&self.config.settings))))
    }
}

fn users_checks(commands: Vec<String>) -> impl Iterator<Item = Criterion> {
    commands.into_iter().map(|command| Criterion::Check { command, by_user: true })
}
