//! One model's prices, as people write them in `prices.json` and in the config.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::base::tokens::TIER_LIMITS;
use crate::config::{Label, NonNegative, Positive};

const KEYS: [&str; 11] =
    ["in", "out", "cache", "cache_write", "cache_write_1h", "web_search", "per", "units", "fast", "us_only", "tiers"];
/// The names that the model has for these counts.
const ALIASES: [&str; 3] = ["input", "output", "cache_read"];

/// Prices for `per` tokens. One that is left out is 0.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PriceEntry {
    /// Input.
    #[serde(default, rename = "in", alias = "input")]
    pub input: NonNegative,
    /// Output.
    #[serde(default, rename = "out", alias = "output")]
    pub output: NonNegative,
    /// Cache reads.
    #[serde(default, alias = "cache_read")]
    pub cache: NonNegative,
    /// Cache writes that last five minutes. If left out, 1.25 times `in` for a Claude model.
    pub cache_write: Option<NonNegative>,
    /// Cache writes that last an hour; if left out, the same as a given `cache_write`, or else twice `in` for a Claude model.
    pub cache_write_1h: Option<NonNegative>,
    /// The price of one web search.
    #[serde(default)]
    pub web_search: NonNegative,
    /// How many tokens the prices are for.
    pub per: Positive,
    /// A sign such as `$` stands before the amount, a word after it.
    pub units: Option<Label>,
    /// Multiplies the token prices in fast mode; null means unknown.
    #[serde(default = "unchanged")]
    pub fast: Option<Positive>,
    /// Multiplies the token prices for US-only inference; null means unknown.
    #[serde(default = "unchanged")]
    pub us_only: Option<Positive>,
    /// Other prices for requests with long prompts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<Tier>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: BTreeMap<String, serde_json::Value>,
}

pub fn unchanged() -> Option<Positive> {
    Some(Positive(1.0))
}

/// A price that is left out is that of the tier below.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tier {
    /// The prompt size, in tokens, above which these prices apply to the whole request.
    pub above: Limit,
    #[serde(rename = "in", alias = "input")]
    pub input: Option<NonNegative>,
    #[serde(rename = "out", alias = "output")]
    pub output: Option<NonNegative>,
    #[serde(alias = "cache_read")]
    pub cache: Option<NonNegative>,
    pub cache_write: Option<NonNegative>,
    pub cache_write_1h: Option<NonNegative>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("enum" = TIER_LIMITS))]
pub struct Limit(pub u64);

impl TryFrom<f64> for Limit {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let known = TIER_LIMITS.into_iter().find(|&limit| limit as f64 == number);
        known.map(Self).ok_or_else(|| format!("`above` must be one of {TIER_LIMITS:?}"))
    }
}

impl PriceEntry {
    /// The same prices, all higher by this factor.
    pub fn times(self, factor: f64) -> Self {
        Self { per: Positive(self.per.0 / factor), ..self }
    }

    /// Notes beside the prices are welcome, but a misspelt price would silently be 0.
    pub fn misspelling(&self) -> Option<String> {
        self.other.iter().filter(|(key, _)| *key != "model").find_map(|(key, value)| {
            let meant = text::closest(key, KEYS.into_iter().chain(ALIASES))?;
            let looks_meant = value.is_number() || meant == "units" || meant == "tiers";
            looks_meant.then(|| format!("unknown key `{key}`; did you mean `{meant}`?"))
        })
    }
}
