//! A report's totals as templates see them. There can be tens of thousands of rows, so each is converted when read.

use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr, Serde};
use minijinja::{Value, context};

use super::totals::Totals;

pub fn report(totals: &Arc<Totals>) -> Value {
    let Totals { by, keys, total, .. } = &**totals;
    context! { by => Serde(by), keys => Serde(keys), rows => Value::from_object(Rows(totals.clone())), total => Serde(total) }
}

#[derive(Debug)]
struct Rows(Arc<Totals>);

impl Object for Rows {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(Serde(self.0.rows.get(key.as_usize()?)?).into())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.0.rows.len())
    }
}
