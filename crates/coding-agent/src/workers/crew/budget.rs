//! The one budget that binds the root and its workers.

use super::Crew;
use crate::error::Error;
use crate::workers::rules::Spend;

/// What the root and its workers may use together, from this start on.
#[derive(Debug, Clone, Copy, Default)]
pub struct RunBudget {
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
}

impl Crew {
    /// Asked before every request, the root's too.
    pub(crate) fn check_budget(&mut self, mut spent: Spend) -> Result<(), Error> {
        spent.add(self.state.spent.since(self.spent_before));
        let RunBudget { tokens, usd } = self.budget;
        let of_tokens =
            tokens.filter(|max| spent.tokens >= *max).map(|max| format!("{} of {max} tokens", spent.tokens));
        let of_money = || usd.filter(|max| spent.usd >= *max).map(|max| format!("${:.4} of ${max}", spent.usd));
        let Some(used) = of_tokens.or_else(of_money) else { return Ok(()) };
        let error =
            Error::failed(format!("the budget is spent: {used}"), "nothing is lost; go on with -c and a new budget");
        self.halted.get_or_insert(error.clone());
        Err(error)
    }
}
