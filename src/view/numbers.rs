//! Filters that spell numbers, amounts and times.

use std::sync::Arc;

use minijinja::value::Kwargs;
use minijinja::{Environment, Error, Value};
use serde::Deserialize;

use super::{invalid, number};
use crate::base::format::{self, UNKNOWN};
use crate::base::{calendar, span};
use crate::model::Cost;
use crate::view::data::{GroupObject, Root};

const MOST_DECIMALS: usize = 9;

pub fn register(environment: &mut Environment, root: &Arc<Root>) {
    let now = span::seconds(root.data.model.now);
    environment.add_filter("tokens", tokens);
    environment.add_filter("cost", |value: &Value, decimals: Option<usize>| match decimals {
        Some(decimals) => cost(value, "", |amount| format::fixed(amount, decimals.min(MOST_DECIMALS))),
        None => cost(value, "", format::amount),
    });
    let model = &root.data.model;
    let in_bill = model.statement.as_ref().and_then(|statement| Some(&*statement.bill.costs.first()?.units));
    let units =
        in_bill.or(root.data.config.currency.as_ref().map(|currency| &*currency.units.0)).unwrap_or("$").to_owned();
    environment.add_filter("money", move |value: &Value| cost(value, &units, format::money));
    environment.add_filter("percent", percent);
    environment.add_filter("duration", duration);
    environment
        .add_filter("until", move |moment: &Value| number(moment).map_or_default(|moment| format::brief(moment - now)));
    environment.add_filter("time", time);
    environment.add_filter("round", |value: Value, decimals: Option<i32>, method: Option<&str>, options: Kwargs| {
        if value.is_undefined() { Ok(value) } else { minijinja::filters::round(value, decimals, method, options) }
    });
}

fn tokens(count: &Value, unit: Option<&str>) -> Result<String, Error> {
    let Some(exact) = count
        .is_integer()
        .then(|| u64::try_from(count.clone()).ok())
        .flatten()
        .or(number(count).map(|count| count as u64))
    else {
        let no_count = || invalid("tokens takes a number, such as sum.tokens.output");
        return count.as_object().is_none().then(|| UNKNOWN.to_owned()).ok_or_else(no_count);
    };
    match unit {
        None => Ok(format::tokens(exact)),
        Some("K") => Ok(format!("{}K", format::rounded(exact, 1000))),
        Some(other) => Err(invalid(format!("tokens takes \"K\" or nothing, not \"{other}\""))),
    }
}

/// Takes a number, a cost, or anything that has costs: a row, a group, `usage.today`.
/// What has no units of its own gets `units`.
fn cost(value: &Value, units: &str, amount: impl Fn(f64) -> String) -> Result<String, Error> {
    if let Some(group) = value.downcast_object_ref::<GroupObject>() {
        let spending = &group.group().spending;
        return Ok(spell(&spending.costs, spending.is_incomplete(), units, amount));
    }
    if let Some(bare) = number(value) {
        return Ok(format::with_units(&amount(bare), units));
    }
    // Reading a field that is not there would count as a misspelling.
    let field = |name: &str| {
        let has_it = value.as_object().is_some() && value.try_iter().ok()?.any(|key| key.as_str() == Some(name));
        has_it.then(|| value.get_attr(name).ok()).flatten()
    };
    let (costs, incomplete) = match field("costs") {
        Some(costs) => (
            Vec::deserialize(costs)?,
            ["unpriced", "unmetered", "may_be_incomplete"].into_iter().filter_map(field).any(|cause| cause.is_true()),
        ),
        None => match Cost::deserialize(field("cost").unwrap_or_else(|| value.clone())) {
            Ok(cost) => (vec![cost], false),
            Err(_) => (Vec::new(), true),
        },
    };
    Ok(spell(&costs, incomplete, units, amount))
}

fn spell(costs: &[Cost], incomplete: bool, units: &str, amount: impl Fn(f64) -> String) -> String {
    if costs.is_empty() && !incomplete {
        format::with_units(&amount(0.0), units)
    } else {
        Cost::describe(costs, incomplete, amount)
    }
}

fn percent(value: &Value, decimals: Option<usize>) -> String {
    number(value)
        .map_or_else(|| UNKNOWN.to_owned(), |value| format::percent(value, decimals.unwrap_or(0).min(MOST_DECIMALS)))
}

fn duration(seconds: &Value, style: Option<&str>) -> Result<String, Error> {
    let spell = match style {
        None | Some("clock") => format::clock,
        Some("brief") => format::brief,
        Some("fine") => format::fine,
        Some(other) => {
            return Err(invalid(format!("duration takes \"clock\", \"brief\" or \"fine\", not \"{other}\"")));
        }
    };
    Ok(number(seconds).map_or_default(spell))
}

fn time(moment: &Value, pattern: Option<&str>) -> Result<String, Error> {
    let Some(seconds) = number(moment) else { return Ok(String::new()) };
    let pattern = pattern.unwrap_or("%H:%M");
    let text = calendar::format_local((seconds * 1000.0) as span::Millis, pattern)
        .map_err(|_| invalid(format!("\"{pattern}\" is not a time format")))?;
    Ok(crate::base::text::clean(&text))
}
