//! Token counts, kept apart by everything that can change their price.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// Prompt sizes above which some vendor charges more. Totals are kept per step of this ladder,
/// so long-context prices apply per request although no request is kept.
pub const TIER_LIMITS: [u64; 7] = [32_000, 100_000, 128_000, 200_000, 256_000, 272_000, 512_000];

/// No count of one response can be larger. The cap keeps every sum within the ledger's integers.
pub const LARGEST_COUNT: u64 = 1_000_000_000_000;

/// A short text such as a model's id, which is kept without an allocation.
pub type Name = CompactString;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Counts {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    /// Both lifetimes.
    pub cache_write: u64,
    /// The part of `cache_write` that is kept for an hour.
    pub cache_write_1h: u64,
    pub web_searches: u64,
}

impl Counts {
    pub fn from_array([input, output, cache_read, cache_write, cache_write_1h, web_searches]: [u64; 6]) -> Self {
        Self { input, output, cache_read, cache_write, cache_write_1h, web_searches }
    }

    pub fn to_array(self) -> [u64; 6] {
        [self.input, self.output, self.cache_read, self.cache_write, self.cache_write_1h, self.web_searches]
    }

    pub fn add(&mut self, other: &Self) {
        *self = self.combine(other, u64::saturating_add);
    }

    /// No count falls below 0.
    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }

    pub fn capped(self) -> Self {
        Self::from_array(self.to_array().map(|count| count.min(LARGEST_COUNT)))
    }

    fn combine(&self, other: &Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        let (own, other) = (self.to_array(), other.to_array());
        Self::from_array(std::array::from_fn(|at| operation(own[at], other[at])))
    }

    pub fn is_zero(&self) -> bool {
        *self == Self::default()
    }

    /// The counts that are known when a request is sent.
    pub fn inputs(&self) -> [u64; 3] {
        [self.input, self.cache_read, self.cache_write]
    }

    pub fn prompt(&self) -> u64 {
        self.inputs().into_iter().fold(0, u64::saturating_add)
    }
}

/// What sets a request's rates, apart from its model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Class {
    /// How many of [`TIER_LIMITS`] the prompt exceeded.
    pub tier: u8,
    pub fast: bool,
    pub us_only: bool,
}

impl Class {
    pub fn new(prompt: u64, fast: bool, us_only: bool) -> Self {
        Self { tier: TIER_LIMITS.partition_point(|&limit| prompt > limit) as u8, fast, us_only }
    }

    /// The highest limit that the prompt exceeded, or 0.
    pub fn prompt_above(self) -> u64 {
        TIER_LIMITS.iter().take(self.tier.into()).next_back().copied().unwrap_or(0)
    }
}

/// Everything that sets the rates of a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RateKey {
    /// The model that answered.
    pub model: Name,
    /// The model that was asked for, if it is spelt differently.
    pub requested: Option<Name>,
    /// The provider's host; `None` is the default provider.
    pub host: Option<Name>,
    pub class: Class,
}

/// The token counts of some responses, and how many responses those are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct UsageTotals {
    pub counts: Counts,
    pub response_count: u64,
    /// The part of `response_count` for which the provider recorded no usage.
    pub unmetered_count: u64,
}

impl UsageTotals {
    pub fn from_response(counts: Counts) -> Self {
        Self { counts, response_count: 1, unmetered_count: counts.is_zero().into() }
    }

    pub fn add(&mut self, other: &Self) {
        self.counts.add(&other.counts);
        self.response_count = self.response_count.saturating_add(other.response_count);
        self.unmetered_count = self.unmetered_count.saturating_add(other.unmetered_count);
    }

    /// No field falls below 0.
    pub fn without(&self, other: &Self) -> Self {
        Self {
            counts: self.counts.without(&other.counts),
            response_count: self.response_count.saturating_sub(other.response_count),
            unmetered_count: self.unmetered_count.saturating_sub(other.unmetered_count),
        }
    }
}

impl From<Counts> for UsageTotals {
    /// Tokens whose number of responses is unknown.
    fn from(counts: Counts) -> Self {
        Self { counts, ..Self::default() }
    }
}

/// Totals by rate key, in order of first use. Each key occurs once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct UsageByRateKey(Vec<(RateKey, UsageTotals)>);

impl UsageByRateKey {
    pub fn add(&mut self, rate_key: &RateKey, totals: impl Into<UsageTotals>) {
        match self.0.iter_mut().find(|(known, _)| known == rate_key) {
            Some((_, known)) => known.add(&totals.into()),
            None => {
                // Most agents have one rate key, and there can be thousands of agents.
                self.0.reserve_exact(1);
                self.0.push((rate_key.clone(), totals.into()));
            }
        }
    }

    /// Subtracts totals that were added earlier, as far as the model has them.
    pub fn subtract(&mut self, rate_key: &RateKey, mut remainder: UsageTotals) {
        // A correction can move a response to another class, so `rate_key` is only the first entry to try.
        for is_exact in [true, false] {
            for (known, totals) in &mut self.0 {
                if (known == rate_key) == is_exact && known.model == rate_key.model {
                    (*totals, remainder) = (totals.without(&remainder), remainder.without(totals));
                }
            }
        }
        self.0.retain(|(_, totals)| *totals != UsageTotals::default());
    }

    pub fn merge(&mut self, other: &Self) {
        for (rate_key, totals) in &other.0 {
            self.add(rate_key, *totals);
        }
    }

    pub fn entries(&self) -> &[(RateKey, UsageTotals)] {
        &self.0
    }

    /// The entries that have tokens.
    pub fn iter(&self) -> impl Iterator<Item = (&RateKey, &Counts)> {
        self.0.iter().map(|(rate_key, totals)| (rate_key, &totals.counts)).filter(|(_, counts)| !counts.is_zero())
    }

    pub fn rate_keys(&self) -> impl Iterator<Item = &RateKey> {
        self.0.iter().map(|(rate_key, _)| rate_key)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
