//! The whole bill: what the conversations cost, and unattributed usage.

use serde::{Deserialize, Serialize};

use super::spending::{Cost, Spending};
use super::unattributed::{Amount, UnattributedUsage};
use crate::base::tokens::{RateKey, UsageByRateKey};
use crate::claude::{Hook, model_id};
use crate::pricing::Prices;
use crate::session::Session;

/// What was used, before it is priced.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UnpricedUsage {
    pub conversations: UsageByRateKey,
    /// Compactions, and the auxiliary requests whose tokens are known.
    pub other: UsageByRateKey,
    /// The auxiliary requests that are known only as dollars at list prices. An amount with a rate key counts only if
    /// the user prices that key at list prices. Without any amount, they are unknown.
    estimates: Vec<(Option<RateKey>, f64)>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Other {
    #[serde(flatten)]
    pub spending: Spending,
    /// The part of its cost that has no tokens.
    pub estimate: Option<Cost>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Statement {
    /// That of the conversations.
    #[serde(flatten)]
    pub spending: Spending,
    pub other: Other,
    /// Both together.
    pub bill: Spending,
}

impl UnpricedUsage {
    pub fn from_session(session: &Session, unattributed: &UnattributedUsage) -> Self {
        let (conversations, other) = (session.total.clone(), session.compaction_usage.clone());
        let mut usage = Self { conversations, other, estimates: Vec::new() };
        if unattributed.is_estimate_known {
            usage.add_estimate(unattributed.reference.as_ref(), 0.0);
        }
        for entry in &unattributed.entries {
            match &entry.amount {
                Amount::Tokens(rate_key, counts) => usage.other.add(rate_key, *counts),
                Amount::Dollars(dollars) => usage.add_estimate(unattributed.reference.as_ref(), *dollars),
            }
        }
        usage
    }

    pub fn merge(&mut self, other: &Self) {
        self.conversations.merge(&other.conversations);
        self.other.merge(&other.other);
        other.estimates.iter().for_each(|(reference, dollars)| self.add_estimate(reference.as_ref(), *dollars));
    }

    pub fn add_estimate(&mut self, reference: Option<&RateKey>, dollars: f64) {
        match self.estimates.iter_mut().find(|(known, _)| known.as_ref() == reference) {
            Some((_, total)) => *total += dollars,
            None => self.estimates.push((reference.cloned(), dollars)),
        }
    }

    /// The keys whose prices [`Self::price`] needs.
    pub fn rate_keys(&self) -> impl Iterator<Item = &RateKey> {
        let references = self.estimates.iter().filter_map(|(reference, _)| reference.as_ref());
        self.conversations.rate_keys().chain(self.other.rate_keys()).chain(references)
    }

    pub fn get_all_tokens(&self) -> UsageByRateKey {
        let mut all = self.conversations.clone();
        all.merge(&self.other);
        all
    }

    pub fn price(&self, prices: &Prices) -> Statement {
        let applies = |reference: &Option<RateKey>| reference.as_ref().is_none_or(|key| prices.is_list_priced(key));
        let amounts = self.estimates.iter().filter(|(reference, _)| prices.has_sources && applies(reference));
        let dollars = amounts.map(|(_, dollars)| *dollars).reduce(|sum, dollars| sum + dollars);
        let estimate = dollars.map(|dollars| Cost::of_dollars(dollars.max(0.0), prices));
        let price_with_estimate = |usage: &UsageByRateKey| {
            let mut spending = Spending::new(usage, prices);
            // An estimate of 0 must not bring its units into a bill in others, nor make an unknown cost 0.
            let is_empty = spending.rows.is_empty() && spending.unmetered == 0;
            if let Some(estimate) = estimate.as_ref().filter(|estimate| estimate.amount > 0.0 || is_empty) {
                spending.add_cost(estimate);
            }
            spending
        };
        Statement {
            spending: Spending::new(&self.conversations, prices),
            bill: price_with_estimate(&self.get_all_tokens()),
            other: Other { spending: price_with_estimate(&self.other), estimate: estimate.clone() },
        }
    }
}

/// Claude Code's own total in dollars. It prices every model as Claude, so for any other it is unknown.
pub fn get_client_total(session: &Session, hook: &Hook) -> Option<f64> {
    let is_other_vendor = hook.text("/model/id").is_some_and(model_id::is_other_vendors)
        || session.total.rate_keys().any(|rate_key| model_id::is_other_vendors(&rate_key.model));
    hook.number("/cost/total_cost_usd").filter(|&dollars| dollars >= 0.0 && !is_other_vendor)
}
