//! What the tokens of one rate key cost.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::DOLLARS;
use crate::base::tokens::{Class, Counts};
use crate::claude::model_id;
use crate::config::prices::{PriceEntry, Tier};
use crate::config::{Currency, NonNegative, Positive};

/// Prices for `per` tokens, with every tier and multiplier applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    #[serde(rename = "in")]
    pub input: f64,
    #[serde(rename = "out")]
    pub output: f64,
    pub cache: f64,
    pub cache_write: f64,
    pub cache_write_1h: f64,
    /// For one search.
    pub web_search: f64,
    pub per: f64,
    pub units: Arc<str>,
}

impl Rates {
    /// `None` if the class needs a multiplier that is unknown.
    pub fn new(entry: &PriceEntry, model: &str, class: Class) -> Option<Self> {
        let factor = |applies: bool, factor: Option<Positive>| if applies { factor.map(|by| by.0) } else { Some(1.0) };
        let factor = factor(class.fast, entry.fast)? * factor(class.us_only, entry.us_only)?;
        let reached = || entry.tiers.iter().filter(|tier| tier.above.0 <= class.prompt_above());
        let price = |base: Option<NonNegative>, of: fn(&Tier) -> Option<NonNegative>| {
            let highest = reached().filter(|tier| of(tier).is_some()).max_by_key(|tier| tier.above);
            highest.and_then(of).or(base).map(|price| price.0 * factor)
        };
        let input = price(Some(entry.input), |tier| tier.input)?;
        // Cache writes are about 30% of a Claude bill, so an entry that omits them gets Anthropic's ratios.
        let (cache_write, usual_1h) = match price(entry.cache_write, |tier| tier.cache_write) {
            Some(stated) => (stated, stated),
            None if model_id::is_claude(model) => (1.25 * input, 2.0 * input),
            None => (0.0, 0.0),
        };
        Some(Self {
            input,
            output: price(Some(entry.output), |tier| tier.output)?,
            cache: price(Some(entry.cache), |tier| tier.cache)?,
            cache_write,
            cache_write_1h: price(entry.cache_write_1h, |tier| tier.cache_write_1h).unwrap_or(usual_1h),
            web_search: entry.web_search.0,
            per: entry.per.0,
            units: entry.units.as_ref().map_or("", |units| &units.0).into(),
        })
    }

    pub fn cost_of(&self, counts: &Counts) -> f64 {
        let priced = [
            (counts.input, self.input),
            (counts.output, self.output),
            (counts.cache_read, self.cache),
            (counts.cache_write.saturating_sub(counts.cache_write_1h), self.cache_write),
            (counts.cache_write_1h, self.cache_write_1h),
        ];
        let tokens: f64 = priced.iter().map(|&(count, price)| count as f64 * price).sum();
        tokens / self.per + counts.web_searches as f64 * self.web_search
    }

    /// The price of one input, output, cache-read, five-minute and one-hour cache-write token, and of one search.
    pub fn get_unit_prices(&self) -> [f64; 6] {
        let [input, output, read, write, write_1h] =
            [self.input, self.output, self.cache, self.cache_write, self.cache_write_1h].map(|price| price / self.per);
        [input, output, read, write, write_1h, self.web_search]
    }

    pub(super) fn convert(self, currency: Option<&Currency>) -> Self {
        match currency {
            Some(Currency { units, rate }) if matches!(&*self.units, DOLLARS | "USD" | "usd") => {
                let (per, web_search) = (self.per / rate.0, self.web_search * rate.0);
                Self { per, web_search, units: units.0.as_str().into(), ..self }
            }
            _ => self,
        }
    }
}
