//! A line of segments that gives up the least important ones when it is too wide.

use std::sync::Arc;

use minijinja::value::{Kwargs, Object};
use minijinja::{Environment, Error, Value};

use super::{cells, plain};
use crate::base::text;
use crate::view::data::Root;

#[derive(Clone, Debug)]
pub struct Segment {
    pub text: String,
    pub short: Option<String>,
    pub priority: i64,
    /// Whatever else the template attached, such as a colour.
    pub options: Value,
}

impl Object for Segment {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        if key.as_str() == Some("text") { Some(self.text.as_str().into()) } else { self.options.get_item(key).ok() }
    }

    fn is_true(self: &Arc<Self>) -> bool {
        !self.text.is_empty()
    }
}

pub fn register(environment: &mut Environment, root: &Arc<Root>) {
    let terminal = root.terminal.width;
    let width =
        move |options: &Kwargs| Ok::<_, Error>(options.get::<Option<Value>>("width")?.as_ref().map_or(terminal, cells));
    environment.add_function("segment", segment);
    environment.add_function("segments", move |items: &Value, options: Kwargs| {
        let separator = options.get::<Option<&str>>("separator")?.unwrap_or(" | ");
        let kept = fit(read(items)?, text::width(separator), width(&options)?);
        options.assert_all_used()?;
        Ok::<_, Error>(kept.iter().map(|segment| &*segment.text).collect::<Vec<_>>().join(separator))
    });
    environment.add_function("fitting", move |items: &Value, options: Kwargs| {
        let gap = options.get::<Option<Value>>("gap")?.as_ref().and_then(cells).unwrap_or(0);
        let kept = fit(read(items)?, gap, width(&options)?);
        options.assert_all_used()?;
        Ok::<_, Error>(kept.into_iter().map(Value::from_object).collect::<Vec<_>>())
    });
}

fn segment(text: &Value, priority: Option<i64>, options: Kwargs) -> Result<Value, Error> {
    Ok(Value::from_object(Segment {
        text: plain(text).into_owned(),
        short: options.get::<Option<Value>>("short")?.map(|short| plain(&short).into_owned()),
        priority: priority.or(options.get("priority")?).unwrap_or(0),
        options: options.into(),
    }))
}

fn read(items: &Value) -> Result<Vec<Segment>, Error> {
    let read = |item: Value| match item.downcast_object_ref::<Segment>() {
        Some(segment) => segment.clone(),
        None => Segment { text: plain(&item).into_owned(), short: None, priority: 0, options: Value::UNDEFINED },
    };
    Ok(items.try_iter()?.filter(Value::is_true).map(read).collect())
}

/// All that can be shortened are, before any is dropped; one always stays.
pub fn fit(mut kept: Vec<Segment>, gap: usize, width: Option<usize>) -> Vec<Segment> {
    let Some(width) = width else { return kept };
    let mut used: usize = kept.iter().map(|segment| text::width(&segment.text) + gap).sum();
    let mut order: Vec<_> = (0..kept.len()).rev().collect();
    order.sort_by_key(|&at| kept[at].priority);
    let shortenings = order.iter().map(|&at| (at, true));
    let drops = order.iter().take(order.len().saturating_sub(1)).map(|&at| (at, false));
    for (at, shorten) in shortenings.chain(drops) {
        if used <= width + gap {
            break;
        }
        let room = |text: &str| if text.is_empty() { 0 } else { text::width(text) + gap };
        let Some(text) = (if shorten { kept[at].short.take() } else { Some(String::new()) }) else { continue };
        used = used - room(&kept[at].text) + room(&text);
        kept[at].text = text;
    }
    kept.retain(|segment| !segment.text.is_empty());
    kept
}
