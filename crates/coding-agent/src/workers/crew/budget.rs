//! What binds the root and its workers together: the user's budget, or without one a number of rounds.

use ai::Hint;

use super::Crew;
use crate::error::Error;
use crate::workers::rules::Spend;

/// What the root and its workers may use together, from this start on.
#[derive(Debug, Clone, Copy, Default)]
pub struct RunBudget {
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
}

/// How often the root has answered the end of work with more work, since the user last prompted it.
#[derive(Default)]
pub(super) struct Rounds {
    count: u32,
    /// The number of bulletins that had been made when the last round began.
    bulletins_seen: u64,
    have_run_out: bool,
}

impl Crew {
    /// Asked before every request, the root's too. `root` is what the root has used since this start.
    pub(crate) fn check_budget(&mut self, root: Spend) -> Result<(), Error> {
        let (spent, RunBudget { tokens, usd }) = (self.spent_with(root), self.budget);
        let of_tokens =
            tokens.filter(|max| spent.tokens >= *max).map(|max| format!("{} of {max} tokens", spent.tokens));
        let of_money = || usd.filter(|max| spent.usd >= *max).map(|max| format!("${:.4} of ${max}", spent.usd));
        let Some(used) = of_tokens.or_else(of_money) else { return Ok(()) };
        let error =
            Error::failed(format!("the budget is spent: {used}"), "nothing is lost; run `pi -c` with a new budget");
        self.halted.get_or_insert(error.clone());
        Err(error)
    }

    /// Asked before each request of the root's. A failure stops only the root.
    pub(crate) fn check_rounds(&mut self, root: Spend) -> Result<(), Error> {
        let max = self.common.config.settings.worker_delegation.max_rounds;
        // Dollars do not hold a model that has no prices.
        let has_budget = self.budget.tokens.is_some() || self.budget.usd.is_some() && self.spent_with(root).usd > 0.0;
        if has_budget || max == 0 || self.rounds.count < max {
            return Ok(());
        }
        (self.rounds.count, self.rounds.have_run_out) = (0, true);
        Err(Error::failed(
            format!("the model was stopped after {max} rounds of delegating with no word from you"),
            Hint::resume("nothing is lost; send another prompt").then(", or raise workerDelegation.maxRounds"),
        ))
    }

    /// Whether it was [`check_rounds`](Self::check_rounds) that ended the root's run. It says so once.
    pub(crate) fn take_out_of_rounds(&mut self) -> bool {
        std::mem::take(&mut self.rounds.have_run_out)
    }

    pub(crate) fn note_prompt(&mut self) {
        self.rounds = Rounds { bulletins_seen: self.state.bulletins_made, ..Rounds::default() };
    }

    /// The root has set a worker going. However many it does between two ends, that is one round.
    pub(in crate::workers) fn note_delegation(&mut self) {
        if self.rounds.bulletins_seen < self.state.bulletins_made {
            self.rounds.count += 1;
            self.rounds.bulletins_seen = self.state.bulletins_made;
        }
    }

    fn spent_with(&self, mut root: Spend) -> Spend {
        root.add(self.state.spent.since(self.spent_before));
        root
    }
}
