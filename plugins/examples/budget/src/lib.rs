//! Each group's share of a budget for the session: `options = { amount = 20 }`.
#![forbid(unsafe_code)]

use status_line_plugin::{Column, Model, Plugin, Result, Value};

struct Budget;

impl Plugin for Budget {
    const NAME: &str = "budget";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const COLUMNS: &[Column] = &[Column::new("budget").per_group()];

    fn cell(_column: &str, model: &Model) -> Result<Option<String>> {
        let amount = amount(model)?;
        Ok(match model.number("/group/cost/amount") {
            Some(cost) => Some(format!("{:.0}%", 100.0 * cost / amount)),
            None => (model.length("/group/rows") > 0).then(|| "n/a".to_owned()),
        })
    }

    fn values(model: &Model) -> Result<Vec<(String, Value)>> {
        let amount = amount(model)?;
        Ok(Vec::from_iter(model.number("/sum/cost/amount").map(|spent| ("left".to_owned(), (amount - spent).into()))))
    }
}

/// Ten of whatever costs are shown in, unless the options say otherwise.
fn amount(model: &Model) -> Result<f64> {
    match (model.number("/options/amount"), model.json("/options/amount")) {
        (Some(amount), _) if amount > 0.0 => Ok(amount),
        (None, None) => Ok(10.0),
        _ => Err("options.amount must be a number above 0".into()),
    }
}

status_line_plugin::export!(Budget);

#[test]
fn a_cost_is_a_share_of_the_amount() {
    let model = Model::default().with("/options/amount", 20.0).with("/group/cost/amount", 5.0);
    assert_eq!(Budget::cell("budget", &model).unwrap().as_deref(), Some("25%"));
}

#[test]
fn a_group_without_a_price_is_unknown() {
    let model = Model::default().with("/group/rows/0/model", "kimi-k3");
    assert_eq!(Budget::cell("budget", &model).unwrap().as_deref(), Some("n/a"));
}
