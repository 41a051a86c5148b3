//! What all sessions together have spent today and this week.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Statement, UnpricedUsage};
use crate::base::calendar::Date;
use crate::pricing::Prices;

#[derive(Debug, Default, Serialize)]
pub struct Usage {
    pub today: Option<Statement>,
    /// The week starts on Monday.
    pub week: Option<Statement>,
    pub budget: Option<DailyBudget>,
    /// Whether some sessions may be missing.
    pub counting: bool,
}

#[derive(Debug, Serialize)]
pub struct DailyBudget {
    pub amount: f64,
    /// How much of it is spent, if today's cost is one amount.
    pub percent: Option<f64>,
}

impl Usage {
    pub fn new(days: &BTreeMap<Date, UnpricedUsage>, date: Date, budget: Option<f64>, prices: &Prices) -> Self {
        let since = |first: Date| {
            let mut usage = UnpricedUsage::default();
            days.range(first..=date).for_each(|(_, day)| usage.merge(day));
            usage.price(prices)
        };
        let (today, week) = (since(date), since(date.get_week_start()));
        let spent = if today.bill.costs.is_empty() && !today.bill.is_incomplete() {
            Some(0.0)
        } else {
            today.bill.cost.as_ref().map(|cost| cost.amount)
        };
        let budget = budget.map(|amount| DailyBudget { amount, percent: spent.map(|spent| 100.0 * spent / amount) });
        Self { today: Some(today), week: Some(week), budget, counting: false }
    }

    pub fn unknown() -> Self {
        Self { counting: true, ..Self::default() }
    }
}
