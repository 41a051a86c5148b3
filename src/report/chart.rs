//! A report's cost over time, as stacked bars.

use std::collections::BTreeMap;

use serde::Serialize;

use super::totals::{Totals, TotalsRow};

/// More colours than this cannot be told apart, so the last one takes the rest.
const MOST_SERIES: usize = 8;

#[derive(Serialize)]
pub struct Chart<'a> {
    series: Vec<&'a str>,
    /// Each time, with an amount for each of the series.
    bars: Vec<(&'a str, Vec<f64>)>,
    highest: f64,
}

impl<'a> Chart<'a> {
    /// It is `None` without a time among the keys, or without costs in one kind of units.
    pub fn of(totals: &'a Totals) -> Option<Self> {
        let time =
            totals.keys.iter().position(|by| by.is_time()).filter(|_| totals.total.statement.bill.costs.len() == 1)?;
        let amount = |row: &TotalsRow| row.statement.bill.costs.first().map_or(0.0, |cost| cost.amount);
        let name = |row: &'a TotalsRow| row.keys.get(1 - time).map_or("cost", String::as_str);
        let mut sizes = BTreeMap::<_, f64>::new();
        totals.rows.iter().for_each(|row| *sizes.entry(name(row)).or_default() += amount(row));
        let mut series: Vec<_> = sizes.keys().copied().collect();
        series.sort_by(|one, other| sizes[other].total_cmp(&sizes[one]));
        if series.len() > MOST_SERIES {
            series.splice(MOST_SERIES - 1.., ["(the rest)"]);
        }
        let mut bars = BTreeMap::new();
        for row in &totals.rows {
            let place = series.iter().position(|known| *known == name(row)).unwrap_or(series.len() - 1);
            bars.entry(&*row.keys[time]).or_insert(vec![0.0; series.len()])[place] += amount(row);
        }
        let highest = bars.values().map(|amounts| amounts.iter().sum()).fold(0.0, f64::max);
        (highest > 0.0).then(|| Self { series, bars: bars.into_iter().collect(), highest })
    }
}
