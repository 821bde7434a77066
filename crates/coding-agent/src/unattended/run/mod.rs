//! Takes a task through its stages, from wherever its record says that it is.

mod attempt;
mod prompt;
mod shift;
mod stages;

use std::path::Path;
use std::sync::Arc;

use ai::Transport;

use super::checkout::Checkout;
use super::hub::Hub;
use super::operator::{Operator, Repo, refusal};
use super::record::{Ledger, Record, Stage};
use super::task::{Origin, Task};
use super::{Report, RunStatus, TaskSpec};
use crate::config::{Config, Folders, jsonc};
use crate::error::Error;
use crate::grant::Secrets;
use crate::models::ModelRegistry;
use attempt::Attempt;

pub struct Runner {
    pub(super) folders: Folders,
    pub(super) operator: Arc<Operator>,
    pub(super) hub: Option<Hub>,
    transport: Arc<Transport>,
    /// Every credential that this process has seen, for whichever run.
    secrets: Arc<Secrets>,
    listener: Box<dyn Fn(&str)>,
}

impl Runner {
    /// `listener` is told how things go.
    pub fn new(folders: Folders, listener: impl Fn(&str) + 'static) -> Result<Self, Error> {
        let config = Config::load(folders.clone(), Some(false))?;
        let (operator, secrets) = (Arc::new(Operator::load(&folders)?), Arc::<Secrets>::default());
        operator.declare(&secrets);
        let mut registry = ModelRegistry::load(&config)?;
        registry.report_secrets_to(secrets.clone());
        let hub = Hub::of(&operator, &folders, &registry.transport, &secrets)?;
        Ok(Self {
            transport: registry.transport.clone(),
            listener: Box::new(listener),
            folders,
            operator,
            hub,
            secrets,
        })
    }

    /// An error means that the task was refused. Whatever comes of one that was not is in its report.
    pub async fn run_file(&self, path: &Path) -> Result<Report, Error> {
        let spec = TaskSpec::read(path)?;
        // A pipe has no folder of its own.
        let folder = path.parent().filter(|_| path.is_file() && !path.starts_with("/dev")).unwrap_or(Path::new(""));
        let repo = self.operator.repo_at(&Path::new(".").join(folder).join(Folders::expand_home(&spec.repo)))?;
        let task = self.admit(spec, repo, Origin::File)?;
        task.check_sandbox().await?;
        self.run_in_turn(&task).await
    }

    /// `None` if the hub has no task for this machine.
    pub async fn run_from_hub(&self) -> Result<Option<Report>, Error> {
        let hub = self.hub.as_ref().ok_or_else(|| refusal("there is no `hub` to take a task from".into()))?;
        self.flush(true).await;
        let Some(given) = hub.next_task().await? else { return Ok(None) };
        let admitted = async {
            let spec: TaskSpec = jsonc::convert(Path::new("the hub's task"), &given)?;
            let repo = self.operator.repo_named(&spec.repo)?;
            let task = self.admit(spec, repo, Origin::Hub)?;
            task.check_sandbox().await.map(|()| task)
        };
        let report = match admitted.await {
            Ok(task) => self.run_in_turn(&task).await?,
            Err(error) => {
                let id = given["id"].as_str().unwrap_or_default().into();
                let report = Report { id, reason: Some(error.with_next_step()), ..Report::default() };
                // Or the hub would hand it out for ever.
                hub.close(&report, &uuid::Uuid::now_v7().to_string())?;
                self.flush(true).await;
                report
            }
        };
        Ok(Some(report))
    }

    pub(super) fn admit(&self, spec: TaskSpec, repo: Repo, origin: Origin) -> Result<Task, Error> {
        Task::admit(spec, repo, origin, &self.operator, &self.folders)
    }

    /// For one who holds the ledger's lock.
    pub(super) async fn run(&self, task: &Task, ledger: &Ledger) -> Result<Report, Error> {
        let (repo, mut latest) = (&task.repo, ledger.latest()?);
        if let Some(other) = latest.take_if(|latest| latest.stage != Stage::Done && !latest.is_of(task)) {
            self.tell(&format!("{}: winding up this interrupted run first", other.report.id));
            latest = Some(Attempt::new(self, repo, ledger, other)?.take_up(None).await?);
        }
        let earlier = ledger.of_task(task)?.filter(|earlier| earlier.is_of(task));
        let record = match earlier {
            Some(unfinished) if unfinished.stage != Stage::Done => {
                self.tell(&format!("{}: going on with the run that was interrupted", task.spec.id));
                return Ok(Attempt::new(self, repo, ledger, unfinished)?.take_up(Some(task)).await?.report);
            }
            Some(done) if done.report.completed => {
                self.tell(&format!("{}: completed already; to run it again, give it another id", task.spec.id));
                self.hub
                    .iter()
                    .filter(|_| task.origin == Origin::Hub)
                    .try_for_each(|hub| hub.close(&done.report, &done.attempt))?;
                self.flush(true).await;
                return Ok(done.report);
            }
            earlier => self.next_attempt(task, earlier, latest)?,
        };
        ledger.begin(&record)?;
        Ok(Attempt::new(self, repo, ledger, record)?.see_through(Some(task)).await?.report)
    }

    pub(super) async fn flush(&self, must: bool) {
        if let Some(hub) = &self.hub {
            hub.flush(must).await.inspect(|notice| self.tell(notice));
        }
    }

    pub(super) fn tell(&self, notice: &str) {
        (self.listener)(&self.secrets.masked(notice));
    }

    async fn run_in_turn(&self, task: &Task) -> Result<Report, Error> {
        let ledger = Ledger::of(&task.repo, &self.folders);
        let _lock = match ledger.lock()? {
            Some(lock) => lock,
            None => {
                self.tell(&format!("waiting for another run in {}", task.repo.root.display()));
                ledger.wait_for_lock().await?
            }
        };
        self.run(task, &ledger).await
    }

    /// `earlier` is this task's failed attempt, and `latest` the repository's last run, whose files it clears away.
    fn next_attempt(&self, task: &Task, earlier: Option<Record>, latest: Option<Record>) -> Result<Record, Error> {
        let mut record = Record::new(task, earlier.as_ref());
        let checkout = Checkout::open(&task.repo.root, record.identity())?;
        if let Some(Err(error)) = latest.and_then(|latest| latest.leftovers).map(|leftovers| checkout.sweep(&leftovers))
        {
            self.tell(&format!("the last run's files are still there: {error}"));
        }
        // Only its push failed.
        if let Some(earlier) =
            earlier.filter(|earlier| earlier.verified.as_ref().is_some_and(|commit| checkout.has(commit)))
        {
            let Report { commits, session_id, answer, kept, .. } = earlier.report;
            record.report = Report { status: RunStatus::Committed, commits, session_id, answer, kept, ..record.report };
            (record.baseline, record.verified, record.stage) = (earlier.baseline, earlier.verified, Stage::Pushing);
        }
        Ok(record)
    }
}
