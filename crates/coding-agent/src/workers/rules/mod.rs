//! The control plane's rules. They are pure: [`decide`] turns a command into events, [`State::apply`] folds them in,
//! and [`due`] says what should be happening. Recovery is therefore only a replay.

mod admit;
mod apply;
mod command;
mod decide;
mod direct;
mod due;
mod goal;
mod ids;
mod judge;
mod lease;
pub mod retell;
mod state;
mod terms;
mod words;

pub use apply::Event;
pub use command::{Actor, CheckResult, Command, Conclusion, Examination, Outcome, Rejection};
pub use decide::decide;
pub use due::{Chore, Effect, due};
pub use ids::{Fence, RequestId, TaskId, WorkerId};
pub use state::{
    Attempt, Bulletin, Ending, Evidence, Need, Objective, Phase, Renewal, Request, Source, Stage, State, Task, Worker,
};
pub use terms::{Birth, Budget, Contract, Criterion, Limits, Research, Spend, Terms};

pub use crate::tools::finish::{Claim, Verdict};

/// Of open tasks, each counted with the verifier that it will need.
pub const MAX_OPEN_TASKS: usize = 256;
const MAX_LETTERS: usize = 64;
