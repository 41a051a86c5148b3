//! Tokens and what they cost, per model and in all.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::format;
use crate::base::tokens::{Counts, RateKey, UsageByRateKey};
use crate::pricing::Prices;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub amount: f64,
    pub units: Arc<str>,
}

impl Cost {
    /// The amount as the user wants to see it.
    pub fn of_dollars(dollars: f64, prices: &Prices) -> Self {
        let (amount, units) = prices.in_currency(dollars);
        Self { amount, units: units.into() }
    }

    /// `$1.9`, `402 credits`, or several of these joined by `+`. A last `+?` stands for what has no price.
    pub fn describe(costs: &[Self], incomplete: bool, amount: impl Fn(f64) -> String) -> String {
        let known = costs.iter().map(|cost| format::with_units(&amount(cost.amount), &cost.units));
        match (costs, incomplete) {
            ([], true) => format::UNKNOWN.to_owned(),
            ([], false) => amount(0.0),
            _ => known.chain(incomplete.then(|| "?".to_owned())).collect::<Vec<_>>().join("+"),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    pub model: String,
    pub tokens: Counts,
    pub cost: Option<Cost>,
    pub unmetered: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Spending {
    pub tokens: Counts,
    /// Only when every model has a price and all are in the same units.
    pub cost: Option<Cost>,
    /// What is known, with one entry for each of the units.
    pub costs: Vec<Cost>,
    pub unpriced: Vec<String>,
    /// How many responses have no recorded usage, and so are missing from the tokens and the cost.
    pub unmetered: u64,
    /// Whether whole sessions may be missing. Only reports set it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_incomplete: bool,
    pub rows: Vec<Row>,
}

impl Spending {
    pub fn new(usage: &UsageByRateKey, prices: &Prices) -> Self {
        let mut spending = Self { rows: Vec::with_capacity(usage.entries().len()), ..Self::default() };
        usage.iter().for_each(|(rate_key, counts)| spending.add(rate_key, counts, prices));
        for (rate_key, totals) in usage.entries().iter().filter(|(_, totals)| totals.unmetered_count > 0) {
            spending.unmetered += totals.unmetered_count;
            if let Some(row) = spending.rows.iter_mut().find(|row| row.model == rate_key.model) {
                row.unmetered += totals.unmetered_count;
            }
        }
        spending
    }

    /// Whether `costs` lack something.
    pub fn is_incomplete(&self) -> bool {
        !self.unpriced.is_empty() || self.unmetered > 0 || self.may_be_incomplete
    }

    fn add(&mut self, rate_key: &RateKey, counts: &Counts, prices: &Prices) {
        let model = rate_key.model.as_str();
        let cost =
            prices.rates(rate_key).map(|rates| Cost { amount: rates.cost_of(counts), units: rates.units.clone() });
        self.tokens.add(counts);
        match &cost {
            Some(cost) => self.add_cost(cost),
            None if self.unpriced.iter().any(|known| known == model) => {}
            None => {
                self.unpriced.push(model.to_owned());
                self.cost = None;
            }
        }
        match self.rows.iter_mut().find(|row| row.model == model) {
            Some(row) => {
                row.tokens.add(counts);
                let both = row.cost.take().zip(cost).filter(|(total, cost)| total.units == cost.units);
                row.cost = both.map(|(total, cost)| Cost { amount: total.amount + cost.amount, ..total });
            }
            None => self.rows.push(Row { model: model.to_owned(), tokens: *counts, cost, unmetered: 0 }),
        }
    }

    /// Adds to the totals, but to no row.
    pub(super) fn add_cost(&mut self, cost: &Cost) {
        match self.costs.iter_mut().find(|total| total.units == cost.units) {
            Some(total) => total.amount += cost.amount,
            None => self.costs.push(cost.clone()),
        }
        self.cost = self.costs.first().filter(|_| self.costs.len() == 1 && self.unpriced.is_empty()).cloned();
    }

    /// A cost of 0 in the same units, if those are known.
    pub fn nothing(&self) -> Option<Cost> {
        self.cost.as_ref().map(|cost| Cost { amount: 0.0, ..cost.clone() })
    }

    /// All models as one row, named after the first.
    pub fn merged(&self) -> Row {
        let model = match &self.rows[..] {
            [] => String::new(),
            [only] => only.model.clone(),
            [first, others @ ..] => format!("{} +{}", first.model, others.len()),
        };
        Row { model, tokens: self.tokens, cost: self.cost.clone(), unmetered: self.unmetered }
    }

    /// As a percentage of `whole`, if both can be told as one amount.
    pub fn share_of(cost: Option<&Cost>, whole: &Self) -> Option<f64> {
        let (part, whole) = cost.zip(whole.cost.as_ref())?;
        (whole.amount > 0.0).then(|| 100.0 * part.amount / whole.amount)
    }
}
