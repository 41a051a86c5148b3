//! Values that are checked as they are read.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::text;

const LARGEST_NUMBER: f64 = 1e18;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline, extend("minimum" = 0))]
pub struct NonNegative(pub f64);

impl TryFrom<f64> for NonNegative {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        (0.0..=LARGEST_NUMBER).contains(&number).then_some(Self(number.abs())).ok_or(format!("{number} is not a price"))
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline, extend("exclusiveMinimum" = 0))]
pub struct Positive(pub f64);

impl TryFrom<f64> for Positive {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let is_usable = (1.0 / LARGEST_NUMBER..=LARGEST_NUMBER).contains(&number);
        is_usable.then_some(Self(number)).ok_or_else(|| format!("expected a number above 0, found {number}"))
    }
}

/// Text that is printed as it is.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(inline, description = "")]
pub struct Label(pub String);

impl From<String> for Label {
    fn from(label: String) -> Self {
        Self(text::clean(&label).trim().to_owned())
    }
}

/// A length of time with its unit, such as `250ms`, `30s` or `5m`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "serde_json::Value", into = "String")]
#[schemars(with = "String")]
pub struct Interval(pub Duration);

impl TryFrom<serde_json::Value> for Interval {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        const LONGEST: Duration = Duration::from_secs(365 * 86_400);
        let duration = value.as_str().and_then(|text| humantime::parse_duration(text.trim()).ok());
        let expected = || format!("expected a time with its unit, such as \"30s\", found {value}");
        duration.map(|duration| Self(duration.min(LONGEST))).ok_or_else(expected)
    }
}

impl From<Interval> for String {
    fn from(interval: Interval) -> Self {
        humantime::format_duration(interval.0).to_string()
    }
}
