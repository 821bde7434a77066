//! Token counts and what they cost.

use serde::{Deserialize, Serialize};

/// The four counts are disjoint, however the provider reports them. Output includes reasoning.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub total_tokens: u64,
    pub cost: Cost,
}

/// US dollars.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Cost {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub total: f64,
}

/// US dollars per million tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    /// In a tier: it prices the whole of any request with more input than this.
    pub input_tokens_above: u64,
    pub tiers: Vec<Prices>,
}

impl Usage {
    /// For providers that count cached tokens inside the prompt's total.
    pub(crate) fn from_inclusive(prompt: u64, cache_read: u64, cache_write: u64, output: u64) -> Self {
        let input = prompt.saturating_sub(cache_read).saturating_sub(cache_write);
        Self { input, output, cache_read, cache_write, ..Self::default() }
    }

    pub fn prompt_tokens(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// Fills in the totals. A total cost that the provider itself reported stands.
    pub(crate) fn priced(mut self, prices: &Prices) -> Self {
        let reached = prices.tiers.iter().filter(|tier| self.prompt_tokens() > tier.input_tokens_above);
        let rates = reached.max_by_key(|tier| tier.input_tokens_above).unwrap_or(prices);
        let dollars = |tokens: u64, rate: f64| tokens as f64 * rate / 1e6;
        let (input, output) = (dollars(self.input, rates.input), dollars(self.output, rates.output));
        let cache_read = dollars(self.cache_read, rates.cache_read);
        let cache_write = dollars(self.cache_write, rates.cache_write);
        let total = if self.cost.total > 0.0 { self.cost.total } else { input + output + cache_read + cache_write };
        self.cost = Cost { input, output, cache_read, cache_write, total };
        self.total_tokens = self.prompt_tokens().saturating_add(self.output);
        self
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        let (cost, added) = (&mut self.cost, more.cost);
        for (count, added) in [
            (&mut self.input, more.input),
            (&mut self.output, more.output),
            (&mut self.cache_read, more.cache_read),
            (&mut self.cache_write, more.cache_write),
            (&mut self.total_tokens, more.total_tokens),
        ] {
            *count = count.saturating_add(added);
        }
        cost.input += added.input;
        cost.output += added.output;
        cost.cache_read += added.cache_read;
        cost.cache_write += added.cache_write;
        cost.total += added.total;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prices() -> Prices {
        let tier = Prices { input: 4.0, output: 20.0, input_tokens_above: 1_000_000, ..Prices::default() };
        Prices { input: 2.0, output: 10.0, cache_read: 0.5, tiers: vec![tier], ..Prices::default() }
    }

    #[test]
    fn cached_tokens_are_not_charged_twice() {
        let usage = Usage::from_inclusive(1_000_000, 500_000, 0, 100_000).priced(&prices());
        assert_eq!((usage.input, usage.total_tokens, usage.cost.total), (500_000, 1_100_000, 2.25));
    }

    #[test]
    fn a_tier_prices_the_whole_request() {
        assert_eq!(Usage::from_inclusive(2_000_000, 0, 0, 1_000_000).priced(&prices()).cost.total, 28.0);
    }
}
