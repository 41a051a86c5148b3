//! List prices of Claude models. `examples/refresh_prices.rs` writes the table.

use std::collections::BTreeMap;

use super::{List, Rates};
use crate::base::tokens::{Name, RateKey, UsageByRateKey};
use crate::claude::model_id;
use crate::config::prices::PriceEntry;

/// Its date, then a line for each model: the id, a space and an [`PriceEntry`]. Only the line asked for is parsed.
const TABLE: &str = include_str!("builtin.txt");

const REGIONAL_PREMIUM: f64 = 1.1;

pub fn date() -> &'static str {
    TABLE.lines().next().unwrap_or_default()
}

pub(super) struct Builtin;

impl List for Builtin {
    fn entry(&self, key: &str) -> Option<PriceEntry> {
        // A key with a host is asked for again without it.
        if model_id::has_regional_premium(key) && !key.contains('@') && listed(model_id::without_route(key)).is_none() {
            return Some(listed(&model_id::canonical(key))?.times(REGIONAL_PREMIUM));
        }
        listed(key)
    }
}

fn listed(key: &str) -> Option<PriceEntry> {
    serde_json::from_str(TABLE.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '))?).ok()
}

/// Anthropic's list prices, which Claude Code's own totals use. Each model's entry is parsed once.
#[derive(Default)]
pub struct ListPrices(BTreeMap<Name, Option<PriceEntry>>);

impl ListPrices {
    /// It is `None` unless Anthropic's list prices apply to `rate_key`.
    pub fn get_rates(&mut self, rate_key: &RateKey) -> Option<Rates> {
        if rate_key.requested.iter().chain([&rate_key.model]).any(|id| model_id::has_regional_premium(id)) {
            return None;
        }
        let entry =
            self.0.entry(rate_key.model.clone()).or_insert_with(|| listed(&model_id::canonical(&rate_key.model)));
        Rates::new(entry.as_ref()?, &rate_key.model, rate_key.class)
    }

    /// In dollars. It is `None` unless list prices apply to all of `usage`.
    pub fn get_cost(&mut self, usage: &UsageByRateKey) -> Option<f64> {
        usage.iter().map(|(rate_key, counts)| Some(self.get_rates(rate_key)?.cost_of(counts))).sum()
    }
}
